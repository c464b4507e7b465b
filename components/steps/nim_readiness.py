import pulumi

from gpu_platform.cluster import client
from gpu_platform.data import trees
from gpu_platform.files import cache
from gpu_platform.nim import readiness, workloads

from . import base


class _Inputs(base._Reach):
    # The workload's namespace and name, if it is a cache.
    cache: list[str] | None
    # From `readiness.essentials`.
    services: list[trees.Tree]
    # Nothing reads these two. A change of either makes the step run again.
    spec: str
    operator: object
    timeout: float


class NimReadinessProvider(base.RepeatableProvider[_Inputs]):
    def run(self, props: _Inputs) -> base.Props:
        if place := props.get("cache"):
            readiness.await_cache(base.connect(props), *place, seconds=props["timeout"])
        else:
            readiness.await_services(base.connect(props), props["services"], props["timeout"])
        return {}


class NimReadiness(base.Step, module="gpu-platform", name="NimReadiness"):
    """Waits for a cache's download, or for the rollout of each service, after a change to them or their operator."""

    def __init__(
        self,
        workload: workloads.Workload,
        access: client.Access,
        *,
        operator: pulumi.Input[object],
        timeout: int,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        props: _Inputs = {
            **base.access_props(access),
            "cache": workload.id.split("/") if workload.kind == "NIMCache" else None,
            "services": [readiness.essentials(service) for service in workload.services],
            "spec": cache.fingerprint(workload.manifest["spec"])[:12],
            "operator": operator,
            "timeout": timeout,
        }
        super().__init__(NimReadinessProvider(), f"{workload.kind}/{workload.id}", props, opts)
