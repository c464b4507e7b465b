"""NVIDIA's upgrade controller has no order and no canary, so every node is held and we lift one hold at a time.

The holds stay between rollouts: a node without one would go as soon as the operator takes up a change.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping

from ..cluster import _pods, client, kinds
from ..data import trees
from ..diffs import releases
from ..plans import gpu_operator
from ..runs import workspace
from ..settings import operators
from . import _driver, _driver_pod_inputs, _nvidia_nodes, _nvidia_operator, driver_pods, model
from ._nvidia_nodes import BEGUN, HELD, VALIDATING_SINCE, WAS_CORDONED

SKIP, STATE = _nvidia_nodes.SKIP, _nvidia_nodes.STATE
_WANTS_DRIVER = "nvidia.com/gpu.deploy.driver notin (false,pre-installed),nvidia.com/gpu.deploy.operands!=false"
_NODES = f"nvidia.com/gpu.present=true,{_WANTS_DRIVER}"
# The operator sets `gpu.present` on a node with one of these, and may not have got to it yet.
_DISCOVERED = [f"feature.node.kubernetes.io/pci-{kind}10de.present" for kind in ("", "0300_", "0302_")]
_VALIDATORS = "app=nvidia-operator-validator"
# The seconds that the operator gets to take up a change, and the seconds after which we wake it during a batch.
_UPTAKE, _NAP = 600, 10


def _gpu_nodes(cluster: client.Client) -> list[trees.Tree]:
    """Return the metadata of the nodes that have a driver from the operator, or are about to get one."""
    every = (node["metadata"] for node in cluster.items(kinds.NODE, metadata_only=True, labelSelector=_WANTS_DRIVER))
    signs = ("nvidia.com/gpu.present", *_DISCOVERED)
    return [node for node in every if any(trees.get(node, ["labels", sign]) == "true" for sign in signs)]


def unheld(cluster: client.Client) -> list[str]:
    return [node["name"] for node in _gpu_nodes(cluster) if node["labels"].get(SKIP) != "true"]


def hold_all(cluster: client.Client) -> None:
    workspace.in_parallel(lambda name: _hold(cluster, name), unheld(cluster))


def _hold(cluster: client.Client, name: str) -> None:
    driver_pods.mark(cluster, name, labels={SKIP: "true"}, annotations={HELD: "true"})


def release_all(cluster: client.Client) -> None:
    seen = _look(
        cluster, None, lambda: cluster.items(kinds.NODE, labelSelector=_NODES), lambda node, pod: bool(pod._owner)
    )
    for node in cluster.items(kinds.NODE, metadata_only=True):
        if HELD in trees.get(node, "metadata.annotations", {}):
            name = node["metadata"]["name"]
            if name in seen and seen[name].is_queued_for_nothing:
                _dequeue(cluster, name)
            driver_pods.mark(cluster, name, labels={SKIP: None}, annotations={HELD: None, BEGUN: None})


def _dequeue(cluster: client.Client, name: str) -> None:
    """Take the node out of the operator's queue. The operator queues it again if it falls behind."""
    driver_pods.mark(cluster, name, labels={STATE: "upgrade-done"}, annotations={WAS_CORDONED: None})


def _look(
    cluster: client.Client,
    namespace: str | None,
    list_nodes: Callable[[], Iterable[trees.Tree]],
    is_from_target: Callable[[trees.Tree, driver_pods.DriverPod], bool],
) -> dict[str, _nvidia_nodes.Seen]:
    """Return each node with its driver pod and its validator, by the node's name."""
    # Drivers are read first, so that a validator's state is never older than that of the driver that it vouches for.
    drivers = driver_pods.by_node(cluster, namespace, _nvidia_operator.DRIVER)
    validators = driver_pods.by_node(cluster, namespace, _VALIDATORS)
    revisions = set(_newest_revisions(cluster, namespace))

    def see(node: trees.Tree) -> _nvidia_nodes.Seen:
        pod, validator = drivers.get(node["metadata"]["name"]), validators.get(node["metadata"]["name"])
        if not pod or not is_from_target(node, pod):
            return _nvidia_nodes.Seen(node, pod, validator, False)
        return _nvidia_nodes.Seen(node, pod, validator, pod.revision in revisions if revisions else None)

    return {node["metadata"]["name"]: see(node) for node in list_nodes()}


def _newest_revisions(cluster: client.Client, namespace: str | None) -> Iterator[str]:
    """Yield each driver DaemonSet's newest revision hash. A pod's template can change while its image stays."""
    revisions = cluster.items(kinds.CONTROLLER_REVISION, namespace, labelSelector=_nvidia_operator.DRIVER)
    newest = {
        trees.get(each, ["metadata", "ownerReferences", 0, "uid"]): each["metadata"]["labels"]
        for each in sorted(revisions, key=lambda each: each["revision"])
    }
    return (labels["controller-revision-hash"] for labels in newest.values())


def _is_of(image: str, version: str) -> bool:
    return image.endswith((f"@{version}", f":{version}")) or f":{version}-" in image


class _Props(_driver.Props):
    namespace: str


