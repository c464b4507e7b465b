"""Getting the GPU Operator to act now, and learning that it has.

Nothing in a ClusterPolicy's status says which spec it is about, and the upgrade controller sleeps for minutes.
"""

import itertools

from ..cluster import client, kinds
from ..data import trees

DRIVER = "app.kubernetes.io/component=nvidia-driver"
# The operator rewrites a DaemonSet whose annotation is not the hash of what it wants now.
_HASH, _SPOILT = "nvidia.com/last-applied-hash", "spoilt-by-gpu-platform"


def _daemon_sets(cluster: client.Client, namespace: str) -> list[trees.Tree]:
    found = cluster.items(kinds.DAEMON_SET, namespace, labelSelector=DRIVER)
    return [each for each in found if not each["metadata"].get("deletionTimestamp")]


def _silence(cluster: client.Client, namespace: str, what: str) -> str:
    entries = trees.get(next(cluster.items(kinds.CLUSTER_POLICY), None), "status.conditions", [])
    said = [each.get("message") for each in entries if each["type"] == "Error" and each["status"] == "True"]
    return (
        f"the GPU Operator has not {what}{f'; it says: {said[0]}' if said else ''}. No node was begun. "
        f"See `kubectl logs deployment/gpu-operator -n {namespace}`, and run `pulumi up` again."
    )


def await_start(cluster: client.Client, namespace: str, seconds: float) -> None:
    """Wait until only the operator's newest pod is left, and it has seen the ClusterPolicy or GPUCluster."""

    def started() -> bool:
        pods = cluster.items(
            kinds.POD, namespace, labelSelector="app=gpu-operator", fieldSelector="status.phase=Running"
        )
        templates = {pod["metadata"]["labels"].get("pod-template-hash") for pod in pods}
        owners = itertools.chain(cluster.items(kinds.CLUSTER_POLICY), cluster.items(kinds.GPU_CLUSTER))
        return len(templates) == 1 and bool(trees.get(next(owners, None), "status.state"))

    client.wait(started, seconds=seconds, failure=lambda: _silence(cluster, namespace, "started"))


def await_daemon_sets(cluster: client.Client, namespace: str, seconds: float) -> None:
    """Wait until the driver DaemonSets reflect the current ClusterPolicy. No pod is touched."""

    def rewritten() -> list[trees.Tree]:
        found = _daemon_sets(cluster, namespace)
        seen = all(trees.get(each, "status.observedGeneration") == each["metadata"]["generation"] for each in found)
        return found if seen and not any(_is_spoilt(each) and _has_nodes(each) for each in found) else []

    def wait() -> list[trees.Tree]:
        return client.wait(
            rewritten, seconds=seconds, failure=lambda: _silence(cluster, namespace, "updated its driver DaemonSet")
        )

    # The first answer may come from a pass that began before the policy changed. The second cannot.
    for _ in range(2):
        for each in filter(_has_nodes, wait()):
            cluster.patch(kinds.DAEMON_SET, each, {"metadata": {"annotations": {_HASH: _SPOILT}}})
    wait()


def _is_spoilt(daemons: trees.Tree) -> bool:
    return bool(trees.get(daemons, ["metadata", "annotations", _HASH]) == _SPOILT)


def _has_nodes(daemons: trees.Tree) -> bool:
    """Return whether the DaemonSet has nodes. The operator may never update one for a kernel that no node has."""
    return bool(trees.get(daemons, "status.desiredNumberScheduled"))


def wake(cluster: client.Client, namespace: str) -> None:
    """Wake the upgrade controller by editing a driver DaemonSet. A lifted hold or a ready pod does not wake it."""
    for each in _daemon_sets(cluster, namespace)[:1]:
        # This field is outside the pod's template, and ten is its default.
        limit = 11 if each["spec"].get("revisionHistoryLimit") == 10 else 10
        cluster.patch(kinds.DAEMON_SET, each, {"spec": {"revisionHistoryLimit": limit}})
