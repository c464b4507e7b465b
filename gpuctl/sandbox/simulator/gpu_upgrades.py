"""The GPU Operator's driver DaemonSet, and its upgrade controller with the states and quirks of the real one."""

from gpu_platform import trees
from gpu_platform.cluster import client, conditions, kinds, observed
from gpu_platform.rollouts import nvidia
from gpu_platform.settings import drivers

from . import daemons, nodes

_LABELS = {"app": "nvidia-driver-daemonset", "app.kubernetes.io/component": "nvidia-driver"}
_AT_REST = (None, "upgrade-done", "upgrade-required")


def reconcile(cluster: client.Client) -> None:
    policy = next(cluster.items(kinds.CLUSTER_POLICY), None)
    if not policy or not (driver := policy["spec"]["driver"]).get("enabled"):
        return
    namespace = str(observed.resource("ClusterPolicy", policy).release).partition("/")[0]
    images = [f"{driver['repository']}/{driver['image']}:{driver['version']}-ubuntu22.04"]
    images += ["{repository}/{image}:{version}".format(**driver["manager"])]
    daemons.ensure(cluster, namespace, _LABELS["app"], _LABELS, nodes.NVIDIA_LABELS, *images)
    rules = driver.get("upgradePolicy", {})
    if not rules.get("autoUpgrade", True):
        return
    pods = {
        pod["spec"].get("nodeName"): pod
        for pod in cluster.items(kinds.POD, namespace, labelSelector=f"app={_LABELS['app']}")
    }
    fleet = list(cluster.items(kinds.NODE, labelSelector="nvidia.com/gpu.present=true"))
    busy = sum(node["metadata"]["labels"].get(nvidia.STATE) not in _AT_REST for node in fleet)
    limit = drivers.Rollout(max_unavailable=str(rules.get("maxUnavailable", "25%"))).unavailable_limit(len(fleet))
    slots = min(
        (rules.get("maxParallelUpgrades", 1) or len(fleet)) - busy,
        limit - sum(not conditions.schedulable(node) or _state(node) == "cordon-required" for node in fleet),
    )
    for node in fleet:
        pod = pods.get(node["metadata"]["name"])
        running = pod and [c["image"] for c in (*pod["spec"]["containers"], *pod["spec"]["initContainers"])]
        state = _next(cluster, node, pod, current=running == images, has_slot=slots > 0, rules=rules)
        if state and state != _state(node):
            slots -= state == "cordon-required"
            cluster.patch(kinds.NODE, node, {"metadata": {"labels": {nvidia.STATE: state}}})


def _state(node: trees.Tree) -> str | None:
    found: str | None = node["metadata"]["labels"].get(nvidia.STATE)
    return found


def _next(
    cluster: client.Client,
    node: trees.Tree,
    pod: trees.Tree | None,
    *,
    current: bool,
    has_slot: bool,
    rules: trees.Tree,
) -> str | None:
    well = current and conditions.holds(pod, "Ready")
    match _state(node):
        case None | "upgrade-done" if pod:
            return "upgrade-done" if current else "upgrade-required"
        # The only state in which a hold counts. A node that is cordoned already needs no slot.
        case "upgrade-required" if node["metadata"]["labels"].get(nvidia.SKIP) != "true":
            return "cordon-required" if has_slot or node["spec"].get("unschedulable") else None
        case "cordon-required":
            daemons.cordon(cluster, node, True)
            return "pod-deletion-required"
        case "pod-deletion-required":
            empty_dirs = trees.get(rules, "podDeletion.deleteEmptyDir", False)
            evicted = daemons.evict(cluster, node["metadata"]["name"], "nvidia.com/gpu", empty_dirs=empty_dirs)
            return {True: "pod-restart-required", False: "upgrade-failed", None: None}[evicted]
        # An image that cannot be pulled causes no restarts, so the node stays here for ever.
        case "pod-restart-required" if pod and not current:
            cluster.delete(kinds.POD, pod["metadata"]["name"], pod["metadata"]["namespace"])
        case "pod-restart-required" | "upgrade-failed" if well:
            return "uncordon-required"
        case "uncordon-required":
            daemons.cordon(cluster, node, False)
            return "upgrade-done"
    return None
