"""Since when a stack has run unchanged."""

import dataclasses
import datetime
from collections.abc import Iterable, Iterator, Sequence

from gpu_platform.cluster import helm_records
from gpu_platform.data import trees
from gpu_platform.rollouts import _driver

from . import _safety, updates

# Like the drivers, these run something that no Helm release of ours holds. Their listed settings leave it alone.
_BEYOND_HELM = {
    "nim": ("timeout",),
    "gateway": ("version", "repository", "timeout", "values"),
}


@dataclasses.dataclass(frozen=True, order=True)
class Change:
    at: datetime.datetime
    what: str


def last_change(
    history: Sequence[updates.Update], records: Iterable[helm_records.Record], now: datetime.datetime
) -> Change | None:
    """Helm's records date a release. History dates the rest, by the end of the update: a rollout takes hours."""
    changes = [Change(record.started, record.id) for record in records]
    in_force: trees.Tree = {}
    unsettled: list[str] = []
    for update in history:
        if update.kind == "destroy":
            in_force = {}
        elif update.kind == "update":
            # One that failed may have changed something, which the next good one finishes or undoes.
            unsettled += _differences(in_force, update.config)
        if update.good:
            changes += [Change(updates._end(update) or now, f"{key}, in update {update.number}") for key in unsettled]
            in_force, unsettled = update.config, []
    return max(changes, default=None)


def _differences(before: trees.Tree, after: trees.Tree) -> Iterator[str]:
    old, new = _safety.without(before), _safety.without(after)
    drivers = _driver.standalone()
    for key, idle in ({key: driver.idle_keys for key, driver in drivers.items()} | _BEYOND_HELM).items():
        changed = (edit.key.split(".") for edit in updates.edits(old.get(key), new.get(key), (key,)))
        if any(len(path) == 1 or path[1] not in idle for path in changed):
            yield key
    if trees.get(before, "gpuOperator.pools") != trees.get(after, "gpuOperator.pools"):
        yield "gpuOperator.pools"
    # These let a driver that was set earlier reach more nodes.
    if updates._widens_window(before, after):
        yield "consent.nodes"
    for switch in (f"{key}.{driver.unpacing_key}" for key, driver in drivers.items() if driver.unpacing_key):
        if trees.get(after, switch) and not trees.get(before, switch):
            yield switch
