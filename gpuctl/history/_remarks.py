"""What a user who named no update must know about the one that a rollback chose."""

from collections.abc import Iterator, Sequence

from gpu_platform.data import trees

from . import _rollbacks, _safety, rollback, updates


def on_default(
    history: Sequence[updates.Update], target: updates.Update, only: str | None, *, in_force: bool = True
) -> Iterator[str]:
    good = [update for update in history if update.good]
    if target is good[-1]:
        yield from _on_last_good(history, target, in_force)
        return
    last = good[-1]
    # The update that brought in the config of today.
    undone = next(
        later
        for earlier, later in zip(good[-2::-1], good[::-1], strict=False)
        if earlier is target or rollback._own(earlier, only) != rollback._own(last, only)
    )
    if undone is not last:
        what = f"nothing of {only}" if only else "nothing that a rollback restores (a secret or a consent, say)"
        yield f"Update {last.number} changed {what}, so this undoes the change before that: update {undone.number}."

    def essence(update: updates.Update) -> trees.Tree:
        return _safety.without(rollback._own(update, only))

    before = [update for update in good if update.number < target.number]
    # Where today's settings were in force before, if they ever were.
    origin = next((update for update in [target, *before[::-1]] if essence(update) == essence(last)), None)
    if origin is target:
        remark = f"Update {undone.number} changed only safety settings, which a rollback keeps; edit those by hand."
    elif origin or _rollbacks.MESSAGE.match(undone.message):
        remark = f"This returns to update {target.number}, the very one that update {undone.number} went back from."
    else:
        return
    further = (
        update.number
        for update in reversed(before)
        if origin and update.number < origin.number and not trees.get(update.config, "nvcf.step")
        if essence(update) not in (essence(last), essence(target))
    )
    number = next(further, None)
    advice = f"pass --to {number}" if number else "pick an update from `gpuctl history` and pass it as --to"
    yield f"{remark} To go further back, {advice}."


def _on_last_good(history: Sequence[updates.Update], target: updates.Update, in_force: bool) -> Iterator[str]:
    since = [update for update in history if update.number > target.number and update.kind == "update"]
    if since and (tried := _rollbacks.MESSAGE.match(since[-1].message)) and tried[1] != str(target.number):
        yield (
            f"This returns to update {target.number}, the very one that update {since[-1].number} failed to go back "
            f"from. To try that again, pass --to {tried[1] or 'with a number from `gpuctl history`'}."
        )
    elif not in_force and not rollback._disturbed(history):
        yield (
            f"The cluster is not as update {target.number} left it, though history shows nothing later: a run that "
            f"is killed leaves no entry. So this goes back to update {target.number}; for an earlier one, pass --to."
        )
