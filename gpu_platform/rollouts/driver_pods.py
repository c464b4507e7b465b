"""The pods of a driver's DaemonSet, and the nodes that they are on."""

import dataclasses

from ..cluster import _pods, client, conditions, kinds
from ..data import trees

_UNPULLABLE = ("ImagePullBackOff", "InvalidImageName")


@dataclasses.dataclass(frozen=True)
class DriverPod:
    name: str
    namespace: str
    uid: str
    image: str
    revision: str | None
    ready: bool
    unpullable: bool
    created: str = ""
    setback: _pods.Setback | None = None
    # The UID of the pod's DaemonSet, and the `app` label by which that DaemonSet selects it.
    _owner: str | None = None
    _app: str | None = None

    @property
    def version(self) -> str:
        """The image's digest, or its tag without the suffix that names the kernel or the operating system."""
        return self.image.partition("@")[2] or self.image.rpartition(":")[2].partition("-")[0]


def by_node(cluster: client.Client, namespace: str | None, selector: str) -> dict[str, DriverPod]:
    return {
        pod["spec"]["nodeName"]: _driver_pod(pod)
        for pod in cluster.items(kinds.POD, namespace, labelSelector=selector)
        if pod["spec"].get("nodeName") and not pod["metadata"].get("deletionTimestamp")
    }


def _driver_pod(pod: trees.Tree) -> DriverPod:
    statuses = _pods._statuses(pod)
    return DriverPod(
        name=pod["metadata"]["name"],
        namespace=pod["metadata"]["namespace"],
        uid=pod["metadata"]["uid"],
        image=pod["spec"]["containers"][0]["image"],
        revision=pod["metadata"]["labels"].get("controller-revision-hash"),
        ready=conditions.holds(pod, "Ready"),
        unpullable=any(trees.get(status, "state.waiting.reason") in _UNPULLABLE for status in statuses),
        created=pod["metadata"].get("creationTimestamp", ""),
        setback=_pods.setback(pod),
        _owner=trees.get(pod, ["metadata", "ownerReferences", 0, "uid"]),
        _app=pod["metadata"]["labels"].get("app"),
    )


def mark(cluster: client.Client, node: str, **metadata: dict[str, str | None]) -> None:
    """Set a node's labels or annotations. None removes one."""
    cluster.patch(kinds.NODE, {"metadata": {"name": node}}, {"metadata": metadata})
