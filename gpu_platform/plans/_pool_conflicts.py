"""Pools that contradict each other, the chart's values, or what NVIDIA supports. No cluster is needed to tell."""

import itertools
from collections.abc import Iterator, Mapping

from .._pools import layouts
from ..data import trees, versions
from ..problems import errors
from ..problems.findings import Finding
from ..settings import operators, pools
from . import _pools
from ._pools import KEY

# The first chart with `extraObjects`.
_FIRST_WITH_DRIVERS = (26, 3)


def _refusal(key: str, found: str, next_step: str, allowed: str = "") -> Finding:
    return Finding(id="config", key=f"{KEY}.{key}", found=found, allowed=allowed, next_step=next_step)


def find(args: operators.GpuOperator) -> Iterator[Finding]:
    given = args.pools or {}
    for (first, one), (second, other) in itertools.combinations(given.items(), 2):
        fewer, more = sorted((one.node_selector, other.node_selector), key=len)
        if fewer.items() <= more.items():
            yield Finding(
                id="pool-overlap",
                key=f"{KEY}.pools.{second}.nodeSelector",
                found=f"this selector overlaps that of the pool {first}: a node with {_spelt(more)} is in both",
                next_step="Give the two pools different values of one label.",
            )
    taken = {"default": "the chart's own NVIDIADriver"}
    for name, pool in given.items():
        if pool.driver:
            yield from _of_driver(args, name, pool.driver)
            if (holder := taken.setdefault(own := _pools.driver_name(name, pool.driver), name)) != name:
                found = f"its NVIDIADriver would be named {own}, as that of {holder} is"
                yield _refusal(f"pools.{name}.driver", found, "Set driver.name to a name of its own.")
        if pool.mig or pool.sharing:
            yield from _of_partition(args, name, pool)


def _spelt(labels: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in labels.items())


def _twice(path: str, setting: str, next_step: str = "Remove one of the two.") -> Finding:
    found = f"this value is set, and so is {KEY}.{setting}, which sets the same"
    return _refusal(f"values.{path}", found, next_step)


def _of_driver(args: operators.GpuOperator, name: str, driver: pools.PoolDriver) -> Iterator[Finding]:
    key = f"pools.{name}.driver"
    if not _pools.has_driver(args):
        found = "the pool has a driver, but the operator's driver is off"
        yield _refusal(key, found, "Remove the pool's driver, or switch the operator's driver on.")
    if args.version and versions.line(args.version) < _FIRST_WITH_DRIVERS:
        found = f"the pool has a driver, but the chart {args.version} cannot make a pool's NVIDIADriver"
        yield _refusal(
            key, found, "Upgrade the GPU Operator first. Pools have drivers from v26.3.0, and v26.7.0 paces the switch."
        )
    if _pools.raw(args, "driver.nvidiaDriverCRD.enabled", True) is not True:
        yield _twice("driver.nvidiaDriverCRD.enabled", key, "Remove it from `values`.")
    if trees.get(args.values, "driver.nvidiaDriverCRD.nodeSelector"):
        yield _twice("driver.nvidiaDriverCRD.nodeSelector", key, "Move the selector from `values` into a pool.")

    def has(part: str) -> bool:
        inherited = driver.inherit and _pools.raw(args, f"{part}.enabled", False)
        return bool(trees.get(driver.spec, [part, "enabled"]) if part in driver.spec else inherited)

    if driver.use_precompiled:
        for part in filter(has, ("gds", "gdrcopy")):
            found = f"NVIDIA does not support {part} with a precompiled driver"
            advice = f"Remove this key, or set {KEY}.{key}.spec.{part}.enabled to false."
            yield _refusal(f"{key}.usePrecompiled", found, advice)
    if driver.kernel_module_type == "proprietary" and has("gds"):
        found = "the value is proprietary, but GPUDirect Storage needs the open kernel modules"
        yield _refusal(f"{key}.kernelModuleType", found, "Set it to open or auto, or switch gds off.")


def _of_partition(args: operators.GpuOperator, name: str, pool: pools.Pool) -> Iterator[Finding]:
    key = f"pools.{name}.{'sharing' if pool.sharing else 'mig'}"
    needed = {"devicePlugin.enabled": True, "gpuCluster.deployCR": False, "sandboxWorkloads.enabled": False}
    for path, value in (needed | ({"migManager.enabled": True} if pool.mig else {})).items():
        if bool(_pools.raw(args, path, value)) != value:
            found = f"the value is {str(not value).lower()}, so nothing would carry out {KEY}.{key}"
            yield _refusal(f"values.{path}", found, "Remove one of the two.", str(value).lower())
    own_plugin = _pools.raw(args, "devicePlugin.config.name", "")
    given = [each for each in ("name", "default", "data") if trees.get(args.values, f"devicePlugin.config.{each}")]
    if _pools.plugin_entry(args, pool) and given:
        advice = f"Remove it, or keep it and name its entry in {KEY}.pools.{name}.sharing.config."
        yield _twice("devicePlugin.config", key, advice)
    if pool.sharing and pool.sharing.config:
        data = _pools.own_data(args, "devicePlugin")
        if not own_plugin or (data and pool.sharing.config not in data):
            found = f"the value is {pool.sharing.config!r}, which {KEY}.values.devicePlugin.config lacks"
            yield _refusal(f"{key}.config", found, "Correct the name, or set timeSlicing.", ", ".join(data))
        if pool.mig and pool.mig.strategy:
            yield _twice("devicePlugin.config", f"pools.{name}.mig.strategy")
    if pool.mig:
        yield from _of_mig(args, f"pools.{name}.mig", pool.mig)


def _of_mig(args: operators.GpuOperator, key: str, mig: pools.Mig) -> Iterator[Finding]:
    (name, layout), own_file = _pools.layout_of(args, mig), _pools.raw(args, "migManager.config.name", "")
    if mig.strategy and trees.get(args.values, "mig.strategy"):
        yield _twice("mig.strategy", f"{key}.strategy")
    if own_file and not isinstance(mig.layout, str):
        yield _twice(
            "migManager.config", f"{key}.layout", "Remove it, or put the layout there and name it in the pool."
        )
    known = _pools.own_layouts(args) if own_file else layouts.named()
    if not layout and known and (own_file or not layouts.could_be_nvidias(name)):
        allowed = ", ".join(known) if own_file else "all-disabled, all-balanced, all-PROFILE, or a layout of your own"
        advice = errors.suggestion(name, known) or "Correct the name."
        yield _refusal(key, f"there is no layout named {name!r}", advice, allowed)
    if layout and not any(entry.get("mig-devices") or not entry.get("mig-enabled") for entry in layout):
        found = f"the layout {name} makes no device, so its nodes would offer nothing"
        yield _refusal(key, found, "Choose a layout with profiles, or all-disabled.")
    if layout and mig.strategy == "single" and not layouts.is_uniform(layout):
        found = "the strategy single needs one profile on all of a node's GPUs, but the layout has several"
        yield _refusal(f"{key}.strategy", found, "Remove the strategy, or set it to mixed.")
