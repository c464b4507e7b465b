"""The table of components. Whatever is done for each component goes by it."""

import dataclasses
import importlib
import re
from typing import Any

from .. import catalog
from ..catalog import _charts

# The config key that holds the add-ons, each of which is a row of its own.
ADDONS = "addons"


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
    # The entry of its one chart, where the catalog's charts.yaml has none for the key.
    chart: str | None = None
    # From a run of `verify`, to its checks by name. Every release is checked in any case.
    checks: str | None = None
    # A subclass of `rollouts._driver.Driver`, which brings its driver to nodes.
    backend: str | None = None
    # Its releases come from a bundle, so its planner also takes the project's folder.
    has_bundle: bool = False


# A component comes after those that it is wired to.
ROWS = (
    Row(
        key="certManager",
        name="cert-manager",
        kind="CertManager",
        planner="plans.cert_manager:plan",
        checks="operations._own_checks:cert_manager",
    ),
    Row(
        key="gpuOperator",
        name="gpu-operator",
        kind="GpuOperator",
        planner="plans.gpu_operator:plan",
        checks="operations._own_checks:gpu_operator",
        backend="rollouts._pooled:Pooled",
    ),
    Row(
        key="nimOperator",
        name="nim-operator",
        kind="NimOperator",
        planner="plans.nim_operator:plan",
        checks="operations._own_checks:nim_operator",
    ),
    Row(key="nim", name="nim", kind="NimWorkloads", planner="plans.nim:plan", checks="operations._own_checks:nim"),
    Row(key="ascend", name="ascend", kind="NodeDriver", backend="rollouts.ascend:Ascend"),
    Row(key="cgpu", name="cgpu", kind="NodeDriver", backend="rollouts.cgpu:Cgpu"),
    Row(key="gateway", name="gateway", kind="Gateway", planner="plans.gateway:plan"),
    Row(
        key="nvcf",
        name="nvcf",
        kind="NvcfServices",
        planner="plans.control_plane:plan",
        checks="operations._own_checks:nvcf",
        has_bundle=True,
    ),
    Row(
        key="nvca",
        name="nvca",
        kind="NvcaComputePlane",
        planner="plans.compute_plane:plan",
        checks="operations._own_checks:nvca",
        has_bundle=True,
    ),
    Row(key="manifests", name="manifests", kind="Manifests", planner="plans._manifests:plan"),
)


def addon(name: str) -> Row:
    """Return the row of an add-on. Its planner also takes the add-on's name."""
    return Row(key=f"{ADDONS}.{name}", name=name, kind="Addon", planner="plans._addon:plan")


def is_addon(key: str) -> bool:
    return key.startswith(f"{ADDONS}.")


def top_keys() -> list[str]:
    """Return the top-level config keys that hold components."""
    return [*(row.key for row in ROWS), ADDONS]


def component_of(setting: str) -> str:
    """Return the key of the row that a spelt setting belongs to."""
    return ".".join(re.split(r"[.\[]", setting)[: 2 if is_addon(setting) else 1])


def charts() -> dict[str, _charts.Chart]:
    """Return the catalog's entry of each built-in component that is one chart, by the component's key."""
    listed = catalog.charts()
    return {
        row.key: load(row.chart) if row.chart else listed[row.key] for row in ROWS if row.chart or row.key in listed
    }


def planes() -> list[str]:
    return [row.key for row in ROWS if row.has_bundle]


def load(reference: str) -> Any:
    module, _, name = reference.partition(":")
    return getattr(importlib.import_module(f"gpu_platform.{module}"), name)
