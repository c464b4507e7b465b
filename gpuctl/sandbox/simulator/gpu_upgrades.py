"""The GPU Operator's upgrade controller, with the states and habits of the real one."""

import math
import time

from gpu_platform.cluster import client, conditions, kinds
from gpu_platform.data import trees

from .. import faults
from . import _gpu_drivers, _gpu_operands, _nvidia_nodes, daemons

_STATE, _SKIP = "nvidia.com/gpu-driver-upgrade-state", "nvidia.com/gpu-driver-upgrade.skip"
_WAS_CORDONED = "nvidia.com/gpu-driver-upgrade.node-initial-state.unschedulable"
_AT_REST = (None, "upgrade-done", "upgrade-required")
_NAP = 120
# What it watches, as it was at its last pass, and when that was.
_last_pass: tuple[object, float] = (None, 0)


def reconcile(cluster: client.Client) -> None:
    policy = next(cluster.items(kinds.CLUSTER_POLICY), None)
    if not policy or "gpu-operator-lease" in faults.get(cluster).unhealthy:
        return
    namespace = policy["metadata"]["annotations"]["meta.helm.sh/release-namespace"]
    by_resources = policy["spec"]["driver"].get("useNvidiaDriverCRD")
    resources = list(cluster.items(kinds.NVIDIA_DRIVER)) if by_resources else []
    _gpu_operands.reconcile(cluster, policy, namespace)
    _gpu_drivers.reconcile(cluster, policy, namespace, resources)
    _upgrade(cluster, policy, namespace, resources)


def _upgrade(cluster: client.Client, policy: trees.Tree, namespace: str, resources: list[trees.Tree]) -> None:
    global _last_pass
    selector = _gpu_operands.DRIVERS if resources else f"app={_nvidia_nodes.DRIVER['app']}"
    drivers = list(cluster.items(kinds.DAEMON_SET, namespace, labelSelector=selector))
    selectors = [each["spec"]["template"]["spec"]["nodeSelector"].items() for each in drivers]
    nodes = cluster.items(kinds.NODE, labelSelector="nvidia.com/gpu.present=true")
    fleet = [node for node in nodes if any(each <= node["metadata"]["labels"].items() for each in selectors)]
    states = list(map(_state, fleet))
    # Neither a lifted hold nor a pod that has become ready wakes it.
    watched = [[(each["metadata"]["uid"], each["metadata"]["generation"]) for each in (policy, *drivers)], states]
    if watched == _last_pass[0] and time.monotonic() < _last_pass[1] + _NAP and "pod-deletion-required" not in states:
        return
    pods = daemons._by_node(cluster, namespace, selector)
    # It takes a missing pod for an error, and tries again.
    if any(node["metadata"]["name"] not in pods for node in fleet):
        return
    templates = {each["metadata"]["uid"]: each["spec"]["template"]["metadata"]["annotations"] for each in drivers}
    groups = [(fleet, trees.get(policy, "spec.driver.upgradePolicy", {}))]
    if resources and _gpu_drivers.assigns_owners(policy):
        groups = [(_owned(fleet, each), trees.get(each, "spec.upgradePolicy", {})) for each in resources]
    for group, rules in groups:
        if rules.get("autoUpgrade", True):
            _advance(cluster, group, pods, templates, rules)
    _last_pass = watched, time.monotonic()


def _owned(fleet: list[trees.Tree], resource: trees.Tree) -> list[trees.Tree]:
    return [
        node for node in fleet if node["metadata"]["labels"].get(_gpu_drivers.OWNER) == resource["metadata"]["name"]
    ]


