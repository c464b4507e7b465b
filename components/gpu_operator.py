import pulumi

from gpu_platform.desired import specs
from gpu_platform.files import cache
from gpu_platform.rollouts import _pooled, backends
from gpu_platform.settings import operators

from . import component
from . import target as targets
from .steps import _pools, node_holds, node_rollout


class GpuOperator(component.Component):
    """Installs NVIDIA's GPU Operator in a privileged namespace, CRDs first, and then rolls out to its nodes."""

    def __init__(
        self, name: str, args: operators.GpuOperator, target: targets.Target, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("GpuOperator", name, target, opts)
        part, child = self._part("gpuOperator", args), pulumi.ResourceOptions(parent=self)
        if part.releases:
            self._with_nodes(args, part, child)
        self._finish()

    def _with_nodes(self, args: operators.GpuOperator, part: specs.Part, child: pulumi.ResourceOptions) -> None:
        target, fleet = self._target, self._target._fleets.get("gpuOperator")
        described = backends.describe(args, target.workspace)
        # Nodes can still have what a pool gave them after the pool has left the config.
        has_pools = args.pools is not None or bool(fleet and fleet._outlook.needs_steps)
        first: list[pulumi.Resource] = []
        if args.rollout:
            first.append(node_holds.NodeHolds(target.access, child))
        if has_pools:
            described |= _pooled.Pooled._details(args, target.workspace)
            coming = {"paced": bool(args.rollout), "release": cache.fingerprint(part.releases[0].values)[:12]}
            after = pulumi.ResourceOptions(parent=self, depends_on=[*first, *target.namespace(args.namespace)])
            first = [_pools.Pools(described | coming, target.access, after)]
        self._deploy(part, first)
        described |= {"revisions": [state["revision"] for state in self.deployed.values()]}
        if args.rollout:
            self.resources.append(node_rollout.NodeRollout(described, target.access, child))
        elif has_pools:
            self.resources.append(_pools.PoolRollout(described, target.access, child))
