"""The table of components. Whatever is done for each component goes by it."""

import dataclasses
import importlib
from typing import Any


@dataclasses.dataclass(frozen=True, kw_only=True)
class Row:
    key: str
    # The resource's name, and the end of its type token. Neither may change once it is released.
    name: str
    kind: str
    # These are `module:name` within gpu_platform, since what they name is in the layers above.
    # The model of its settings, where `Stack` has no field for the key. Its docstring goes into the reference.
    model: str | None = None
    # From its settings and the stack's, to a Part.
    planner: str | None = None
    backend: str | None = None
    # Its releases come from a bundle, so its planner also takes the project's folder.
    has_bundle: bool = False


# A component comes after those that it is wired to.
ROWS = (
    Row(key="certManager", name="cert-manager", kind="CertManager", planner="plans.cert_manager:plan"),
    Row(
        key="gpuOperator",
        name="gpu-operator",
        kind="GpuOperator",
        planner="plans.gpu_operator:plan",
        backend="rollouts.nvidia:Nvidia",
    ),
    Row(key="nimOperator", name="nim-operator", kind="NimOperator", planner="plans.nim_operator:plan"),
    Row(key="nim", name="nim", kind="NimWorkloads", planner="plans.nim:plan"),
    Row(key="ascend", name="ascend", kind="NodeDriver", backend="rollouts.ascend:Ascend"),
    Row(key="cgpu", name="cgpu", kind="NodeDriver", backend="rollouts.cgpu:Cgpu"),
    Row(key="gateway", name="gateway", kind="Gateway", planner="plans.gateway:plan"),
    Row(key="nvcf", name="nvcf", kind="NvcfServices", planner="plans.control_plane:plan", has_bundle=True),
    Row(key="nvca", name="nvca", kind="NvcaComputePlane", planner="plans.compute_plane:plan", has_bundle=True),
    Row(key="manifests", name="manifests", kind="Manifests", planner="plans._manifests:plan"),
)


def top_keys() -> list[str]:
    return [row.key for row in ROWS]


def load(reference: str) -> Any:
    module, _, name = reference.partition(":")
    return getattr(importlib.import_module(f"gpu_platform.{module}"), name)
