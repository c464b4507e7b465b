import pulumi

from gpu_platform.rollouts import backends
from gpu_platform.settings import drivers

from . import component
from . import target as targets
from .steps import node_rollout


class NodeDriver(component.Component):
    """An Ascend or cGPU driver version, brought to the nodes of the window canary first."""

    def __init__(
        self,
        name: str,
        args: drivers.Ascend | drivers.Cgpu,
        target: targets.Target,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("NodeDriver", name, target, opts)
        described = target.resolve(backends.describe(args, target.workspace))
        self.resources.append(node_rollout.NodeRollout(described, target.access, pulumi.ResourceOptions(parent=self)))
        self._finish()
