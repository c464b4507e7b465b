"""From the settings of pools to what their nodes are to have."""

import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any

from .._pools import layouts, sharing, targets
from ..data import trees, versions
from ..problems import errors
from ..problems.findings import Finding
from ..settings import operators, pools, stack
from . import _layers, single_chart

KEY = "gpuOperator"
# The first charts with `extraObjects`, and the first operator with a fallback NVIDIADriver and a paced switch to it.
_FIRST_WITH_DRIVERS, FIRST_WITH_OWNERS = (26, 3), (26, 7)
_CRITICAL = "system-node-critical"


def _raw(args: operators.GpuOperator, path: str, default: Any) -> Any:
    return _layers.effective(args.values, path, default)


def has_driver(args: operators.GpuOperator) -> bool:
    """The chart writes the value out unquoted, and the operator takes a null for true."""
    return _raw(args, "driver.enabled", args.driver.enabled) not in (False, "false")


def driver_name(name: str, driver: pools.PoolDriver) -> str:
    """`usePrecompiled` is immutable, so the other kind of driver is another object."""
    return driver.name or name + "-precompiled" * driver.use_precompiled


def _cluster_strategy(args: operators.GpuOperator) -> str:
    return str(_raw(args, "mig.strategy", "single") or "none")


def _layout(args: operators.GpuOperator, mig: pools.Mig) -> tuple[str, layouts.Layout | None]:
    """Its name, and its entries if they are known."""
    if not isinstance(mig.layout, str):
        return layouts.own(mig.layout)
    known = _own_layouts(args) if _raw(args, "migManager.config.name", "") else layouts.named()
    return mig.layout, known.get(mig.layout)


def _own_layouts(args: operators.GpuOperator) -> dict[str, layouts.Layout]:
    return layouts.in_file(_own_data(args, "migManager").get(layouts.FILE))


def _own_data(args: operators.GpuOperator, operand: str) -> dict[str, str]:
    """That of a ConfigMap which the chart makes from the user's values."""
    data = _raw(args, f"{operand}.config.create", False) and trees.get(args.values, f"{operand}.config.data")
    return {name: text for name, text in data.items() if isinstance(text, str)} if isinstance(data, dict) else {}


def _strategy(args: operators.GpuOperator, pool: pools.Pool) -> str:
    usual = _cluster_strategy(args)
    if pool.sharing and pool.sharing.mps:
        return "single" if usual == "mixed" else usual
    if not pool.mig or (pool.sharing and pool.sharing.config):
        return usual
    name, layout = _layout(args, pool.mig)
    if pool.mig.strategy or name == layouts.OFF:
        return pool.mig.strategy or usual
    return "mixed" if usual == "mixed" or (layout and not layouts.is_uniform(layout)) else "single"


def _entry(args: operators.GpuOperator, pool: pools.Pool) -> tuple[str, str] | None:
    """The pool's own entry in our ConfigMap for the device plugin, if it needs one."""
    strategy = _strategy(args, pool)
    is_shared = pool.sharing and not pool.sharing.config
    return sharing.entry(strategy, pool.sharing) if is_shared or strategy != _cluster_strategy(args) else None


def _pool(args: operators.GpuOperator, name: str, pool: pools.Pool) -> targets.Pool:
    labels, driver = {}, None
    if pool.mig:
        labels[targets.MIG] = _layout(args, pool.mig)[0]
    if entry := _entry(args, pool):
        labels[targets.PLUGIN] = entry[0]
    elif pool.sharing and pool.sharing.config:
        labels[targets.PLUGIN] = pool.sharing.config
    if own := pool.driver:
        inherited = _raw(args, "driver.kernelModuleType", "auto") if own.inherit else "auto"
        module_type = own.kernel_module_type or str(inherited)
        driver = targets.Driver(name=driver_name(name, own), version=own.version, module_type=module_type)
    return targets.Pool(name=name, selector=pool.node_selector, driver=driver, labels=labels)


