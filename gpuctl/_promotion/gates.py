"""What a stack must show before its versions move on: a whole update, passing checks, and time."""

import dataclasses
import datetime
from collections.abc import Iterable, Mapping, Sequence

from gpu_platform.cluster import helm_records
from gpu_platform.data import trees
from gpu_platform.desired import specs
from gpu_platform.operations import verification
from gpu_platform.problems import errors

from .. import stack
from ..commands import verify as verify_command
from ..history import _soak, updates


class SoakingError(errors.PlatformError):
    """A stack is healthy, and has not run unchanged for long enough."""

    def __init__(self, message: str, until: datetime.datetime) -> None:
        super().__init__(message)
        self.until = until


@dataclasses.dataclass(frozen=True)
class Verified:
    """A stack that has just passed its checks."""

    name: str
    # The config of its last update. Its file may have moved on.
    config: trees.Tree
    # Its releases, by role.
    records: Mapping[str, helm_records.Record]
    last_change: _soak.Change | None


def verified(source: stack.Stack, past: Sequence[updates.Update], *, allow_unchecked: bool) -> Verified:
    """Raise PlatformError unless the stack's last update succeeded, and the stack passes its checks now."""
    last = updates._last_change(past)
    if not last or not last.good:
        what = "it has had no update"
        if last:
            what = f"its last {last.kind}, {last.number}, is {'partial' if last.partial else last.result}"
        raise errors.PlatformError(f"{source.name} cannot be promoted: {what}. Run `pulumi up --stack {source.name}`.")
    space = source.workspace(last.config)
    outcomes = ["failed"] if allow_unchecked else ["failed", "unchecked"]
    if unmet := verify_command.listed(verification.verify(space), *outcomes):
        raise errors.PlatformError(f"{source.name} does not verify:{unmet}\nSee `gpuctl verify --stack {source.name}`.")
    records, addons = source.records(space).values(), space.settings._addon_keys()
    by_role = {addons.get(each.id) or specs.role(each.name, each.chart): each for each in records}
    change = _soak.last_change(past, records, datetime.datetime.now(datetime.UTC))
    return Verified(source.name, last.config, by_role, change)


def require_soaked(stacks: Iterable[Verified], soak: datetime.timedelta, now: datetime.datetime) -> None:
    """Raise SoakingError, for the stack that changed last, unless all have run unchanged for that long."""
    changes = [(each.last_change, each.name) for each in stacks if each.last_change]
    if not soak or not changes:
        return
    change, name = max(changes)
    if (until := change.at + soak) > now:
        raise SoakingError(
            f"promotion.soak: {name} has not run unchanged for {soak}; its last change was of {change.what}. "
            f"Run this again after {until.astimezone(datetime.UTC):%Y-%m-%d %H:%M:%S} UTC, or pass --wait-for-soak.",
            until,
        )
