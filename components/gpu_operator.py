import pulumi

from gpu_platform.rollouts import backends
from gpu_platform.settings import operators

from . import component
from . import target as targets
from .steps import node_holds, node_rollout


class GpuOperator(component.Component):
    """NVIDIA's GPU Operator in a privileged namespace, with its CRDs in place first, and then its nodes."""

    def __init__(
        self, name: str, args: operators.GpuOperator, target: targets.Target, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("GpuOperator", name, target, opts)
        part, child = self._part("gpuOperator", args), pulumi.ResourceOptions(parent=self)
        paced = bool(args.rollout and part.releases)
        self._deploy(part, [node_holds.NodeHolds(target.access, child)] if paced else [])
        if paced:
            revisions = [state["revision"] for state in self.deployed.values()]
            described = backends.describe(args, target.workspace) | {"revisions": revisions}
            self.resources.append(node_rollout.NodeRollout(described, target.access, child))
        self._finish()
