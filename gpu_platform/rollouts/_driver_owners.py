"""Which NVIDIADriver has a node, and how a node moves to another.

When a node's owner changes, its DaemonSet deletes the driver pod at once, and no hold is asked. So the pod is first
taken from its DaemonSet. It runs on, the next one waits beside it, and the operator replaces it in the node's turn. The
operator does the same by itself when NVIDIADrivers take over from the ClusterPolicy, and at no other time.
"""

import functools
from collections.abc import Callable, Iterable, Mapping

from .._pools import targets
from ..cluster import client, kinds, observed
from ..data import trees
from ..runs import workspace
from . import _gpu_nodes, _nvidia_operator, driver_pods

# This stands in for an NVIDIADriver's name where the ClusterPolicy owns the driver.
POLICY = "the ClusterPolicy"
_OWNER, _POLICYS_APP = "nvidia.com/gpu-operator.driver.owner", "nvidia-driver-daemonset"
# This annotation, on a pod that we took from its DaemonSet, keeps the pod's former `app` label.
_WAS = "gpu-platform/driver-app"


class Owners:
    def __init__(self, cluster: client.Client, wanted: targets.Targets) -> None:
        self._cluster, self._wanted, self._namespace = cluster, wanted, wanted.namespace

    @functools.cached_property
    def foreign(self) -> list[trees.Tree]:
        """The NVIDIADrivers that are neither the chart's nor a pool's, before this update or after it."""
        listed = self._cluster.items(kinds.NVIDIA_DRIVER) if self._wanted.drivers == "resources" else ()
        return [each for each in listed if not self._is_ours(each)]

    def _is_ours(self, item: trees.Tree) -> bool:
        name = item["metadata"]["name"]
        if any(pool.driver and pool.driver.name == name for pool in self._wanted.pools):
            return True
        if observed.resource("", item).release != self._wanted.release:
            return name == "default" and self._wanted.has_fallback
        is_marked = name == "default" or targets.OF_A_POOL in item["metadata"].get("labels", {})
        return is_marked or not self._wanted.has_other_drivers

    def others_of(self, labels: Mapping[str, str]) -> list[str]:
        """Return the names of the foreign NVIDIADrivers that select a node with these labels."""
        return [
            each["metadata"]["name"]
            for each in self.foreign
            if not each["spec"].get("default") and trees.get(each, "spec.nodeSelector", {}).items() <= labels.items()
        ]

    def wanted(self, labels: Mapping[str, str]) -> str | None:
        """Return the owner that a node with these labels should have, or None if nothing would give it a driver."""
        if self._wanted.drivers != "resources":
            return POLICY if self._wanted.drivers == "policy" else None
        if (pool := self._wanted.pool_of(labels)) and pool.driver:
            return pool.driver.name
        fallbacks = ["default"] if self._wanted.has_fallback else []
        fallbacks += [each["metadata"]["name"] for each in self.foreign if each["spec"].get("default")]
        return next(iter([*self.others_of(labels), *fallbacks]), None)

    def _daemon_sets(self) -> list[trees.Tree]:
        return _nvidia_operator._daemon_sets(self._cluster, self._namespace)

    def of_daemon_sets(self) -> dict[str, str]:
        """Return the owner of each driver DaemonSet, by the DaemonSet's UID."""
        found = {}
        for each in self._daemon_sets():
            owner = trees.get(each, ["metadata", "ownerReferences", 0], {})
            found[each["metadata"]["uid"]] = owner["name"] if owner.get("kind") == "NVIDIADriver" else POLICY
        return found

    def _pods(self) -> dict[str, driver_pods.DriverPod]:
        return driver_pods.by_node(self._cluster, self._namespace, _nvidia_operator.DRIVER)

    def to_hand_over(self, nodes: Iterable[trees.Tree]) -> dict[driver_pods.DriverPod, str | None]:
        """Return the pods whose owner the release would change, each with the `app` label that it needs."""
        owners = self.of_daemon_sets() if self._wanted.hands_over else {}
        if set(owners.values()) <= {POLICY}:
            return {}
        pods = self._pods()
        found: dict[driver_pods.DriverPod, str | None] = {}
        for node in nodes:
            pod, wanted = pods.get(_gpu_nodes.name(node)), self.wanted(_gpu_nodes.labels(node))
            # The ClusterPolicy's DaemonSet adopts a pod with its label, and its upgrades see no other.
            app = _POLICYS_APP if wanted == POLICY else None
            if not pod or not wanted or owners.get(pod._owner or "") in (wanted, POLICY):
                continue
            if pod._owner or (app and pod._app != app):
                found[pod] = app
        return found

    def hand_over(self, nodes: Iterable[trees.Tree]) -> None:
        def take(item: tuple[driver_pods.DriverPod, str | None]) -> None:
            pod, app = item
            notes = {_WAS: pod._app} if pod._owner else {}
            change = {"metadata": {"labels": {"app": app}, "annotations": notes, "ownerReferences": None}}
            self._cluster.patch(kinds.POD, {"metadata": {"name": pod.name, "namespace": pod.namespace}}, change)

        workspace.in_parallel(take, list(self.to_hand_over(nodes).items()))

    def unlabelled(self, nodes: Iterable[trees.Tree]) -> dict[str, str]:
        """Return the owner for each node that has no owner label, as under operators before v26.7.0."""
        if self._wanted.drivers != "resources" or not self._wanted.assigns_owners:
            return {}
        labels = {
            _gpu_nodes.name(node): _gpu_nodes.labels(node) for node in nodes if not _gpu_nodes.why_no_driver(node)
        }
        return {name: owner for name, own in labels.items() if _OWNER not in own and (owner := self.wanted(own))}

    def label(self, nodes: Iterable[trees.Tree]) -> None:
        """Label nodes with their owners. On starting, v26.7.0 deletes each DaemonSet that has no labelled node."""
        workspace.in_parallel(
            lambda item: driver_pods.mark(self._cluster, item[0], labels={_OWNER: item[1]}),
            list(self.unlabelled(nodes).items()) if set(self.of_daemon_sets().values()) - {POLICY} else [],
        )

    def _labels(self) -> dict[str, Mapping[str, str]]:
        found = self._cluster.items(kinds.NODE, metadata_only=True, labelSelector="nvidia.com/gpu.present=true")
        return {_gpu_nodes.name(node): _gpu_nodes.labels(node) for node in found}

    def returnable(self) -> list[trees.Tree]:
        """Return the pods that we took from a DaemonSet that selects their nodes again after a rollback."""
        taken = list(self._cluster.items(kinds.POD, self._namespace, labelSelector=f"{_nvidia_operator.DRIVER},!app"))
        labels = self._labels() if taken else {}
        selectors = {
            each["spec"]["selector"]["matchLabels"].get("app"): each["spec"]["template"]["spec"]["nodeSelector"]
            for each in (self._daemon_sets() if taken else ())
        }
        return [
            pod
            for pod in taken
            if (app := trees.get(pod, ["metadata", "annotations", _WAS])) in selectors
            and selectors[app].items() <= labels.get(pod["spec"].get("nodeName"), {}).items()
        ]

    def settle(self, seconds: float) -> None:
        """Wait until each node has its owner, and return to their DaemonSets the pods that need no replacement."""

        def wait(look: Callable[[], bool], what: str) -> None:
            failure = functools.partial(_nvidia_operator._silence, self._cluster, self._namespace, what)
            client.wait(look, seconds=seconds, failure=failure)

        def are_assigned() -> bool:
            return all(labels.get(_OWNER) == self.wanted(labels) for labels in self._labels().values())

        def are_adopted() -> bool:
            return all(pod._owner for pod in self._pods().values() if pod._app == _POLICYS_APP)

        if self._wanted.drivers == "policy" and self._wanted.hands_over:
            # Until then, a pod that needs no replacement looks like one that does.
            wait(are_adopted, "taken its driver pods back")
        if self._wanted.drivers != "resources" or not self._wanted.assigns_owners:
            return
        wait(are_assigned, "given each node its NVIDIADriver")
        returned = set()
        for pod in self.returnable():
            back = {"labels": {"app": pod["metadata"]["annotations"][_WAS]}, "annotations": {_WAS: None}}
            self._cluster.patch(kinds.POD, pod, {"metadata": back})
            returned.add(pod["spec"]["nodeName"])
        if returned:
            wait(lambda: all(pod._owner for name, pod in self._pods().items() if name in returned), "taken pods back")
