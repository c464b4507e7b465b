from collections.abc import Mapping

import pulumi

from gpu_platform.data import late, trees
from gpu_platform.desired import _manifests

from . import component
from . import target as targets
from .steps import _manifest


class Manifests(component.Component):
    """Applies any Kubernetes objects, each after the releases and objects that it needs."""

    def __init__(
        self,
        name: str,
        args: Mapping[str, trees.Tree],
        target: targets.Target,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("Manifests", name, target, opts)
        # No object uses the provider, but gpuctl reads it from state to find the cluster of a user's own program.
        _ = target.provider
        for manifest in self._part(_manifests.KEY, args)._manifests:
            step = _manifest.Manifest(
                manifest,
                {str(token): target.resolve(str(token)) for token in late.find(manifest.item)},
                target.workspace._owner,
                target.access,
                pulumi.ResourceOptions(parent=self, depends_on=target._needed_by_manifest(manifest)),
            )
            target._manifests.append(manifest)
            target._manifest_steps[manifest.id] = step
            self.resources.append(step)
        self._finish()
