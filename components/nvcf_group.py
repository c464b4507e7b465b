from collections.abc import Sequence
from typing import ClassVar

import pulumi

from gpu_platform.desired import specs
from gpu_platform.plans import control_plane
from gpu_platform.settings import nvcf

from . import component
from . import target as targets
from .steps import restarts


class NvcfGroup(component.Component):
    """One group of the control plane's releases. Stages order them across groups."""

    KIND: ClassVar[str]
    GROUP: ClassVar[str]

    def __init__(
        self, name: str, args: nvcf.Nvcf, target: targets.Target, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__(self.KIND, name, target, opts)
        part = control_plane.group(self._part("nvcf", args), self.GROUP)
        self._deploy(part, self._first(part, args), protect=args.protect)
        if following := [release for release in part.releases if release.follows_config]:
            self.resources.append(
                restarts.Restarts(
                    self.GROUP,
                    {release.id: self.deployed[release.id]["revision"] for release in following},
                    target.access,
                    timeout=max(release.timeout for release in following),
                    opts=pulumi.ResourceOptions(parent=self),
                )
            )
        self.resources += self._last(part, args)
        self._finish()

    def _first(self, part: specs.Part, args: nvcf.Nvcf) -> Sequence[pulumi.Resource]:
        """Register what the group's releases need."""
        return ()

    def _last(self, part: specs.Part, args: nvcf.Nvcf) -> Sequence[pulumi.CustomResource]:
        """Register what completes them."""
        return ()
