"""The updates by which a stack gets to an earlier config, where no vendor supports doing that in one."""

import dataclasses
from collections.abc import Mapping, Sequence

from gpu_platform.data import trees, versions
from gpu_platform.settings import _table

from .. import upgrades
from . import updates

# A plane's settings that belong to one version.
_OF_A_VERSION = ("bundle", "bundleSha256", "environment", "releases")


@dataclasses.dataclass(frozen=True)
class Stop:
    # The versions that this update gives to the components on the way.
    label: str
    config: trees.Tree


def paths(wanted: trees.Tree, running: Mapping[str, str]) -> dict[str, list[str]]:
    """For each component that is several steps away, every version to deploy."""
    found = {}
    for key, start in running.items():
        goal = trees.get(wanted, [key, "version"])
        if not goal or trees.get(wanted, [key, "external"]) or not _can_walk(wanted, key, start, goal):
            continue
        chart = _table.charts().get(key)
        spelt = (chart.prefix if chart else "") + goal.removeprefix("v")
        is_waived = f"upgrade-path:{key}:{start}..{spelt}" in (wanted.get("allow") or ())
        if not is_waived and len(path := upgrades.path(key, start, goal)) > 1:
            found[key] = path
    return found


def _can_walk(wanted: trees.Tree, key: str, start: str, goal: str) -> bool:
    """The control plane goes forward by runbooks, and back only on held data. Guards explain both."""
    return key != "nvcf" or (bool(trees.get(wanted, "nvcf.hold")) and versions.parse(goal) < versions.parse(start))


def stops(wanted: trees.Tree, routes: Mapping[str, Sequence[str]], history: Sequence[updates.Update]) -> list[Stop]:
    """All components move together, and the last stop is `wanted`.

    Every other setting goes back in the first update: those of today may be why the user is leaving, and an older
    chart may not read them.
    """
    made = []
    for index in range(max(map(len, routes.values()), default=0)):
        ahead = {key: _at(wanted, key, path[index], history) for key, path in routes.items() if index < len(path) - 1}
        label = ", ".join(f"{key} {path[index]}" for key, path in routes.items() if index < len(path))
        made.append(Stop(label, wanted | ahead))
    return made


def last_stop(wanted: trees.Tree, running: Mapping[str, str]) -> Stop:
    """The only stop of a walk that is resumed one step from its end, or at its end."""
    goals = {key: trees.get(wanted, [key, "version"], start) for key, start in running.items()}
    label = ", ".join(f"{key} {goal}" for key, goal in goals.items() if not versions.same(goal, running[key]))
    return Stop(label or "the last step", wanted)


def _at(wanted: trees.Tree, key: str, version: str, history: Sequence[updates.Update]) -> trees.Tree:
    settings: trees.Tree = wanted[key] | {"version": version}
    if key in _table.charts():
        return settings
    for update in reversed(history):
        then = update.config.get(key)
        if update.good and trees.get(then, "version") == version and then and not then.get("step"):
            others = {name: value for name, value in settings.items() if name not in _OF_A_VERSION}
            return others | {name: then[name] for name in _OF_A_VERSION if name in then}
    return {name: value for name, value in settings.items() if name != "bundleSha256"}
