"""Which updates were rollbacks, and which versions a stack has gone back from."""

import dataclasses
import re
from collections.abc import Sequence

from gpu_platform.data import _version_order, trees
from gpu_platform.settings import _by_component, _table

from . import updates

# The messages of `gpuctl rollback`, and of `gpuctl upgrade --rollback-on-failure`.
MESSAGE = re.compile(r"Roll (?:back to update (\d+)|.+ back$)")
# Within a component, where a version may be set. A star stands for any one key.
_VERSION_PATHS = ("version", "driver.version", "values.driver.version", "pools.*.driver.version", "releases.*.version")


@dataclasses.dataclass(frozen=True)
class Rollback:
    update: updates.Update
    # The number of the update that it returned to, if that is known.
    to: int | None
    # Each version that it went back from, with the key of its setting.
    left: frozenset[tuple[str, str]]


def find(history: Sequence[updates.Update]) -> dict[int, Rollback]:
    """By number: those of gpuctl, and each other update that lowers a version to one that the stack ran before."""
    found = {}
    # By setting and version, the last good update that had it.
    ran: dict[tuple[str, str], int] = {}
    # The versions of the last good update, and of every attempt since.
    present: set[tuple[str, str]] = set()
    for update in history:
        if update.kind == "destroy" and update.result == "succeeded" and not update.partial:
            present = set()
        if update.kind != "update":
            continue
        own = versions_of(update.config)
        left = frozenset(present - own.items())
        familiar = {key for key, version in own.items() if (key, version) in ran}
        lowered = {(key, was) for key, was in left if key in familiar and _version_order.is_older(own[key], was)}
        if told := MESSAGE.match(update.message):
            found[update.number] = Rollback(update, int(told[1]) if told[1] else None, left)
        elif lowered and update._changed_resources:
            to = min(ran[key, own[key]] for key, _ in lowered)
            found[update.number] = Rollback(update, to, frozenset(lowered))
        if update.good:
            ran |= dict.fromkeys(own.items(), update.number)
            present = set()
        present |= own.items()
    return found


def abandoned(history: Sequence[updates.Update], wanted: trees.Tree) -> dict[tuple[str, str], updates.Update]:
    """The versions in `wanted` that the stack went back from and has not run since, each with that rollback."""
    rollbacks = find(history)
    found: dict[tuple[str, str], updates.Update] = {}
    for update in history:
        if update.good:
            running = versions_of(update.config).items()
            found = {version: rollback for version, rollback in found.items() if version not in running}
        if update.number in rollbacks:
            found |= dict.fromkeys(rollbacks[update.number].left, update)
    return {version: found[version] for version in versions_of(wanted).items() if version in found}


def versions_of(config: trees.Tree) -> dict[str, str]:
    """By the key of its setting, each version that promotion can move, without a leading `v`."""
    found = {}
    for key, settings in _by_component.flat(config).items():
        if key not in _table.top_keys() and not _table.is_addon(key):
            continue
        for path in _VERSION_PATHS:
            # A raw value wins over the typed setting, so it takes its place.
            for steps, version in _at(settings, path.split(".")).items():
                found[f"{key}{steps}".replace(".values.driver.", ".driver.")] = version.removeprefix("v")
    return found


def _at(node: object, path: Sequence[str], prefix: str = "") -> dict[str, str]:
    if not path:
        return {prefix: str(node)} if isinstance(node, str | int | float) else {}
    found: dict[str, str] = {}
    if isinstance(node, dict):
        for key, child in node.items():
            if path[0] in ("*", key):
                found |= _at(child, path[1:], f"{prefix}.{key}")
    return found
