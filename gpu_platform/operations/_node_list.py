"""Every accelerator node as it is, whether or not a rollout knows it."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence

from .._pools import offers, targets
from ..cluster import capacity, client, kinds
from ..data import trees
from ..rollouts import _gpu_nodes, model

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


def rows(cluster: client.Client, fleets: Sequence[model.Fleet], window: Collection[str]) -> list[trees.Tree]:
    """Return a row for each node of each fleet, and then for each accelerator node that is in no fleet."""
    hardware = _read(cluster)

    def row(node: model.Node, fleet: model.Fleet | None) -> trees.Tree:
        facts = dataclasses.asdict(hardware.get(node.name, Hardware()))
        reported = facts.pop("driver")
        if not fleet or fleet.key == "gpuOperator":
            node = dataclasses.replace(node, version=node.version or reported)
        target = fleet and (fleet._outlook.versions.get(node.name, "") if fleet._outlook.pools else fleet.target)
        pods = [dataclasses.asdict(pod) for pod in (fleet.pods.get(node.name, ()) if fleet else ())]
        head = {"component": fleet and fleet.key, "target": target or None}
        return head | dataclasses.asdict(node) | facts | {"approved": node.name in window, "pods": pods}

    found, reasons, pools = [], dict[str, str](), dict[str, str]()
    for fleet in fleets:
        found += [row(node, fleet) for node in fleet.nodes]
        reasons |= fleet._outlook.unreached
        pools |= fleet._outlook.members
    for name in sorted(hardware.keys() - {each["name"] for each in found}):
        why = reasons.get(name, "this stack does not manage its driver")
        found.append(row(model.Node(name, "idle", detail=why, pool=pools.get(name)), None))
    return found


def _read(cluster: client.Client) -> dict[str, Hardware]:
    """Return the hardware of each accelerator node, by the node's name."""
    found = {}
    for node in cluster.items(kinds.NODE):
        devices = capacity._devices(trees.get(node, "status.capacity", {}))
        offered = {name: int(n) for name, n in devices.items() if name.startswith(("nvidia.com/", *_OTHER_VENDORS))}
        if offered or _gpu_nodes.has_gpus(node):
            labels = _gpu_nodes.labels(node)
            product = next((labels[key] for key in _MODELS if key in labels), "")
            found[_gpu_nodes.name(node)] = Hardware(
                offers.split_product(product)[0] or None,
                labels.get("nvidia.com/cuda.driver-version.full"),
                _layout(labels),
                offered,
            )
    return found


def _layout(labels: Mapping[str, str]) -> str | None:
    parts = [labels.get(targets.MIG), labels.get(targets.PLUGIN, "").removeprefix(targets.OURS)]
    return ", ".join(filter(None, parts)) or None