def describe(args: operators.GpuOperator, settings: stack.Stack) -> targets.Targets:
    """Raise RefusedError if the pools cannot be had as they are written."""
    given = args.pools or {}
    if objections := list(_objections(args, given)):
        raise errors.RefusedError(objections)
    entries = dict(filter(None, (_entry(args, pool) for pool in given.values())))
    plugin = _configs(args, "devicePlugin", _own_data(args, "devicePlugin"))
    if entries:
        default, text = sharing.entry(_cluster_strategy(args))
        plugin = targets.Configs(name=targets.PLUGIN_MAP, default=default, entries=entries | {default: text})
    own = dict(layouts.own(p.mig.layout) for p in given.values() if p.mig and not isinstance(p.mig.layout, str))
    texts = {name: json.dumps(layout) for name, layout in (own or _own_layouts(args)).items()}
    by_resources = any(pool.driver for pool in given.values()) or _raw(args, "driver.nvidiaDriverCRD.enabled", False)
    has_owners = versions.line(args.version or "0.0") >= FIRST_WITH_OWNERS
    wants_default = _raw(args, "driver.nvidiaDriverCRD.deployDefaultCR", True)
    return targets.Targets(
        release=next(iter(single_chart.release_ids(settings, KEY)), f"{args.namespace}/gpu-operator"),
        pools=[_pool(args, name, pool) for name, pool in given.items()],
        drivers="none" if not has_driver(args) else "resources" if by_resources else "policy",
        has_fallback=bool(wants_default and (has_owners or not any(pool.driver for pool in given.values()))),
        assigns_owners=has_owners,
        hands_over=has_owners and (by_resources or not why_no_way_back(args.values, settings.platform)),
        upgrades_itself=bool(_raw(args, "driver.upgradePolicy.autoUpgrade", True)),
        strategy="" if entries else str(_raw(args, "mig.strategy", "single") or ""),
        plugin=plugin,
        mig=targets.Configs(name=targets.MIG_MAP, entries=texts) if own else _configs(args, "migManager", texts),
        evicts_empty_dirs=settings.consent.delete_empty_dir,
    )


def why_no_way_back(values: trees.Tree, platform: str) -> str | None:
    """Why the ClusterPolicy's DaemonSet could not take over the pod of an NVIDIADriver."""
    if trees.get(values, "driver.usePrecompiled") is True or platform == "openshift":
        return "the ClusterPolicy's precompiled or OpenShift driver cannot take over running pods"
    return None


def why_preempted(values: trees.Tree) -> str | None:
    if trees.get(values, "daemonsets.priorityClassName", _CRITICAL) != _CRITICAL:
        return f"an NVIDIADriver's pods are {_CRITICAL}, and would preempt those of daemonsets.priorityClassName"
    return None


def _configs(args: operators.GpuOperator, operand: str, entries: dict[str, str]) -> targets.Configs:
    name, default = (str(_raw(args, f"{operand}.config.{key}", "") or "") for key in ("name", "default"))
    return targets.Configs(name=name, default=default, entries=entries)


def _refusal(key: str, found: str, allowed: str, next_step: str) -> Finding:
    return Finding(id="config", key=f"{KEY}.{key}", found=found, allowed=allowed, next_step=next_step)


def _objections(args: operators.GpuOperator, given: Mapping[str, pools.Pool]) -> Iterator[Finding]:
    for (first, one), (second, other) in itertools.combinations(given.items(), 2):
        fewer, more = sorted((one.node_selector, other.node_selector), key=len)
        if fewer.items() <= more.items():
            yield Finding(
                id="pool-overlap",
                key=f"{KEY}.pools.{second}.nodeSelector",
                found=f"overlaps that of the pool {first}: a node with {_spelt(more)} is in both",
                allowed="each node in at most one pool",
                next_step="give the two pools different values of one label",
            )
    taken = {"default": "the chart's own NVIDIADriver"}
    for name, pool in given.items():
        if pool.driver:
            yield from _of_driver(args, name, pool.driver)
            if (holder := taken.setdefault(own := driver_name(name, pool.driver), name)) != name:
                found = f"its NVIDIADriver would be named {own}, as that of {holder} is"
                yield _refusal(f"pools.{name}.driver", found, "a name of its own", "set driver.name")
        if pool.mig or pool.sharing:
            yield from _of_partition(args, name, pool)


def _spelt(labels: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in labels.items())


def _twice(path: str, setting: str, next_step: str = "remove one of the two") -> Finding:
    found = f"is set, and so is {KEY}.{setting}, which sets the same"
    return _refusal(f"values.{path}", found, "each thing in one place", next_step)


