"""Every accelerator node as it is, whether or not a rollout knows it."""

import dataclasses
from collections.abc import Mapping

from .._pools import offers, targets
from ..cluster import capacity, client, kinds
from ..data import trees
from ..rollouts import _gpu_nodes

_OTHER_VENDORS = ("huawei.com/Ascend", "aliyun.com/gpu")
_MODELS = (offers.PRODUCT, "aliyun.accelerator/nvidia_name", "cloud.google.com/gke-accelerator", "accelerator")


@dataclasses.dataclass(frozen=True)
class Hardware:
    model: str | None = None
    # As GPU Feature Discovery reports it.
    driver: str | None = None
    # Its MIG layout and its sharing.
    layout: str | None = None
    capacity: Mapping[str, int] = dataclasses.field(default_factory=dict)


def read(cluster: client.Client) -> dict[str, Hardware]:
    """By name."""
    found = {}
    for node in cluster.items(kinds.NODE):
        devices = capacity._devices(trees.get(node, "status.capacity", {}))
        offered = {name: int(n) for name, n in devices.items() if name.startswith(("nvidia.com/", *_OTHER_VENDORS))}
        if offered or _gpu_nodes.has_gpus(node):
            labels = _gpu_nodes.labels(node)
            model = next((labels[key] for key in _MODELS if key in labels), "")
            found[_gpu_nodes.name(node)] = Hardware(
                model.removesuffix("-SHARED").partition("-MIG-")[0] or None,
                labels.get("nvidia.com/cuda.driver-version.full"),
                _layout(labels),
                offered,
            )
    return found


def _layout(labels: Mapping[str, str]) -> str | None:
    parts = [labels.get(targets.MIG), labels.get(targets.PLUGIN, "").removeprefix(targets.OURS)]
    return ", ".join(filter(None, parts)) or None
