"""Nodes as NVIDIA's labels describe them."""

from collections.abc import Mapping

from .._pools import offers
from ..cluster import observed
from ..data import trees
from ..images import _drivers

_PRESENT, _DEPLOY = "nvidia.com/gpu.present", "nvidia.com/gpu.deploy."


def name(node: trees.Tree) -> str:
    return str(node["metadata"]["name"])


def labels(node: trees.Tree) -> Mapping[str, str]:
    found: Mapping[str, str] = node["metadata"].get("labels") or {}
    return found


def amounts(node: trees.Tree, part: str) -> dict[str, int]:
    """Return the node's NVIDIA resources. `part` is `capacity` or `allocatable`."""
    return offers.of_node(node.get("status", {}).get(part) or {})


def has_gpus(node: trees.Tree) -> bool:
    """Return whether the node has NVIDIA GPUs. Until the operator has labelled it, the cloud's labels decide."""
    if present := labels(node).get(_PRESENT):
        return present == "true"
    return _drivers.has_gpus(observed.Node(labels=labels(node), offers_gpus=bool(amounts(node, "capacity"))))


def why_declined(node: trees.Tree) -> str | None:
    """Return why a node has opted out of the operator's driver, or None if it has not."""
    found = labels(node)
    if found.get(f"{_DEPLOY}driver") == "pre-installed":
        return "its host has a driver"
    off = (switch for switch in (f"{_DEPLOY}driver", f"{_DEPLOY}operands") if found.get(switch) == "false")
    return next((f"it has the label {switch}=false" for switch in off), None)


def why_no_driver(node: trees.Tree) -> str | None:
    """Return why the operator puts no driver pod on a node with GPUs, or None if it does put one there."""
    is_found = labels(node).get(_PRESENT) == "true"
    return why_declined(node) or (None if is_found else "the GPU Operator has not found its GPUs")