def _of_driver(args: operators.GpuOperator, name: str, driver: pools.PoolDriver) -> Iterator[Finding]:
    key = f"pools.{name}.driver"
    if not has_driver(args):
        found = "is set, and the operator's driver is off"
        yield _refusal(key, found, "a pool's driver where the operator installs drivers", "remove one of the two")
    if args.version and versions.line(args.version) < _FIRST_WITH_DRIVERS:
        found = f"is set, and the chart {args.version} cannot make a pool's NVIDIADriver"
        yield _refusal(key, found, "the GPU Operator from v26.3.0", "upgrade it first; v26.7.0 paces the switch")
    if _raw(args, "driver.nvidiaDriverCRD.enabled", True) is not True:
        yield _twice("driver.nvidiaDriverCRD.enabled", key, "remove it from values")
    if trees.get(args.values, "driver.nvidiaDriverCRD.nodeSelector"):
        yield _twice("driver.nvidiaDriverCRD.nodeSelector", key, "make a pool of it")

    def has(part: str) -> bool:
        inherited = driver.inherit and _raw(args, f"{part}.enabled", False)
        return bool(trees.get(driver.spec, [part, "enabled"]) if part in driver.spec else inherited)

    for part in filter(has, ("gds", "gdrcopy")) if driver.use_precompiled else ():
        found = f"is true, and NVIDIA does not support {part} with a precompiled driver"
        advice = f"remove it, or set {KEY}.{key}.spec.{part}.enabled to false"
        yield _refusal(f"{key}.usePrecompiled", found, f"a precompiled driver, or {part}", advice)
    if driver.kernel_module_type == "proprietary" and has("gds"):
        found = "is proprietary, and GPUDirect Storage needs the open kernel modules"
        yield _refusal(f"{key}.kernelModuleType", found, "open or auto, beside gds", "change it")


def _of_partition(args: operators.GpuOperator, name: str, pool: pools.Pool) -> Iterator[Finding]:
    key = f"pools.{name}.{'sharing' if pool.sharing else 'mig'}"
    needed = {"devicePlugin.enabled": True, "gpuCluster.deployCR": False, "sandboxWorkloads.enabled": False}
    for path, value in (needed | ({"migManager.enabled": True} if pool.mig else {})).items():
        if bool(_raw(args, path, value)) != value:
            found = f"is {str(not value).lower()}, so nothing would carry out {KEY}.{key}"
            yield _refusal(f"values.{path}", found, str(value).lower(), "remove one of the two")
    own_plugin = _raw(args, "devicePlugin.config.name", "")
    given = [each for each in ("name", "default", "data") if trees.get(args.values, f"devicePlugin.config.{each}")]
    if _entry(args, pool) and given:
        advice = f"remove it; or keep it, and name its entry in {KEY}.pools.{name}.sharing.config"
        yield _twice("devicePlugin.config", key, advice)
    if pool.sharing and pool.sharing.config:
        data = _own_data(args, "devicePlugin")
        if not own_plugin or (data and pool.sharing.config not in data):
            found = f"found {pool.sharing.config!r}, which {KEY}.values.devicePlugin.config lacks"
            yield _refusal(
                f"{key}.config", found, ", ".join(data) or "an entry of it", "correct it, or set timeSlicing"
            )
        if pool.mig and pool.mig.strategy:
            yield _twice("devicePlugin.config", f"pools.{name}.mig.strategy")
    if pool.mig:
        yield from _of_mig(args, f"pools.{name}.mig", pool.mig)


def _of_mig(args: operators.GpuOperator, key: str, mig: pools.Mig) -> Iterator[Finding]:
    (name, layout), own_file = _layout(args, mig), _raw(args, "migManager.config.name", "")
    if mig.strategy and trees.get(args.values, "mig.strategy"):
        yield _twice("mig.strategy", f"{key}.strategy")
    if own_file and not isinstance(mig.layout, str):
        yield _twice("migManager.config", f"{key}.layout", "remove it; or put the layout there, and give its name here")
    known = _own_layouts(args) if own_file else layouts.named()
    if not layout and known and (own_file or not layouts.could_be_nvidias(name)):
        allowed = ", ".join(known) if own_file else "all-disabled, all-balanced, all-PROFILE, or a layout of your own"
        advice = errors.suggestion(name, known) or "correct it"
        yield _refusal(key, f"found {name!r}, which is no layout's name", allowed, advice)
    if layout and not any(entry.get("mig-devices") or not entry.get("mig-enabled") for entry in layout):
        found = f"found {name}, which makes no device, so its nodes would offer nothing"
        yield _refusal(key, found, "a layout with profiles, or all-disabled", "choose another")
    if layout and mig.strategy == "single" and not layouts.is_uniform(layout):
        found = "is single, which needs all of a node's GPUs to have one profile, and the layout has several"
        yield _refusal(f"{key}.strategy", found, "mixed, for this layout", "set it to mixed, or remove it")