class Nvidia(_driver.Driver[operators.GpuOperator]):
    evicts = r"nvidia\.com/(gpu|mig-)"
    _accelerator = r"nvidia\.com/(gpu|mig-)"

    @classmethod
    def version_of(cls, args: operators.GpuOperator) -> str:
        return gpu_operator.driver_version(args)

    @classmethod
    def describe(cls, args: operators.GpuOperator, space: workspace.Workspace, shared: _driver.Props) -> _Props:
        return {**shared, "namespace": args.namespace}

    @classmethod
    def renews_every_node(cls, evidence: Mapping[str, releases.Evidence]) -> bool:
        return _driver_pod_inputs.is_renewed(evidence)

    def __init__(self, cluster: client.Client, props: _Props) -> None:
        self._cluster, self._namespace, self._version = cluster, props["namespace"], props["version"]
        self._patience = min(_UPTAKE, trees.get(props, "policy.timeout", _UPTAKE))
        self._seen: dict[str, _nvidia_nodes.Seen] = {}
        self._batch: set[str] = set()
        # The batch's pods as they were when we last woke the operator, and that moment.
        self._woken: tuple[object, float] = (None, 0)

    def _list_nodes(self) -> Iterable[trees.Tree]:
        return self._cluster.items(kinds.NODE, labelSelector=_NODES)

    def _target(self, node: trees.Tree) -> str | None:
        """Return the node's target version. If there is none, whichever version its DaemonSet has will do."""
        return self._version

    def _is_from_target(self, node: trees.Tree, pod: driver_pods.DriverPod) -> bool:
        version = self._target(node)
        return not version or _is_of(pod.image, version)

    def nodes(self) -> list[model.Node]:
        self._seen = _look(self._cluster, self._namespace, self._list_nodes, self._is_from_target)
        return list(map(_nvidia_nodes.judge, self._seen.values()))

    def _left_over(self) -> tuple[list[str], list[str]]:
        """Return the nodes that are queued needlessly, and those that finished after their run was killed."""
        spent = [node.name for node in self.nodes() if node.state == "done" and self._seen[node.name].has(BEGUN)]
        return [name for name, seen in self._seen.items() if seen.is_queued_for_nothing], spent

    def is_prepared(self) -> bool:
        return not any(self._left_over())

    def prepare(self) -> None:
        _nvidia_operator.await_start(self._cluster, self._namespace, self._patience)
        # Before a first install, no node may have been known to have a GPU.
        hold_all(self._cluster)
        if _gpu_nodes(self._cluster):
            self._await_uptake()
        queued, spent = self._left_over()
        workspace.in_parallel(lambda name: _dequeue(self._cluster, name), queued)
        for name in spent:
            driver_pods.mark(self._cluster, name, annotations={BEGUN: None})

    def _await_uptake(self) -> None:
        _nvidia_operator.await_daemon_sets(self._cluster, self._namespace, self._patience)

    def begin(self, node: model.Node) -> None:
        seen = self._seen[node.name]
        # The cause may be mended by now, and the kubelet would wait minutes before it tried again.
        if seen.driver and seen.driver.unpullable and self._is_from_target(seen.body, seen.driver):
            self._delete(seen.driver)
        if node.state == "failed" and seen.validator and seen.validator.setback:
            self._delete(seen.validator)
        labels: dict[str, str | None] = {SKIP: None}
        notes: dict[str, str | None] = {BEGUN: "true"}
        # While it waits for the validator, the operator does not notice that the driver is to change again.
        if node.state == "failed" or (seen.stage == "validation-required" and not seen.is_current):
            labels[STATE], notes[VALIDATING_SINCE] = "upgrade-required", None
        # It may not queue a node whose pod has no DaemonSet.
        if seen.driver and not seen.driver._owner and seen.is_at_rest:
            labels[STATE] = "upgrade-required"
        if node.available:
            notes[WAS_CORDONED] = None
        driver_pods.mark(self._cluster, node.name, labels=labels, annotations=notes)
        self._batch.add(node.name)
        self._woken = (None, 0)

    def _delete(self, pod: driver_pods.DriverPod) -> None:
        self._cluster.delete(kinds.POD, pod.name, pod.namespace)

    def advance(self) -> None:
        batch = [seen for name, seen in self._seen.items() if name in self._batch]
        for seen in batch:
            if seen.validator and seen.has_driver and seen.has_stale_validator:
                self._delete(seen.validator)
        pods = [(seen.driver, seen.validator) for seen in batch]
        if pods != self._woken[0] or time.monotonic() > self._woken[1] + _NAP:
            _nvidia_operator.wake(self._cluster, self._namespace)
            self._woken = (pods, time.monotonic())

    def end(self, name: str) -> None:
        self._batch.discard(name)
        _hold(self._cluster, name)
        seen = self._seen.get(name)
        if seen and _nvidia_nodes.judge(seen).state == "done":
            driver_pods.mark(self._cluster, name, annotations={BEGUN: None})

    def _evidence(self, name: str) -> str:
        seen = self._seen.get(name)
        if seen:
            for pod in (seen.driver, seen.validator):
                if pod and pod.setback and (body := self._cluster.get(kinds.POD, pod.name, pod.namespace)):
                    return _pods.last_words(self._cluster, body)
        return ""
