"""NVIDIA's MIG manager, after `cmd/nvidia-mig-manager` and `pkg/mig` of NVIDIA/mig-parted v0.15.0.

It acts when it starts and when its label changes, and at no other time. It evicts no one's pods, and fails under them.
"""

import dataclasses
from collections.abc import Mapping

from gpu_platform.cluster import capacity, client, kinds
from gpu_platform.data import documents, trees

from .. import faults
from . import _gpu_hardware, _operand_pods, daemons

APP = "nvidia-mig-manager"
_CONFIG, _STATE = "nvidia.com/mig.config", "nvidia.com/mig.config.state"
_CLIENTS = "nvidia.com/gpu.deploy.device-plugin"


@dataclasses.dataclass
class _Process:
    # The layouts of a custom file. Without one, the manager derives them from the hardware.
    layouts: trees.Tree | None
    label: str | None = None
    # What it is about to make, while it waits for the device plugin to stop.
    making: _gpu_hardware.Instances | None = None


# By the UID of its pod.
_processes: dict[str, _Process] = {}


def reconcile(cluster: client.Client, nodes: Mapping[str, trees.Tree], rules: faults.Faults) -> None:
    for pod in _operand_pods.running(cluster, APP):
        if not (node := nodes.get(pod["spec"]["nodeName"])):
            continue
        if pod["metadata"]["uid"] not in _processes:
            is_custom = _operand_pods.variable(pod, "CONFIG_FILE")
            text = _operand_pods.mounted(cluster, pod, "/mig-parted-config")["config.yaml"] if is_custom else None
            _processes[pod["metadata"]["uid"]] = _Process(documents.load(text)["mig-configs"] if text else None)
        process, label = _processes[pod["metadata"]["uid"]], node["metadata"]["labels"].get(_CONFIG)
        if process.making:
            _finish(cluster, node, process, rules)
        elif label and label != process.label:
            _begin(cluster, node, process, label)
            process.label = label


def _begin(cluster: client.Client, node: trees.Tree, process: _Process, label: str) -> None:
    model = _gpu_hardware.model(node)
    layout = (_generated(model) if process.layouts is None else process.layouts).get(label)
    wanted = _instances(layout, node) if layout else None
    if wanted is None or wanted == _gpu_hardware.instances(node):
        daemons._mark(cluster, node, labels={_STATE: "success" if wanted else "failed"})
    else:
        daemons._mark(cluster, node, labels={_STATE: "pending", _CLIENTS: "paused-for-mig-change"})
        process.making = wanted


def _finish(cluster: client.Client, node: trees.Tree, process: _Process, rules: faults.Faults) -> None:
    here = f"spec.nodeName={node['metadata']['name']},{capacity.UNFINISHED}"
    pods = list(cluster.items(kinds.POD, fieldSelector=here, resourceVersion="0"))
    by_app = {trees.get(each, "metadata.labels.app"): each for each in pods}
    if "nvidia-device-plugin-daemonset" in by_app:
        return
    assert process.making
    most = _gpu_hardware.model(node).profiles
    is_in_use = any(map(_requests_gpus, pods))
    fits = all(_fits(gpu or {}, most) for gpu in process.making)
    if is_in_use or not fits or "mig" in rules.unhealthy:
        daemons._mark(cluster, node, labels={_STATE: "failed", _CLIENTS: "true"})
    else:
        if validator := by_app.get("nvidia-operator-validator"):
            daemons._delete(cluster, validator)
        labels = {_STATE: "success", _CLIENTS: "true"}
        daemons._mark(cluster, node, labels=labels, annotations=_gpu_hardware.stored(process.making))
    process.making = None


def _requests_gpus(pod: trees.Tree) -> bool:
    return any(name.startswith("nvidia.com/") for name in capacity.requests(pod["spec"]))


def _fits(profiles: Mapping[str, int], most: Mapping[str, int]) -> bool:
    return all(count <= most.get(name, 0) for name, count in profiles.items())


def _generated(model: _gpu_hardware.Model) -> trees.Tree:
    smallest = {name[0]: name for name in reversed(model.profiles)}
    layouts = {f"all-{name}": {name: most} for name, most in model.profiles.items()}
    layouts |= {"all-enabled": {}, "all-balanced": {smallest["1"]: 2, smallest["2"]: 1, smallest["3"]: 1}}
    found = {name: [{"devices": "all", "mig-enabled": True, "mig-devices": each}] for name, each in layouts.items()}
    return found | {"all-disabled": [{"devices": "all", "mig-enabled": False}]}


def _instances(layout: list[trees.Tree], node: trees.Tree) -> _gpu_hardware.Instances:
    """Return each GPU's instances under the layout. A GPU that no entry names stays as it is."""
    wanted, pci_id = _gpu_hardware.instances(node), _gpu_hardware.model(node).pci_id
    for entry in layout:
        if pci_id in (entry.get("device-filter") or pci_id):
            for index in range(len(wanted)) if entry["devices"] == "all" else entry["devices"]:
                wanted[index] = entry["mig-devices"] if entry["mig-enabled"] else None
    return wanted
