"""The GPUs of simulated nodes. What a real GPU keeps in itself, a node keeps in annotations."""

import dataclasses
import json

from gpu_platform.data import trees

MODEL, _INSTANCES = "sandbox.invalid/gpu-model", "sandbox.invalid/mig-instances"
COUNT = 8
# For each GPU, how many instances it has of each profile. None where MIG is off.
Instances = list[dict[str, int] | None]


@dataclasses.dataclass(frozen=True)
class Model:
    product: str
    family: str
    pci_id: str
    # The most instances of each profile.
    profiles: dict[str, int]


def _seven_slices(gigabytes: int) -> dict[str, int]:
    eighths = {(1, 1): 7, (1, 2): 4, (2, 2): 3, (3, 4): 2, (4, 4): 1, (7, 8): 1}
    return {f"{slices}g.{gigabytes * share // 8}gb": most for (slices, share), most in eighths.items()}


MODELS = {
    "H100": Model("NVIDIA-H100-80GB-HBM3", "hopper", "0x233010DE", _seven_slices(80)),
    "A100": Model("NVIDIA-A100-SXM4-40GB", "ampere", "0x20B010DE", _seven_slices(40)),
    "L40S": Model("NVIDIA-L40S", "ada-lovelace", "0x26B910DE", {}),
}


def model(node: trees.Tree) -> Model:
    return MODELS[trees.get(node, ["metadata", "annotations", MODEL], "H100")]


def instances(node: trees.Tree) -> Instances:
    found: Instances = json.loads(trees.get(node, ["metadata", "annotations", _INSTANCES], "[]"))
    return found or [None] * COUNT


def stored(wanted: Instances) -> dict[str, str]:
    """Return the annotations that record these MIG instances on a node."""
    return {_INSTANCES: json.dumps(wanted)}
