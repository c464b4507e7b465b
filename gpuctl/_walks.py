"""A series of updates, each verified before the next. `upgrade`, `rollback` and `promote` each take one."""

import contextlib
import time
from collections.abc import Collection, Iterable, Iterator, Sequence

from gpu_platform.cluster import helm_records
from gpu_platform.data import trees
from gpu_platform.operations import verification
from gpu_platform.plans import whole
from gpu_platform.rollouts import backends
from gpu_platform.settings import _by_component, _table

from . import config_file, stack, terminal, transition
from .commands import verify as verify_command
from .history import updates


class UnverifiedError(transition.UpdateError):
    def __init__(self, message: str, components: Collection[str]) -> None:
        super().__init__(message)
        self.components = components


class Walk:
    def __init__(self, *, yes: bool, dry_run: bool, backup: bool, going_back: bool = False) -> None:
        self._yes, self._dry_run, self._backup, self._going_back = yes, dry_run, backup, going_back
        # By name, each stack that a step has come to, and its file as it was then.
        self._visited: dict[str, tuple[stack.Stack, bytes]] = {}

    def step(self, target: stack.Stack, wanted: trees.Tree, message: str, *, note: str | None = None) -> None:
        """Preview, ask and update. A stack is backed up before its first step."""
        backup = self._backup and target.name not in self._visited
        self._visited.setdefault(target.name, (target, config_file._content(target.file)))
        transition._apply(
            target,
            wanted,
            message,
            note=note,
            yes=self._yes,
            dry_run=self._dry_run,
            backup=backup,
            going_back=self._going_back,
        )

    @contextlib.contextmanager
    def reported(self) -> Iterator[None]:
        """Say "Done" only when every step and check is behind us."""
        try:
            yield
        except Exception:
            if edited := self._edited():
                terminal.say(f"This run has edited {edited}, and stops here. Commit the edits that are to stay.")
            raise
        if edited := self._edited():
            terminal.say(transition._done(edited))

    def _edited(self) -> str:
        visited = self._visited.values()
        return " and ".join(each.file.name for each, before in visited if config_file._content(each.file) != before)


def verify(
    target: stack.Stack,
    what: str,
    seconds: int,
    *,
    config: trees.Tree | None = None,
    also: Iterable[str] = (),
    but: Iterable[str] = (),
) -> None:
    """Check each component that the stack's last update changed, against `config` or else the stack file.

    Those in `also` are checked in any case, and those in `but` are left out.
    """
    space = target.workspace(config)
    plan = whole.plan(space.settings, space.project)
    space.read_histories(release.name for release in plan.releases)
    records = [history.latest for history in space.histories.values()]
    keys = shipped(updates.read(target.history), plan, records) - set(but) | set(also)
    if "nimOperator" in keys:
        keys.discard("nim")  # The operator's checks include its workloads'.
    deadline = time.monotonic() + seconds
    results: list[verification.Result] = []
    for key in (row.key for row, _ in plan.settings._components() if row.key in keys):
        results += verification.verify(space, only=key, seconds=max(0, deadline - time.monotonic()))
    if failed := verify_command.listed(results, "failed"):
        raise UnverifiedError(
            f"{what} does not verify:{failed}\nFix that, then run this again.",
            {result.component for result in results if result.outcome == "failed"},
        )
    terminal.say(f"Checked {what}:{verify_command.listed(results, 'passed', 'unchecked')}")


def shipped(history: Sequence[updates.Update], plan: whole.Plan, records: Iterable[helm_records.Record]) -> set[str]:
    """The components that changed after the last good update but one.

    Config alone would miss a rotated secret, a shared setting such as `mirror`, and what a failed update left.
    """
    good = [update for update in history if update.good]
    before, after = [{}, {}, *(update.config for update in good)][-2:]
    old, new = _by_component.flat(before), _by_component.flat(after)
    keys = {key for key in new if (key in _table.top_keys() or _table.is_addon(key)) and old.get(key) != new[key]}
    if updates._widens_window(before, after):
        keys |= backends.configured(plan.settings).keys()
    since = updates._end(good[-2]) if len(good) > 1 else None
    revised = {record.id for record in records if not since or record.started >= since}
    return keys | {key for key, part in plan.parts.items() if any(each.id in revised for each in part.releases)}
