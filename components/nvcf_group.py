from collections.abc import Sequence
from typing import ClassVar

import pulumi

from gpu_platform.plans import control_plane, specs
from gpu_platform.settings import nvcf

from . import component
from . import target as targets


class NvcfGroup(component.Component):
    """One group of the control plane's releases. Stages order them across groups."""

    KIND: ClassVar[str]
    GROUP: ClassVar[str]

    def __init__(
        self, name: str, args: nvcf.Nvcf, target: targets.Target, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__(self.KIND, name, target, opts)
        part = control_plane.group(target.workspace.control_plane(args), self.GROUP)
        self._deploy(part, self._first(part, args), protect=args.protect)
        self._finish()

    def _first(self, part: specs.Part, args: nvcf.Nvcf) -> Sequence[pulumi.Resource]:
        """Register what the group's releases need."""
        return ()
