import pulumi

from gpu_platform.rollouts import _driver, backends

from . import component
from . import target as targets
from .steps import node_rollout


class NodeDriver(component.Component):
    """Rolls the driver of a back end such as Ascend or cGPU out to the nodes in `consent.nodes`, canary first."""

    def __init__(
        self,
        name: str,
        args: _driver.Settings,
        target: targets.Target,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("NodeDriver", name, target, opts)
        self._part(backends._key(args), args)
        described = target.resolve(backends.describe(args, target.workspace))
        self.resources.append(node_rollout.NodeRollout(described, target.access, pulumi.ResourceOptions(parent=self)))
        self._finish()
