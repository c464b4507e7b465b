"""How much room nodes have."""

import collections
import math
from collections.abc import Iterable, Mapping

from ..data import quantities, trees
from . import client, conditions, kinds, observed

# Selects the pods that still hold what they request.
UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"


def requests(pod: trees.Tree) -> dict[str, float]:
    """Return the total requests of a pod's spec. A limit without a request counts as a request."""
    total: dict[str, float] = collections.defaultdict(float)
    for container in pod.get("containers") or []:
        asked = trees.get(container, "resources.limits", {}) | trees.get(container, "resources.requests", {})
        for name, amount in _amounts(asked).items():
            total[name] += amount
    return dict(total)


def nodes(cluster: client.Client, *, with_room: bool) -> list[observed.Node]:
    """Return the nodes. Their free room needs a list of every pod, so it is read only with `with_room`."""
    used: dict[str, dict[str, float]] = collections.defaultdict(lambda: collections.defaultdict(float))
    pods: Iterable[trees.Tree] = ()
    if with_room:
        pods = cluster.items(kinds.POD, fieldSelector=UNFINISHED)
    for pod in pods:
        for name, amount in requests(pod["spec"]).items():
            used[pod["spec"].get("nodeName", "")][name] += amount
    return [
        observed.Node(
            labels=node["metadata"].get("labels", {}),
            schedulable=conditions.schedulable(node),
            free={
                name: amount - used[node["metadata"]["name"]][name]
                for name, amount in _amounts(trees.get(node, "status.allocatable", {}) if with_room else {}).items()
            },
            name=node["metadata"]["name"],
            os_image=trees.get(node, "status.nodeInfo.osImage", ""),
            kernel=trees.get(node, "status.nodeInfo.kernelVersion", ""),
            offers_gpus=trees.get(node, ["status", "capacity", "nvidia.com/gpu"], "0") != "0",
            _devices=_devices(trees.get(node, "status.allocatable", {}) | trees.get(node, "status.capacity", {})),
            _taints=trees.get(node, "spec.taints", []),
        )
        for node in cluster.items(kinds.NODE)
    ]


def _devices(resources: Mapping[str, object]) -> dict[str, float]:
    """Return the extended resources among these whose amount is above zero."""
    extended = {name: amount for name, amount in resources.items() if "/" in name and "kubernetes.io/" not in name}
    return {name: amount for name, amount in _amounts(extended).items() if 0 < amount < math.inf}


def _amounts(given: Mapping[str, object]) -> dict[str, float]:
    return {name: float(quantities.parse(amount) or 0) for name, amount in given.items()}
