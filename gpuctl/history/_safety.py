"""Pacing, protection and holds. They say how carefully the cluster may change, so a rollback keeps today's."""

import copy
from typing import Any

from gpu_platform.data import idle, trees, versions
from gpu_platform.plans import gpu_operator
from gpu_platform.problems import errors
from gpu_platform.rollouts import _driver
from gpu_platform.settings import _by_component, _table, parsing

# Among raw values, a null is a setting of its own.
_UNSET: Any = object()
# Each setting, with the values that take its safeguard away.
_SETTINGS: dict[str, tuple[Any, ...]] = {
    "gpuOperator.values.driver.upgradePolicy": (_UNSET,),
    "nim.protect": (False,),
    "nim.parallel": (_UNSET,),
    "nvcf.protect": (False,),
    "nvcf.replaceOpenBaoPods": (True,),
    "nvcf.gpuStacks": (_UNSET,),
}
_HOLD = "nvcf.hold"


def _safeguards(config: trees.Tree) -> dict[str, tuple[Any, ...]]:
    """`_SETTINGS`, the pacing of each driver, and who keeps the CRDs of each chart."""
    pacing: dict[str, tuple[Any, ...]] = {}
    for key, backend in _driver.by_key().items():
        pacing[f"{key}.rollout"] = (_UNSET,)
        if backend.unpacing_key:
            pacing[f"{key}.{backend.unpacing_key}"] = (True,)
    crds = {f"{key}.upgradeCRD": (_UNSET, True) for key in (*_table.charts(), *_by_component.addons(config))}
    return pacing | crds | _SETTINGS


def without(config: trees.Tree) -> trees.Tree:
    """The config without its safety settings, which is the part that a rollback can restore."""
    for setting in (*_safeguards(config), _HOLD):
        config = _with(config, setting, _UNSET)
    return config


def kept(wanted: trees.Tree, current: trees.Tree, in_force: trees.Tree, only: str | None) -> trees.Tree:
    """`wanted` with today's safety settings. Raise RefusedError if it cannot have them."""
    for setting, lax in _safeguards(wanted).items():
        if (not only or trees._is_within(setting, only)) and _installs(wanted, setting):
            sources = [config for config in (current, in_force) if _installs(config, setting)]
            # Taking a safeguard away counts once it is deployed: it may be the very edit that failed.
            values = [_read(config, setting) for config in sources]
            if values:
                wanted = _with(wanted, setting, values[-1] if values[0] in lax else values[0])
            elif _read(wanted, setting) in lax:
                wanted = _with(wanted, setting, _UNSET)
    if only in (None, "nvcf"):
        wanted = _held(wanted, trees.get(current, _HOLD) or trees.get(in_force, _HOLD))
    return _paceable(wanted, current, in_force) if only in (None, "gpuOperator") else wanted


def _held(wanted: trees.Tree, hold: Any) -> trees.Tree:
    """Keep the hold on NVCF's data, which lasts until the services are at its version again."""
    if not hold or not _installs(wanted, _HOLD):
        return wanted
    version = trees.get(wanted, "nvcf.version")
    caught_up = version and versions.same(str(version), str(trees.get(hold, "version")))
    return wanted if caught_up and not trees.get(wanted, "nvcf.step") else _with(wanted, _HOLD, hold)


def _paceable(wanted: trees.Tree, *today: trees.Tree) -> trees.Tree:
    """Complete `wanted` for a rollout, which needs an exact driver version and a driver that it can hold back."""
    if not _installs(wanted, "gpuOperator") or trees.get(wanted, "gpuOperator.rollout") is None:
        return wanted
    if not driver(wanted) and (version := next(filter(None, map(driver, today)), None)):
        wanted = _with(wanted, "gpuOperator.driver.version", version)
    if trees.get(wanted, "gpuOperator.pools") is None and any(map(_has_only_pools_to_pace, today)):
        wanted = _with(wanted, "gpuOperator.pools", {})
    settings = parsing.parse({key: wanted[key] for key in ("gpuOperator", "consent") if key in wanted})
    assert settings.gpu_operator
    try:
        gpu_operator.plan(settings.gpu_operator, settings)
    except errors.RefusedError as refusal:
        (cause, *_) = refusal.findings
        raise errors.invalid(
            "gpuOperator.rollout",
            found=f"it is kept by a rollback, and the earlier settings cannot be paced ({cause.key}: {cause.found})",
            next_step="Choose another update with --to. Or, to let all nodes change at once, remove "
            "gpuOperator.rollout, run `pulumi up`, and then name the update with --to.",
        ) from None
    return wanted


def _has_only_pools_to_pace(config: trees.Tree) -> bool:
    """With the hosts' own drivers, a rollout needs the key `pools`, even to undo the last pool."""
    enabled = trees.get(config, "gpuOperator.values.driver.enabled", trees.get(config, "gpuOperator.driver.enabled"))
    return enabled is False and trees.get(config, "gpuOperator.pools") is not None


def driver(config: trees.Tree) -> Any:
    return trees.get(config, "gpuOperator.values.driver.version") or trees.get(config, "gpuOperator.driver.version")


def _installs(config: trees.Tree, setting: str) -> bool:
    settings = trees.get(config, _table.component_of(setting))
    return isinstance(settings, dict) and not settings.get("external")


def _read(config: trees.Tree, setting: str) -> Any:
    *parents, name = setting.split(".")
    parent = trees.get(config, parents)
    value = parent.get(name, _UNSET) if isinstance(parent, dict) else _UNSET
    return _UNSET if value is None and "values" not in parents else value


def _with(config: trees.Tree, setting: str, value: Any) -> trees.Tree:
    if (was := _read(config, setting)) == value:
        return config
    path = tuple(setting.split("."))
    if was is not _UNSET:
        config = idle.without(config, [path])
        # What held nothing else goes too, short of the component itself.
        depth = len(_table.component_of(setting).split("."))
        while len(path) > depth + 1 and trees.get(config, path := path[:-1]) == {}:
            config = idle.without(config, [path])
    if value is _UNSET:
        return config
    parent, _, name = setting.rpartition(".")
    return trees.merge(config, trees.nest({parent: {name: copy.deepcopy(value)}}))
