"""From the settings of pools to what their nodes are to have."""

import json
from typing import Any

from .._pools import layouts, sharing, targets
from ..data import trees, versions
from ..settings import operators, pools, stack
from . import _layers, single_chart

KEY = "gpuOperator"
# The first operator with a fallback NVIDIADriver, and a paced switch to it.
FIRST_WITH_OWNERS = (26, 7)
_CRITICAL = "system-node-critical"


def raw(args: operators.GpuOperator, path: str, default: Any) -> Any:
    return _layers.effective(args.values, path, default)


def has_driver(args: operators.GpuOperator) -> bool:
    """The chart writes the value out unquoted, and the operator takes a null for true."""
    return raw(args, "driver.enabled", args.driver.enabled) not in (False, "false")


def driver_name(name: str, driver: pools.PoolDriver) -> str:
    """`usePrecompiled` is immutable, so the other kind of driver is another object."""
    return driver.name or (f"{name}-precompiled" if driver.use_precompiled else name)


def _cluster_strategy(args: operators.GpuOperator) -> str:
    return str(raw(args, "mig.strategy", "single") or "none")


def layout_of(args: operators.GpuOperator, mig: pools.Mig) -> tuple[str, layouts.Layout | None]:
    """Return the layout's name, and its entries if they are known."""
    if not isinstance(mig.layout, str):
        return layouts.own(mig.layout)
    known = own_layouts(args) if raw(args, "migManager.config.name", "") else layouts.named()
    return mig.layout, known.get(mig.layout)


def own_layouts(args: operators.GpuOperator) -> dict[str, layouts.Layout]:
    return layouts.in_file(own_data(args, "migManager").get(layouts.FILE))


def own_data(args: operators.GpuOperator, operand: str) -> dict[str, str]:
    """That of a ConfigMap which the chart makes from the user's values."""
    data = raw(args, f"{operand}.config.create", False) and trees.get(args.values, f"{operand}.config.data")
    return {name: text for name, text in data.items() if isinstance(text, str)} if isinstance(data, dict) else {}


def _strategy(args: operators.GpuOperator, pool: pools.Pool) -> str:
    usual = _cluster_strategy(args)
    if pool.sharing and pool.sharing.mps:
        return "single" if usual == "mixed" else usual
    if not pool.mig or (pool.sharing and pool.sharing.config):
        return usual
    name, layout = layout_of(args, pool.mig)
    if pool.mig.strategy or name == layouts.OFF:
        return pool.mig.strategy or usual
    return "mixed" if usual == "mixed" or (layout and not layouts.is_uniform(layout)) else "single"


def plugin_entry(args: operators.GpuOperator, pool: pools.Pool) -> tuple[str, str] | None:
    """Return the pool's own entry in our ConfigMap for the device plugin, if it needs one."""
    strategy = _strategy(args, pool)
    is_shared = pool.sharing and not pool.sharing.config
    return sharing.entry(strategy, pool.sharing) if is_shared or strategy != _cluster_strategy(args) else None


def _pool(args: operators.GpuOperator, name: str, pool: pools.Pool) -> targets.Pool:
    labels, driver = {}, None
    if pool.mig:
        labels[targets.MIG] = layout_of(args, pool.mig)[0]
    if entry := plugin_entry(args, pool):
        labels[targets.PLUGIN] = entry[0]
    elif pool.sharing and pool.sharing.config:
        labels[targets.PLUGIN] = pool.sharing.config
    if own := pool.driver:
        inherited = raw(args, "driver.kernelModuleType", "auto") if own.inherit else "auto"
        module_type = own.kernel_module_type or str(inherited)
        driver = targets.Driver(name=driver_name(name, own), version=own.version, module_type=module_type)
    return targets.Pool(name=name, selector=pool.node_selector, driver=driver, labels=labels)


def describe(args: operators.GpuOperator, settings: stack.Stack) -> targets.Targets:
    given = args.pools or {}
    entries = dict(filter(None, (plugin_entry(args, pool) for pool in given.values())))
    plugin = _configs(args, "devicePlugin", own_data(args, "devicePlugin"))
    if entries:
        default, text = sharing.entry(_cluster_strategy(args))
        plugin = targets.Configs(name=targets.PLUGIN_MAP, default=default, entries=entries | {default: text})
    own = dict(layouts.own(p.mig.layout) for p in given.values() if p.mig and not isinstance(p.mig.layout, str))
    texts = {name: json.dumps(layout) for name, layout in (own or own_layouts(args)).items()}
    by_resources = any(pool.driver for pool in given.values()) or raw(args, "driver.nvidiaDriverCRD.enabled", False)
    has_owners = versions.line(args.version or "0.0") >= FIRST_WITH_OWNERS
    wants_default = raw(args, "driver.nvidiaDriverCRD.deployDefaultCR", True)
    return targets.Targets(
        release=next(iter(single_chart.release_ids(settings, KEY)), f"{args.namespace}/gpu-operator"),
        pools=[_pool(args, name, pool) for name, pool in given.items()],
        drivers="none" if not has_driver(args) else "resources" if by_resources else "policy",
        has_fallback=bool(wants_default and (has_owners or not any(pool.driver for pool in given.values()))),
        has_other_drivers="NVIDIADriver" in str(args.values.get("extraObjects")),
        assigns_owners=has_owners,
        hands_over=has_owners and (by_resources or not why_no_way_back(args.values, settings.platform)),
        upgrades_itself=bool(raw(args, "driver.upgradePolicy.autoUpgrade", True)),
        strategy="" if entries else str(raw(args, "mig.strategy", "single") or ""),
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
    name, default = (str(raw(args, f"{operand}.config.{key}", "") or "") for key in ("name", "default"))
    return targets.Configs(name=name, default=default, entries=entries)
