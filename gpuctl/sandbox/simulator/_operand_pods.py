"""What the pod of an operand sees, whichever operator made it."""

from collections.abc import Iterator

from gpu_platform.cluster import client, conditions, kinds
from gpu_platform.data import trees


def running(cluster: client.Client, app: str) -> Iterator[trees.Tree]:
    for pod in cluster.items(kinds.POD, labelSelector=f"app={app}"):
        if conditions.holds(pod, "Ready") and not pod["metadata"].get("deletionTimestamp"):
            yield pod


def _of_containers(pod: trees.Tree, field: str) -> Iterator[trees.Tree]:
    for container in pod["spec"]["containers"]:
        yield from container.get(field, [])


def variable(pod: trees.Tree, name: str) -> str:
    return next((each.get("value", "") for each in _of_containers(pod, "env") if each["name"] == name), "")


def mounted(cluster: client.Client, pod: trees.Tree, folder: str) -> dict[str, str]:
    """Return the files of the ConfigMap at that folder.

    A kubelet takes a minute or more to show an edit. A caller that reads them once for each pod never sees one.
    """
    mounts = _of_containers(pod, "volumeMounts")
    volume = next((each["name"] for each in mounts if each["mountPath"] == folder), None)
    name = next((each["configMap"]["name"] for each in pod["spec"].get("volumes", []) if each["name"] == volume), None)
    return dict(trees.get(name and cluster.get(kinds.CONFIG_MAP, name, pod["metadata"]["namespace"]), "data", {}))