def _advance(
    cluster: client.Client,
    fleet: list[trees.Tree],
    pods: dict[str, trees.Tree],
    templates: trees.Tree,
    rules: trees.Tree,
) -> None:
    """Move each node one state on. `templates` has each DaemonSet's newest pod template, by the DaemonSet's UID."""
    most = str(rules.get("maxUnavailable", "25%"))
    limit = math.ceil(len(fleet) * int(most[:-1]) / 100) if most.endswith("%") else int(most)
    slots = min(
        (rules.get("maxParallelUpgrades", 1) or len(fleet)) - sum(_state(node) not in _AT_REST for node in fleet),
        limit - sum(not conditions.schedulable(node) or _state(node) == "cordon-required" for node in fleet),
    )
    for node in fleet:
        pod = pods[node["metadata"]["name"]]
        newest = templates.get(trees.get(pod, ["metadata", "ownerReferences", 0, "uid"]))
        current = newest is not None and newest.items() <= pod["metadata"]["annotations"].items()
        state = _next(cluster, node, pod, current=current, has_slot=slots > 0, rules=rules)
        if state and state != _state(node):
            slots -= state == "cordon-required"
            daemons._mark(cluster, node, labels={_STATE: state})


def _state(node: trees.Tree) -> str | None:
    found: str | None = node["metadata"]["labels"].get(_STATE)
    return found


def _next(
    cluster: client.Client, node: trees.Tree, pod: trees.Tree, *, current: bool, has_slot: bool, rules: trees.Tree
) -> str | None:
    well, cordoned = current and conditions.holds(pod, "Ready"), node["spec"].get("unschedulable")
    match _state(node):
        case None | "upgrade-done" if current:
            return "upgrade-done"
        case None | "upgrade-done":
            if cordoned:
                daemons._mark(cluster, node, annotations={_WAS_CORDONED: "true"})
            return "upgrade-required"
        # The only state in which a hold counts. Whether the pod is still behind is not asked again.
        case "upgrade-required" if node["metadata"]["labels"].get(_SKIP) != "true":
            return "cordon-required" if has_slot or cordoned else None
        case "cordon-required":
            daemons.cordon(cluster, node, True)
            return "pod-deletion-required"
        case "pod-deletion-required":
            empty_dirs = trees.get(rules, "podDeletion.deleteEmptyDir", False)
            evicted = daemons.evict(cluster, node["metadata"]["name"], "nvidia.com/(gpu|mig-)", empty_dirs=empty_dirs)
            return {True: "pod-restart-required", False: "upgrade-failed", None: None}[evicted]
        case "pod-restart-required" if not current:
            daemons._delete(cluster, pod)
        case "pod-restart-required" if well:
            return "validation-required"
        # An image that cannot be pulled causes no restarts, so the node stays here for ever.
        case "pod-restart-required" if trees.get(pod, ["status", "containerStatuses", 0, "restartCount"], 0) > 10:
            return "upgrade-failed"
        case "validation-required":
            return _validate(cluster, node, pod["metadata"]["namespace"])
        # The validator is not asked again.
        case "upgrade-failed" if well:
            return _finish(cluster, node)
        case "uncordon-required":
            daemons.cordon(cluster, node, False)
            return "upgrade-done"
    return None


def _validate(cluster: client.Client, node: trees.Tree, namespace: str) -> str | None:
    validators = daemons._by_node(cluster, namespace, f"app={_nvidia_nodes.VALIDATOR['app']}")
    if not (validator := validators.get(node["metadata"]["name"])):
        return None
    since = node["metadata"]["annotations"].get(_nvidia_nodes.VALIDATION_START)
    passed = conditions.holds(validator, "Ready")
    if passed or (since and time.time() > int(since) + _nvidia_nodes.VALIDATION_SECONDS):
        daemons._mark(cluster, node, annotations={_nvidia_nodes.VALIDATION_START: None})
        return _finish(cluster, node) if passed else "upgrade-failed"
    if not since:
        daemons._mark(cluster, node, annotations={_nvidia_nodes.VALIDATION_START: str(int(time.time()))})
    return None


def _finish(cluster: client.Client, node: trees.Tree) -> str:
    if _WAS_CORDONED not in node["metadata"]["annotations"]:
        return "uncordon-required"
    daemons._mark(cluster, node, annotations={_WAS_CORDONED: None})
    return "upgrade-done"
