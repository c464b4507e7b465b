"""Stack history, with numbers that stay the same on every backend."""

import dataclasses
import datetime
import itertools
import urllib.parse
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

from gpu_platform.data import late, trees
from gpu_platform.files import cache
from gpu_platform.settings import parsing

PAGE_SIZE = 200
# What gpuctl puts before the user's name in `--exec-agent`, which history keeps.
_AGENT = "gpuctl/"
_PARTIAL_FLAGS = ("target", "target-replace", "exclude")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Update:
    number: int
    kind: str = "update"
    result: str = "succeeded"
    started: str | None = None
    ended: str | None = None
    author: str | None = None
    commit: str | None = None
    dirty: bool = False
    message: str = ""
    # It touched only some resources, so its config was never wholly in force.
    partial: bool = False
    # Our keys, without `secrets`. A key that held a secret is late.MASK.
    config: trees.Tree
    # False for a no-op, and for an update that guards refused.
    _changed_resources: bool = True
    # Who ran it, if it was run through gpuctl.
    _gpuctl_user: str | None = None
    _is_from_cloud: bool = False

    @property
    def good(self) -> bool:
        return self.kind == "update" and self.result == "succeeded" and not self.partial


@dataclasses.dataclass(frozen=True)
class Edit:
    key: str
    before: Any
    after: Any
    # Which side, if either, is a null that is written out. In `values` that is not the same as unset.
    null: Literal["before", "after"] | None = None


def read(page: Callable[[int, int], Sequence[Mapping[str, Any]]]) -> list[Update]:
    """Oldest first. `page(number, size)` gives Pulumi's entries, newest first."""
    entries: list[Mapping[str, Any]] = []
    seen: dict[str, Any] = {}
    for number in itertools.count(1):
        # An update that ends while we read shifts the pages by one.
        batch = [_with_shared_values(entry, seen) for entry in page(number, PAGE_SIZE)]
        entries += [entry for entry in batch if not entry.get("version") or entry not in entries[-PAGE_SIZE:]]
        if not batch or (len(batch) < PAGE_SIZE and batch[-1].get("version", 0) <= 1):
            break
    return _parsed(entries)


def _with_shared_values(entry: Mapping[str, Any], seen: dict[str, Any]) -> Mapping[str, Any]:
    """Every entry has the whole config, so a long history fits in memory only if it keeps each value once."""
    # A fingerprint tells `1` from `true`, which are equal in Python.
    config = {key: seen.setdefault(cache.fingerprint(item), item) for key, item in (entry.get("config") or {}).items()}
    return {**entry, "config": config}


def _parsed(entries: Sequence[Mapping[str, Any]]) -> list[Update]:
    """Oldest first. On a file backend the numbers are right only if the entries go back to the first."""
    return [_update(entry, position) for position, entry in enumerate(reversed(entries), start=1)]


def _agent(user: str) -> str:
    """Pulumi also sends it in a header, so it is kept to ASCII."""
    return _AGENT + urllib.parse.quote(user, safe="@")


def _last_change(history: Sequence[Update]) -> Update | None:
    """The last entry that could change the cluster. A refresh cannot."""
    return next((update for update in reversed(history) if update.kind in ("update", "destroy")), None)


def last_good_config(history: Sequence[Update]) -> trees.Tree | None:
    return next((update.config for update in reversed(history) if update.good), None)


def _end(update: Update) -> datetime.datetime | None:
    """When the update ended, rounded down to the second as Pulumi records it."""
    return datetime.datetime.fromisoformat(update.ended) if update.ended else None


def _widens_window(before: trees.Tree, after: trees.Tree) -> bool:
    lists = ("consent.nodes", "consent.wipeSystemDisks")
    return any(set(trees.get(after, key, ())) - set(trees.get(before, key, ())) for key in lists)


def _update(entry: Mapping[str, Any], position: int) -> Update:
    environment = entry.get("environment") or {}
    config = {
        key: late.MASK if item.get("secret") else item.get("objectValue", item.get("value"))
        for key, item in parsing.own_keys(entry.get("config") or {}).items()
        if key != "secrets"
    }
    counts, agent = entry.get("resourceChanges"), environment.get("exec.agent", "")
    return Update(
        # File backends call every update 0. Their history only grows, so a position is stable.
        number=entry.get("version") or position,
        kind=entry["kind"],
        result=entry.get("result") or "unknown",
        started=entry.get("startTime"),
        ended=entry.get("endTime"),
        author=environment.get("git.author"),
        commit=environment.get("git.head"),
        dirty=environment.get("git.dirty") == "true",
        message=entry.get("message") or "",
        partial=any(f"pulumi.flag.{flag}" in environment for flag in _PARTIAL_FLAGS),
        config=config,
        _changed_resources=counts is None or any(count for step, count in counts.items() if step != "same"),
        _gpuctl_user=urllib.parse.unquote(agent.removeprefix(_AGENT)) if agent.startswith(_AGENT) else None,
        _is_from_cloud=bool(entry.get("version")),
    )


def edits(before: Any, after: Any, path: trees.Path = ()) -> Iterator[Edit]:
    """The settings that differ. A list counts as one setting."""
    if before == after:
        return
    sides = [side for side in (before, after) if side is not None]
    if all(isinstance(side, dict) and list(side) != ["secretRef"] for side in sides) and any(sides):
        before, after = before or {}, after or {}
        for key in sorted(before.keys() | after.keys()):
            was_null, is_null = (side.get(key, ...) is None for side in (before, after))
            if was_null != is_null and "values" in path:
                side: Literal["before", "after"] = "before" if was_null else "after"
                yield Edit(trees.spell((*path, key)), before.get(key), after.get(key), side)
            else:
                yield from edits(before.get(key), after.get(key), (*path, key))
    else:
        yield Edit(trees.spell(path), before, after)


def with_edits(history: Sequence[Update]) -> Iterator[tuple[Update, list[Edit]]]:
    """Each update, with what it changed or tried to change since the last good one."""
    in_force: trees.Tree = {}
    for update in history:
        yield update, list(edits(in_force, update.config)) if update.kind == "update" else []
        if update.good:
            in_force = update.config
        elif update.kind == "destroy" and update.result == "succeeded" and not update.partial:
            in_force = {}
