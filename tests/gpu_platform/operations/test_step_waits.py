"""Each step's reader, on fixed objects. The narrator hides a reader's errors, so these show them."""

import pytest

from gpu_platform.cluster import kinds
from gpu_platform.data import trees
from gpu_platform.nim import workloads
from gpu_platform.operations import _step_waits

STUCK = {"name": "main", "image": "app:2", "state": {"waiting": {"reason": "ErrImagePull", "message": "denied"}}}
WHY = "app:2 cannot be pulled (denied)."
ROLLING = {"spec.replicas": 1, "spec.selector.matchLabels.app": "a", "metadata.generation": 2}


def item(namespace, name, fields=None, **metadata):
    named = {"metadata": {"namespace": namespace, "name": name, "uid": name, **metadata}}
    return trees.merge(named, trees.nest(fields or {}))


def stuck_pod(namespace, node="node-1"):
    fields = {"spec.nodeName": node, "status.phase": "Pending", "status.containerStatuses": [STUCK]}
    return kinds.POD, [item(namespace, f"on-{node}", fields, annotations={workloads.REVISION: "r"})]


HELM = {"meta.helm.sh/release-name": "api", "meta.helm.sh/release-namespace": "nvcf"}
BACKEND = kinds.NVCF_BACKEND, item("nvca-operator", "east", {"status.agentStatus": "Unhealthy"})
STEPS = {
    "a service": (
        "NimReadiness",
        {"cache": None, "services": [{"namespace": "nim", "name": "chat", "revision": "r"}]},
        [stuck_pod("nim")],
        f"Waiting (pull failed) for pod on-node-1 of NIMService nim/chat: {WHY}",
    ),
    "a cache": (
        "NimReadiness",
        {"cache": ["nim", "llama"]},
        [(kinds.JOB, item("nim", "llama-job"))],
        "Waiting (in progress) for NIMCache nim/llama: it is downloading.",
    ),
    "a node of the window": (
        "NodeRollout",
        {"backend": "gpuOperator", "namespace": "gpu", "window": ["node-1"]},
        [stuck_pod("gpu")],
        f"Waiting (pull failed) for pod on-node-1 of node node-1: {WHY}",
    ),
    "a node outside the window": (
        "NodeRollout",
        {"backend": "gpuOperator", "namespace": "gpu", "window": ["node-1"]},
        [stuck_pod("gpu", "node-2")],
        "None",
    ),
    "an Ascend node": (
        "NodeRollout",
        {"backend": "ascend", "window": []},
        [stuck_pod("npu")],
        f"Waiting (pull failed) for pod on-node-1 of node node-1: {WHY}",
    ),
    "a cGPU node": (
        "NodeRollout",
        {"backend": "cgpu", "window": ["node-1"]},
        [stuck_pod("kube-system")],
        f"Waiting (pull failed) for pod on-node-1 of node node-1: {WHY}",
    ),
    "a registration": (
        "Registration",
        {"clusterName": "east"},
        [],
        "Waiting (in progress) for the registration of east: the control plane has not answered yet.",
    ),
    "a restart": (
        "Restarts",
        {"revisions": {"nvcf/api": 2}},
        [(kinds.DEPLOYMENT, [item("nvcf", "api", ROLLING, annotations=HELM)]), stuck_pod("nvcf")],
        f"Waiting (pull failed) for pod on-node-1 of Deployment nvcf/api: {WHY}",
    ),
    "OpenBao": (
        "OpenBaoPods",
        {},
        [(kinds.STATEFUL_SET, item("vault-system", "openbao-server", ROLLING)), stuck_pod("vault-system")],
        f"Waiting (pull failed) for pod on-node-1 of StatefulSet vault-system/openbao-server: {WHY}",
    ),
    "a back end": (
        "BackendHealth",
        {"clusterName": "east", "version": None},
        [BACKEND],
        "Waiting (not ready) for NVCFBackend nvca-operator/east: its agent is Unhealthy.",
    ),
    "its agent": (
        "BackendHealth",
        {"clusterName": "east", "version": None},
        [BACKEND, (kinds.DEPLOYMENT, [item("nvca-system", "nvca", ROLLING)]), stuck_pod("nvca-system")],
        f"Waiting (pull failed) for pod on-node-1 of Deployment nvca-system/nvca: {WHY}",
    ),
}


class Cluster:
    """It can only be read. Each entry is a kind with one object, or with a list that any selector matches."""

    def __init__(self, entries):
        self._entries = entries

    def get(self, kind, name, namespace):
        for its_kind, found in self._entries:
            place = trees.get(found, "metadata.name"), trees.get(found, "metadata.namespace")
            if (its_kind, *place) == (kind, name, namespace):
                return found
        return None

    def items(self, kind, namespace, **selectors):
        for its_kind, found in self._entries:
            if its_kind == kind and isinstance(found, list):
                yield from (each for each in found if namespace in (None, each["metadata"]["namespace"]))


@pytest.mark.parametrize(("step", "props", "objects", "line"), STEPS.values(), ids=STEPS)
def test_what_a_step_waits_for(step, props, objects, line):
    assert str(_step_waits.of_step(Cluster(objects), step, props)) == line
