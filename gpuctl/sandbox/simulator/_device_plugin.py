"""NVIDIA's device plugin and GPU Feature Discovery, after `cmd` and `internal` of NVIDIA/k8s-device-plugin v0.20.0.

It reads its config when it starts and when its label changes. An edit of the ConfigMap does nothing.
"""

import collections
from collections.abc import Mapping

from gpu_platform.cluster import client, kinds
from gpu_platform.data import documents, trees

from .. import faults
from . import _gpu_hardware, _operand_pods, daemons

APP = "nvidia-device-plugin-daemonset"
_GPU = "nvidia.com/gpu"
# By the UID of its pod, the configs that it may choose from.
_files: dict[str, dict[str, str]] = {}


def reconcile(cluster: client.Client, nodes: Mapping[str, trees.Tree], rules: faults.Faults) -> None:
    """Update each node's GPU resources. One with no plugin keeps its own, so GPUs exist without a GPU Operator."""
    served = {pod["spec"]["nodeName"]: pod for pod in _operand_pods.running(cluster, APP)}
    for name, node in nodes.items():
        known = {key: int(count) for key, count in trees.get(node, "status.capacity", {}).items() if "nvidia" in key}
        offered, labels = _serve(cluster, served[name], node) if name in served else (known, {})
        if not labels.items() <= node["metadata"]["labels"].items():
            daemons._mark(cluster, node, labels=labels)
        # The kubelet keeps a resource that has gone, at zero.
        capacity = {key: str(offered.get(key, 0)) for key in {*known, *offered}}
        is_paused = node["metadata"]["labels"].get(f"{_GPU}.deploy.device-plugin", "true") != "true"
        healthy = dict.fromkeys(capacity, "0") if is_paused or "gpus" in rules.unhealthy else capacity
        status = {"capacity": capacity, "allocatable": healthy}
        if any(not amounts.items() <= node["status"].get(part, {}).items() for part, amounts in status.items()):
            cluster.patch(kinds.NODE, node, {"status": status}, "status")


def _serve(cluster: client.Client, pod: trees.Tree, node: trees.Tree) -> tuple[dict[str, int], dict[str, str]]:
    """Return a node's resources and labels. It has no resources wherever the real plugin would exit."""
    if pod["metadata"]["uid"] not in _files:
        _files[pod["metadata"]["uid"]] = _operand_pods.mounted(cluster, pod, "/available-configs")
    files, default = _files[pod["metadata"]["uid"]], _operand_pods.variable(pod, "DEFAULT_CONFIG")
    config_name = node["metadata"]["labels"].get("nvidia.com/device-plugin.config") or default
    if files and config_name and config_name not in files:
        return {}, {}
    config = documents.load(files[config_name]) if config_name in files else {}
    # The variable wins over the file.
    strategy = _operand_pods.variable(pod, "MIG_STRATEGY") or trees.get(config, "flags.migStrategy", "none")
    method = next((each for each in ("mps", "timeSlicing") if trees.get(config, ["sharing", each])), None)
    sharing = trees.get(config, ["sharing", method or ""], {})
    replicas = {each["name"]: each["replicas"] for each in sharing.get("resources", [])}
    suffix = ".shared" if sharing.get("renameByDefault") else ""

    model, instances = _gpu_hardware.model(node), _gpu_hardware.instances(node)
    devices = {} if (method, strategy) == ("mps", "mixed") else _devices(instances, strategy)
    offered = {key + suffix if key in replicas else key: count * replicas.get(key, 1) for key, count in devices.items()}
    sliced = next(iter(instances[0] or {}), None) if strategy == "single" else None
    product = model.product
    if sliced:
        product += f"-MIG-{sliced}"
    if _GPU in replicas and not suffix:
        product += "-SHARED"
    return offered, {
        f"{_GPU}.product": product,
        f"{_GPU}.family": model.family,
        f"{_GPU}.count": str(devices.get(_GPU, 0) if sliced else len(instances)),
        f"{_GPU}.replicas": str(replicas.get(_GPU, 1)),
        f"{_GPU}.sharing-strategy": {"mps": "mps", "timeSlicing": "time-slicing", None: "none"}[method],
        "nvidia.com/mig.capable": str(bool(model.profiles)).lower(),
    }


def _devices(instances: _gpu_hardware.Instances, strategy: str) -> dict[str, int]:
    whole = len(instances) if strategy == "none" else instances.count(None)
    slices: collections.Counter[str] = collections.Counter()
    if strategy != "none":
        for gpu in instances:
            slices.update(gpu or {})
    if strategy == "single" and whole < len(instances):
        is_uniform = len(slices) == 1 and all(instances)
        return {_GPU: slices.total()} if is_uniform else {}
    found = {f"nvidia.com/mig-{name.replace('+', '.')}": count for name, count in slices.items()}
    return found | ({_GPU: whole} if whole else {})
