"""What a node's labels, driver pod and validator say of it."""

import dataclasses

from ..cluster import conditions
from ..data import trees
from . import _partition_nodes, driver_pods, model

SKIP, STATE = "nvidia.com/gpu-driver-upgrade.skip", "nvidia.com/gpu-driver-upgrade-state"
# The operator's annotations. The first says that the node was already cordoned, so the operator will not uncordon it.
# The second says when the operator began to wait for the validator.
WAS_CORDONED = "nvidia.com/gpu-driver-upgrade.node-initial-state.unschedulable"
VALIDATING_SINCE = "nvidia.com/gpu-driver-upgrade-validation-start-time"
# Our annotations. HELD says that the hold is ours, and BEGUN that we began the node and have not seen it finish.
HELD, BEGUN = "gpu-platform/driver-hold", "gpu-platform/driver-begun"
_AT_REST = (None, "", "upgrade-done", "upgrade-required")
# A validator often crashes while the toolkit starts. This many restarts fill the ten minutes that the operator allows.
_MAX_RESTARTS = 6


@dataclasses.dataclass(frozen=True)
class Seen:
    body: trees.Tree
    driver: driver_pods.DriverPod | None = None
    validator: driver_pods.DriverPod | None = None
    # Whether the driver pod has the target image and its DaemonSet's newest template, or None if that is unknown.
    is_current: bool | None = False

    @property
    def stage(self) -> str | None:
        found: str | None = self.body["metadata"]["labels"].get(STATE)
        return found

    @property
    def is_at_rest(self) -> bool:
        return self.stage in _AT_REST and not self.is_halfway

    @property
    def is_in_service(self) -> bool:
        """Whether the node is schedulable, or is cordoned only because we will change its partition next."""
        is_ours = self.body["metadata"]["labels"].get(_partition_nodes.MARK) == _partition_nodes.CHANGING
        return conditions.holds(self.body, "Ready") if is_ours else conditions.schedulable(self.body)

    @property
    def is_held(self) -> bool:
        return bool(self.body["metadata"]["labels"].get(SKIP) == "true")

    def has(self, note: str) -> bool:
        return note in trees.get(self.body, "metadata.annotations", {})

    @property
    def has_driver(self) -> bool:
        return bool(self.is_current and self.driver and self.driver.ready)

    @property
    def has_stale_validator(self) -> bool:
        """Whether the validator is older than the driver pod, and so has only tested the previous driver."""
        is_older = self.driver and self.validator and self.validator.created < self.driver.created
        return bool(self.has(BEGUN) and is_older)

    @property
    def is_halfway(self) -> bool:
        """Whether we sent the node back to the operator's first step, and it has not finished the steps yet."""
        by_operator = trees.get(self.body, "spec.unschedulable") and not self.has(WAS_CORDONED)
        return self.stage == "upgrade-required" and self.has(BEGUN) and bool(by_operator or not self.is_held)

    @property
    def is_queued_for_nothing(self) -> bool:
        """Whether a rollback made a queued node current again. The operator would miss that, and evict its pods."""
        return self.stage == "upgrade-required" and bool(self.is_current) and self.has(HELD) and not self.is_halfway


def judge(seen: Seen) -> model.Node:
    state, detail = _state(seen)
    version = seen.driver.version if seen.driver else None
    return model.Node(seen.body["metadata"]["name"], state, version, detail, conditions.schedulable(seen.body))


def _state(seen: Seen) -> tuple[model.State, str]:
    driver, validator, available = seen.driver, seen.validator, seen.is_in_service
    if seen.is_held and not seen.has(HELD) and not seen.is_current:
        return "idle", f"someone else holds it, with {SKIP}"
    # After its wait for the validator, the operator calls the node done whatever the validator says.
    is_under_way = seen.stage not in (*_AT_REST, "upgrade-failed") or seen.is_halfway
    setback = validator.setback if validator and seen.has_driver and not is_under_way else None
    if setback and (setback.lacks_image or (setback.is_crash and setback.restarts >= _MAX_RESTARTS)):
        return "failed", f"NVIDIA's validator fails on it: {setback}"
    if seen.stage == "upgrade-failed":
        return "failed", f"the operator gave up; see `kubectl describe node {seen.body['metadata']['name']}`"
    if driver and driver.unpullable and (seen.is_current or seen.is_held):
        return "failed", f"{driver.image} cannot be pulled"
    if is_under_way:
        return "working", str(seen.stage)
    if not driver:
        return "unknown" if available else "idle", "it has no driver pod"
    if seen.is_current is None:
        return "unknown", "its DaemonSet has no revision to compare its driver pod with"
    if not seen.is_current:
        return "pending", ""
    if not driver.ready:
        return "working", "its driver is not ready"
    if not available:
        return "idle", "it has the driver, and is cordoned or not ready"
    if not validator or not validator.ready or seen.has_stale_validator:
        return "working", "NVIDIA's validator has not passed on it"
    return "done", ""
