"""A pod that must succeed on each changed node before that node is done. It wraps any back end.

A ConfigMap lists the nodes that still need a test, since a run may be killed and a cGPU node leaves the cluster. An
entry is written before its node is begun and removed when the test passes. It is empty, or says how the test failed.
"""

import dataclasses
import re
from collections.abc import Iterator, Sequence

from ..cluster import _pods, client, kinds
from ..data import quantities, trees
from ..files import cache
from ..problems import findings
from . import _driver, engine, model

LABEL = "gpu-platform/smoke-test"
_SYSTEM = "kube-system"


def _list_name(props: _driver.Props) -> str:
    return f"gpu-platform-smoke-tests-{props['backend'].lower()}"


def _namespace(props: _driver.Props) -> str:
    """Return the namespace for test pods, which is the back end's own if it has one."""
    return str(props.get("namespace", _SYSTEM))


def _pods_by_name(cluster: client.Client, props: _driver.Props) -> dict[str, trees.Tree]:
    found = cluster.items(kinds.POD, _namespace(props), labelSelector=f"{LABEL}={props['backend']}")
    return {pod["metadata"]["name"]: pod for pod in found}


def forget(cluster: client.Client, props: _driver.Props) -> None:
    """Delete the pods and the ConfigMap that failed tests have left."""
    for name in _pods_by_name(cluster, props):
        cluster.delete(kinds.POD, name, _namespace(props))
    cluster.delete(kinds.CONFIG_MAP, _list_name(props), _SYSTEM)


class Tested(engine.Backend):
    def __init__(self, inner: engine.Backend, cluster: client.Client, props: _driver.Props) -> None:
        self._inner, self._cluster, self._props = inner, cluster, props
        self.evicts = inner.evicts
        self._entries: dict[str, str] = {}
        self._pods: dict[str, trees.Tree] = {}
        # The nodes that lack nothing but their test.
        self._untested: set[str] = set()
        # For each node of the batch, whether its driver is being changed as well as tested.
        self._batch: dict[str, bool] = {}

    def nodes(self) -> list[model.Node]:
        found = self._inner.nodes()
        self._entries = trees.get(self._cluster.get(kinds.CONFIG_MAP, _list_name(self._props), _SYSTEM), "data", {})
        self._pods = _pods_by_name(self._cluster, self._props) if self._entries else {}
        self._untested = {node.name for node in found if node.state == "done" and node.name in self._entries}
        return [self._judged(node) if node.name in self._untested else node for node in found]

    def _judged(self, node: model.Node) -> model.Node:
        if failure := self._entries[node.name]:
            return dataclasses.replace(node, state="failed", detail=f"its smoke test failed: {failure}")
        pod = self._pods.get(_pod_name(node.name))
        why = pod and (_pods.setback(pod) or _pods.unscheduled(pod) or "it runs")
        return dataclasses.replace(
            node, state="working", detail=f"its smoke test has not passed: {why or 'it has no pod'}"
        )

    def _doing(self, batch: Sequence[model.Node]) -> str:
        return self._inner._doing(batch) or super()._doing(batch)

    def _keeps_its_pods(self, name: str) -> bool:
        return name in self._untested

    def objections(self, nodes: Sequence[model.Node]) -> Iterator[findings.Finding]:
        # A test that is tried again changes no driver, and so needs no consent.
        own = [dataclasses.replace(node, state="done") if node.name in self._untested else node for node in nodes]
        return self._inner.objections(own)

    def is_prepared(self) -> bool:
        return self._inner.is_prepared()

    def prepare(self) -> None:
        self._inner.prepare()

    def begin(self, node: model.Node) -> None:
        self._note(node.name, "")
        self._remove_pod(node.name)
        self._batch[node.name] = node.name not in self._untested
        if self._batch[node.name]:
            self._inner.begin(node)

    def advance(self) -> None:
        self._inner.advance()
        for name in self._untested & self._batch.keys():
            if self._entries.get(name) != "":
                continue
            if not (pod := self._pods.get(_pod_name(name))):
                self._start(name)
            elif pod["metadata"].get("deletionTimestamp"):
                continue
            elif pod["status"]["phase"] == "Succeeded":
                self._note(name, None)
                self._remove_pod(name)
            elif failure := _failure(pod):
                self._note(name, failure)

    def end(self, name: str) -> None:
        if self._batch.pop(name, False):
            self._inner.end(name)
        # A failed pod is kept for its log. One that still runs would keep its accelerator busy.
        if trees.get(self._pods.get(_pod_name(name)), "status.phase") != "Failed":
            self._remove_pod(name)

    def _evidence(self, name: str) -> str:
        pod = self._pods.get(_pod_name(name))
        has_run = name in self._untested and pod and pod["status"]["phase"] != "Pending"
        return _pods.last_words(self._cluster, pod) if pod and has_run else self._inner._evidence(name)

    def _note(self, name: str, entry: str | None) -> None:
        body = {"metadata": {"name": _list_name(self._props), "namespace": _SYSTEM}}
        if not self._cluster.patch(kinds.CONFIG_MAP, body, {"data": {name: entry}}) and entry is not None:
            self._cluster.call("POST", kinds.CONFIG_MAP.path(_SYSTEM), body | {"data": {name: entry}})
        self._entries = self._entries | {name: entry or ""}

    def _remove_pod(self, name: str) -> None:
        self._cluster.delete(kinds.POD, _pod_name(name), _namespace(self._props))
        self._pods.pop(_pod_name(name), None)

    def _start(self, name: str) -> None:
        offered = trees.get(self._cluster.get(kinds.NODE, name), "status.allocatable", {})
        kinds_of = (key for key in sorted(offered) if re.match(self._inner._accelerator, key))
        resource = next((key for key in kinds_of if quantities.parse(offered[key])), None)
        # A device plugin takes a moment to offer them, and the pod of an earlier try to go.
        if resource and not self._cluster.get(kinds.POD, _pod_name(name), _namespace(self._props)):
            self._cluster.call("POST", kinds.POD.path(_namespace(self._props)), _pod(name, resource, self._props))


def _pod_name(node: str) -> str:
    # A node's name may be longer than a pod's can be.
    return f"smoke-test-{node[:36].replace('.', '-')}-{cache.fingerprint(node)[:6]}"


def _pod(node: str, resource: str, props: _driver.Props) -> trees.Tree:
    test = props["smokeTest"]
    container = {
        "name": "smoke-test",
        "image": test["image"],
        # Kubernetes reads `$$` as `$`, and `$(NAME)` as a variable.
        "command": [word.replace("$", "$$") for word in test["command"]],
        "resources": {"limits": {resource: "1"}},
    }
    here = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    spec = {
        "containers": [container],
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "imagePullSecrets": test["pullSecrets"],
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [here]}}},
        "tolerations": [{"operator": "Exists"}],
        # In a full cluster, the pods that were evicted take every accelerator as soon as the node is back.
        "priorityClassName": "system-cluster-critical",
    }
    return {"metadata": {"name": _pod_name(node), "labels": {LABEL: props["backend"]}}, "spec": spec}


def _failure(pod: trees.Tree) -> str | None:
    if pod["status"]["phase"] == "Failed":
        code = trees.get(pod, ["status", "containerStatuses", 0, "state", "terminated", "exitCode"])
        return f"it exited with {code}" if code else str(pod["status"].get("message") or "its pod failed")
    setback = _pods.setback(pod)
    return str(setback) if setback and setback.lacks_image else None
