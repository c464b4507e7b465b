from collections.abc import Sequence

import pulumi

from gpu_platform.data import trees
from gpu_platform.nim import workloads
from gpu_platform.plans import nim
from gpu_platform.settings import _table
from gpu_platform.settings import nim as settings

from . import component, nim_operator
from . import target as targets
from .steps import nim_readiness


class NimWorkloads(component.Component):
    """Applies NIMCaches first, then NIMServices and NIMPipelines, of which `parallel` roll out at a time."""

    def __init__(
        self,
        name: str,
        args: settings.Nim,
        target: targets.Target,
        opts: pulumi.ResourceOptions | None = None,
        *,
        operator: nim_operator.NimOperator | None = None,
        after: Sequence[pulumi.Resource] = (),
    ) -> None:
        """It waits for the target's NIM Operator and drivers, and for `operator` and `after` if those are others."""
        super().__init__("NimWorkloads", name, target, opts)
        part = self._part("nim", args)
        controller = operator or next(iter(target._made.get("nimOperator", ())), None)
        # Evicting NIMs from a node while others roll would take down more than either does alone.
        after = [*after, *_rollout_steps(target), *target._inputs.sources]
        self._timeout = args.timeout
        self._operator = pulumi.Output.from_input(
            [s["revision"] for s in controller.deployed.values()] if controller else []
        )
        first = [*after, *(controller.releases.values() if controller else ()), *map(self._object, part.objects)]
        caches = {w.id: self._workload(w, first, protect=args.protect) for w in part.workloads if w.kind == "NIMCache"}
        ready: list[pulumi.Resource] = []
        for workload in (workload for workload in part.workloads if workload.kind != "NIMCache"):
            used = {f"{s.namespace}/{trees.get(s.spec, 'storage.nimCache.name')}" for s in workload.services}
            budgets = [self._object(budget) for budget in map(nim.budget, workload.services) if budget]
            turn = [ready[-args.parallel]] if len(ready) >= args.parallel else []
            ready.append(
                self._workload(workload, [*first, *turn, *budgets, *(caches[n] for n in used & caches.keys())])
            )
        self._finish()

    def _workload(
        self, workload: workloads.Workload, after: Sequence[pulumi.Resource], *, protect: bool = False
    ) -> pulumi.Resource:
        # Unknown while the operator changes, so that a preview does not try the spec against the old CRD.
        labels = self._operator.apply(lambda _: workload.manifest["metadata"]["labels"])
        resource = self._object(
            trees.merge(workload.manifest, {"metadata": {"labels": labels}}),
            after,
            protect=protect,
            needs_manifests=True,
        )
        opts = pulumi.ResourceOptions(parent=self, depends_on=[resource])
        step = nim_readiness.NimReadiness(
            workload, self._target.access, operator=self._operator, timeout=self._timeout, opts=opts
        )
        self.resources.append(step)
        return step


def _rollout_steps(target: targets.Target) -> list[pulumi.Resource]:
    """Return the steps of every component that changes drivers on nodes."""
    steps: list[pulumi.Resource] = []
    for key in (row.key for row in _table.ROWS if row.backend):
        for driver in target._made.get(key, ()):
            steps += driver.resources
    return steps
