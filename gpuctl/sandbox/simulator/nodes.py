"""Four nodes, one of them with GPUs, and whichever are added."""

from gpu_platform.cluster import client, kinds
from gpu_platform.data import trees

from .. import faults
from . import _device_plugin, _mig_manager, daemons, watching

GPUS = {"node-1": 0, "node-2": 0, "node-3": 0, "gpu-node-1": 8}
NVIDIA_LABELS = {"nvidia.com/gpu.present": "true"}
KUBELET_PORT = 10250
_KERNEL = "5.10.134-16.al8.x86_64"
# What Node Feature Discovery finds on a node with NVIDIA's GPUs.
_DISCOVERED = {
    "feature.node.kubernetes.io/pci-10de.present": "true",
    "feature.node.kubernetes.io/system-os_release.ID": "ubuntu",
    "feature.node.kubernetes.io/system-os_release.VERSION_ID": "22.04",
    "feature.node.kubernetes.io/kernel-version.full": _KERNEL,
}


def schedulable(nodes: list[trees.Tree]) -> bool:
    untainted = {node["metadata"]["name"] for node in nodes if not _startup_taints(node)}
    return untainted >= GPUS.keys()


def register_defaults(cluster: client.Client) -> None:
    with_gpus = NVIDIA_LABELS | _DISCOVERED | {daemons.FLEET: "nvidia"}
    for name, gpus in GPUS.items():
        register(cluster, name, *((with_gpus, {"nvidia.com/gpu": str(gpus)}) if gpus else ({}, {})))


def reconcile(cluster: client.Client, node: trees.Tree) -> float | None:
    if stale := _startup_taints(node):
        kept = [taint for taint in node["spec"]["taints"] if taint not in stale]
        cluster.patch(kinds.NODE, node, {"spec": {"taints": kept}})
    return None


def _serve_gpus(cluster: client.Client) -> None:
    """Do what NVIDIA's pods do on their nodes, whichever operator made them."""
    if "gpu-operands" not in (rules := faults.get(cluster)).unhealthy:
        listed = cluster.items(kinds.NODE, labelSelector=f"{daemons.FLEET}=nvidia")
        found = {node["metadata"]["name"]: node for node in listed}
        _device_plugin.reconcile(cluster, found, rules)
        _mig_manager.reconcile(cluster, found, rules)


def _startup_taints(node: trees.Tree) -> list[trees.Tree]:
    keys = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
    return [taint for taint in trees.get(node, "spec.taints", []) if taint["key"] in keys]


def register(
    cluster: client.Client, name: str, labels: dict[str, str], devices: dict[str, str], extra: trees.Tree | None = None
) -> None:
    labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", **labels}
    capacity = {"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "250", **devices}
    # The GPU Operator crashes on a node with no annotation, which no kubelet registers.
    notes = {"node.alpha.kubernetes.io/ttl": "0"}
    metadata = {"name": name, "labels": labels, "annotations": notes}
    node = trees.merge({"apiVersion": "v1", "kind": "Node", "metadata": metadata}, extra or {})
    status = {
        "capacity": capacity,
        "allocatable": capacity,
        "conditions": [watching.condition("Ready") | {"lastHeartbeatTime": watching.timestamp()}],
        # A documentation address: a label for the egress socket, never dialled.
        "addresses": [{"type": "InternalIP", "address": "192.0.2.1"}],
        "nodeInfo": {
            "osImage": "Ubuntu 22.04.5 LTS",
            "kernelVersion": _KERNEL,
            "containerRuntimeVersion": "containerd://2.0.5",
        },
        "daemonEndpoints": {"kubeletEndpoint": {"Port": KUBELET_PORT}},
    }
    cluster.patch(kinds.NODE, cluster.apply(kinds.NODE, node, "simulator"), {"status": status}, "status")
