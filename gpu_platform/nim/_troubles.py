"""What keeps a NIM workload from working, and how long that may last before it counts as failed."""

import dataclasses
import math
from collections.abc import Iterable

from ..cluster import _pods, conditions
from ..data import trees
from . import workloads

# Seconds. The operator tries again at once after a passing error, and a status may be about the spec before. The
# kubelet goes on showing a failed pull while its next try is under way, and these images are large.
_BRIEFLY, _ONE_MORE_PULL = 30, 900
# After this many restarts, a server is taken to have failed.
_RESTARTS = 3


@dataclasses.dataclass(frozen=True)
class Trouble:
    reason: str
    # How many seconds it may last before the step fails. It is infinite for ordinary progress.
    patience: float = math.inf
    # The pod that has the trouble.
    pod: trees.Tree | None = dataclasses.field(default=None, repr=False, compare=False)

    @property
    def may_last(self) -> bool:
        """Whether only the step's own timeout ends it."""
        return math.isinf(self.patience)


def of_pods(pods: Iterable[trees.Tree]) -> Trouble | None:
    """Return the worst trouble that any of these pods has."""
    living = (pod for pod in pods if not pod["metadata"].get("deletionTimestamp"))
    return min(filter(None, map(_of_pod, living)), key=lambda trouble: trouble.patience, default=None)


def _of_pod(pod: trees.Tree) -> Trouble | None:
    name = pod["metadata"]["name"]
    if not (setback := _pods.setback(pod)):
        # An autoscaler may be adding a node.
        why = _pods.unscheduled(pod)
        return Trouble(f"pod {name}: {why}") if why else None
    if setback.is_crash:
        patience = 0 if setback.restarts >= _RESTARTS else math.inf
    elif setback.is_pull:
        patience = 0 if setback.lacks_image else _ONE_MORE_PULL
    else:
        patience = _BRIEFLY
    return Trouble(f"pod {name}: {setback}", patience, pod)


def _reported(found: trees.Tree | None, condition: str) -> Trouble | None:
    for entry in trees.get(found, "status.conditions", []):
        if entry["type"] == condition and entry["status"] == "True":
            return Trouble(f"it has failed: {entry.get('message') or entry.get('reason')}".rstrip("."), _BRIEFLY)
    return None


def of_service(
    wanted: trees.Tree, service: trees.Tree | None, deployment: trees.Tree | None, scaler: trees.Tree | None
) -> Trouble | None:
    """Return what keeps a service from running its new spec, if anything. `wanted` is from `readiness.essentials`."""
    state = trees.get(service, "status.state", "not started")
    if state == "Failed":
        return _reported(service, "Failed") or Trouble("it has failed", _BRIEFLY)
    if not wanted.get("revision"):
        return None if state == "Ready" else Trouble(f"it is {state}")
    if not deployment:
        return Trouble("it has no Deployment")
    if (
        trees.get(deployment, ["metadata", "annotations", workloads.REVISION]) != wanted["revision"]
        or wanted.get("replicas") not in (None, deployment["spec"]["replicas"])
        or _range(trees.get(service, "spec.scale.enabled") and trees.get(service, "spec.scale.hpa"))
        != _range(trees.get(scaler, "spec"))
    ):
        return Trouble("the operator has not taken up its new spec")
    rolling = conditions.rolling(deployment)
    return (_reported(deployment, "ReplicaFailure") or Trouble(rolling)) if rolling else None


def _range(scaling: trees.Tree | None) -> tuple[int, int] | None:
    return (scaling.get("minReplicas", 1), scaling.get("maxReplicas", 0)) if scaling else None


def of_cache(cache: trees.Tree | None, job: trees.Tree | None) -> Trouble | None:
    """Return what keeps a cache from being ready, if anything.

    The Job decides, because after one failed try the cache's state says Failed on and off, even once the Job completes.
    """
    state = trees.get(cache, "status.state", "not started")
    if conditions.holds(job, "Failed"):
        return Trouble(f"all {trees.get(job, 'status.failed', 0)} tries of its download failed", 0)
    if state == "Ready" and not trees.get(job, "status.failed"):
        return None
    return _reported(cache, "NIM_CACHE_RECONCILE_FAILED") or Trouble("it is downloading" if job else f"it is {state}")
