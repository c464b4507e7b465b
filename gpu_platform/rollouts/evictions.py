"""The pods that a driver change would evict, or pull the driver from under."""

import collections
import re
from collections.abc import Collection, Iterator

from .._pools import room
from ..cluster import _scheduling, capacity, client, kinds
from ..data import trees
from ..problems import errors
from . import _smoke_tests, model

_VISIBLE = ("NVIDIA_VISIBLE_DEVICES", "ASCEND_VISIBLE_DEVICES")


def affected(cluster: client.Client, nodes: Collection[str], evicts: str | None) -> dict[str, list[model.Pod]]:
    """Return the affected pods by node. `evicts` matches the resources whose pods go; None evicts all but daemons."""
    return _with_claims(cluster, nodes, evicts)[0]


def _with_claims(
    cluster: client.Client, nodes: Collection[str], evicts: str | None, where: str = ""
) -> tuple[dict[str, list[model.Pod]], list[room.Claim]]:
    """Return the affected pods, and the claims on those resources on any node. `where` extends the field selector."""
    found, claims, budgets = collections.defaultdict(list), [], _Budgets(cluster)
    # Only a DaemonSet's pods have the second label, and a GPU node has about ten of them.
    others = f"!{_smoke_tests.LABEL},!pod-template-generation"
    for pod in cluster.items(kinds.POD, fieldSelector=capacity.UNFINISHED + where, labelSelector=others):
        spec, metadata = pod["spec"], pod["metadata"]
        owner = trees.get(metadata, ["ownerReferences", 0, "kind"])
        devices = {what: n for what, n in capacity.requests(spec).items() if evicts and re.match(evicts, what)}
        if any(devices.values()):
            claims.append(room.claim(pod, devices))
        if spec.get("nodeName") not in nodes or owner in ("DaemonSet", "Node"):
            continue
        name = f"{metadata['namespace']}/{metadata['name']}"
        if not evicts or spec.get("resourceClaims") or devices:
            budget = next(budgets.exhausted(metadata), {})
            status = budget.get("status", {})
            found[spec["nodeName"]].append(
                model.Pod(
                    name=name,
                    has_empty_dir=any("emptyDir" in volume for volume in spec.get("volumes", [])),
                    has_controller=bool(owner),
                    budget=trees.get(budget, "metadata.name"),
                    budget_can_allow=not budget or status.get("desiredHealthy", 0) < status.get("expectedPods", 1),
                )
            )
        elif _sees_devices(spec):
            found[spec["nodeName"]].append(model.Pod(name=name, evicted=False))
    return found, claims


def _on_node(cluster: client.Client, node: str, evicts: str | None) -> list[model.Pod]:
    return _with_claims(cluster, [node], evicts, f",spec.nodeName={node}")[0][node]


def _evict(cluster: client.Client, pod: model.Pod) -> bool:
    """Evict the pod. Return False if its PodDisruptionBudget does not allow that yet."""
    namespace, _, name = pod.name.partition("/")
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    try:
        cluster._unless_absent("POST", f"{kinds.POD.path(namespace, name)}/eviction", eviction)
    except errors.ClusterError as error:
        if error.status != 429:
            raise
        return False
    return True


def _sees_devices(spec: trees.Tree) -> bool:
    variables = []
    for container in spec["containers"]:
        variables += container.get("env", [])
    named = any(each["name"] in _VISIBLE and each.get("value") not in ("", "void", "none") for each in variables)
    return named or spec.get("runtimeClassName", "").startswith(("nvidia", "ascend"))


class _Budgets:
    """The PodDisruptionBudgets that allow no eviction now, indexed by one label that each selects on."""

    def __init__(self, cluster: client.Client) -> None:
        self._by_label = collections.defaultdict(list)
        for budget in cluster.items(kinds.BUDGET):
            if not trees.get(budget, "status.disruptionsAllowed") and "selector" in budget["spec"]:
                label = next(iter(trees.get(budget, "spec.selector.matchLabels", {}).items()), None)
                self._by_label[budget["metadata"]["namespace"], label].append(budget)

    def exhausted(self, metadata: trees.Tree) -> Iterator[trees.Tree]:
        labels = metadata.get("labels", {})
        for label in (None, *labels.items()):
            for budget in self._by_label.get((metadata["namespace"], label), ()):
                if _scheduling.selects(budget["spec"]["selector"], labels):
                    yield budget
