import itertools
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from . import history, options
from . import rollback as rollback_command

if TYPE_CHECKING:
    from gpu_platform.data import trees

    from .. import transition, upgrades


def upgrade(
    component: Annotated[str, typer.Argument(help="A component's key, such as certManager or addons.lws.")],
    to: Annotated[str, typer.Option(help="The version to end at.")],
    stack: options.Stack = None,
    bundle: Annotated[str | None, typer.Option(help="The NVCF bundle of that version, if it is elsewhere.")] = None,
    bundle_sha256: Annotated[str | None, typer.Option(help="Its digest, if it is not NVIDIA's archive.")] = None,
    rollback_on_failure: Annotated[
        bool, typer.Option("--rollback-on-failure", help="Undo the step that fails, or fails to verify.")
    ] = False,
    wait: Annotated[int, typer.Option(min=0, help="Seconds that each step has to verify.")] = 300,
    no_backup: options.NoBackup = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    json: options.Json = False,
    write_only: Annotated[
        bool, typer.Option("--write-only", help="Only write the next step to the stack file, for a pull request.")
    ] = False,
) -> None:
    """Walk the supported path to a version, verifying each step. Run it again to resume."""
    from gpu_platform.data import trees, versions
    from gpu_platform.settings import _by_component, _table, parsing

    from .. import _walks, terminal, transition, upgrades
    from .. import stack as stacks
    from ..history import rollback, updates

    if write_only and rollback_on_failure:
        raise typer.BadParameter("--write-only deploys nothing, so --rollback-on-failure has nothing to undo")
    key, target = options._component_of(stack, component, "COMPONENT"), stacks.Stack(stack)
    if key == _table.ADDONS:
        raise typer.BadParameter("name one add-on, as addons.NAME", param_hint="COMPONENT")
    if not (key in _table.charts() or key in _table.planes() or _table.is_addon(key)):
        raise typer.BadParameter(f"{key} has no path to walk; edit it and run `pulumi up`", param_hint="COMPONENT")
    config, start = target._config.raw(), upgrades.deployed(target, key)
    parsing.parse(trees.merge(config, trees.nest({key: {"version": to}})))
    stops = upgrades.path(key, start, to)
    if bundle and (key not in _table.planes() or len(stops) > 1):
        raise typer.BadParameter("it is for one step of nvcf or nvca", param_hint="--bundle")
    past = updates.read(target.history)
    last = updates.last_good_config(past) or {}
    pending = upgrades._pending(last, config, key)
    old, new = _by_component.flat(last), _by_component.flat(config)
    if all(update.result == "succeeded" for update in past[-1:]) and old.get(key) == new.get(key):
        stops = [] if versions.same(start, to) else stops
        # An earlier run may have been cut off between a step and its checks. An edit that the next step will ship
        # may be the remedy for what it found.
        resumes = any(update.message.startswith("Upgrade ") for update in past[-1:])
        edited = [name for name in new if stops and new[name] != old.get(name)]
        _walks.verify(target, f"{key} {start}", 0 if dry_run else wait, also=[key], but=edited if resumes else new)
    elif write_only and not rollback._disturbed(past):
        # The file is ahead of the cluster, and the next step still builds on what is deployed.
        _walks.verify(target, f"{key} {start}", 0 if dry_run else wait, config=last, also=[key], but=old)
    again = upgrades._unverified_move(target, key, past)
    stops = [] if again and versions.same(start, to) else stops
    terminal.say(f"{key}: {' -> '.join([start, *stops])}")

    new_bundle = upgrades.Bundle(bundle, bundle_sha256) if bundle else None
    moves = itertools.chain(again, upgrades.moves(target, key, start, stops, new_bundle))
    report = {"component": key, "from": start, "steps": stops, "applied": not (dry_run or write_only)}
    if write_only:
        written = _write(next(moves, None), yes=yes, dry_run=dry_run)
        if json:
            terminal.print_json(report | {"otherChanges": history.as_json(pending), "written": written})
        return

    walk, moved = _walks.Walk(yes=yes, dry_run=dry_run, backup=not no_backup), False
    with walk.reported():
        for move in moves:
            moved = moved or move.stack is target
            where = "" if move.stack is target else f" in {move.stack.name}"
            before = move.stack.last_good_config() or {}
            try:
                message = f"Upgrade {move.key} to {move.label}{where}"
                walk.step(move.stack, move.config, message, note=_other_edits(move, before))
                if dry_run:
                    break
                _walks.verify(move.stack, f"{move.key} {move.label}", wait, also=[move.key])
            except transition.UpdateError as failure:
                if rollback_on_failure and before:
                    _undo(move, before, failure)
                raise
    if pending and not moved:
        keys = ", ".join(dict.fromkeys(_table.component_of(edit.key) for edit in pending))
        terminal.say(f"{target.file.name} has pending edits of {keys}, which this did not deploy. Run `pulumi up`.")
    if json:
        terminal.print_json(report | {"otherChanges": history.as_json(pending if moved else [])})


def _write(move: "upgrades.Move | None", *, yes: bool, dry_run: bool) -> dict[str, str] | None:
    """Write the step to its stack's file once a preview has passed. Return which step and file, if any."""
    from .. import terminal, transition

    if not move:
        terminal.say("That version is deployed, so there is no step to write.")
        return None
    edit = transition._previewed(move.stack, move.config)
    terminal.say(f"The next step is {move.key} {move.label}, in the stack {move.stack.name}.")
    if note := _other_edits(move, move.stack.last_good_config() or {}):
        terminal.say(note)
    written = transition._write([edit], yes=yes, dry_run=dry_run)
    if not dry_run:
        terminal.say("Run this again once that step is deployed.")
    return {"file": written[0], "component": move.key, "step": move.label} if written else None


def _other_edits(move: "upgrades.Move", before: "trees.Tree") -> str | None:
    from .. import upgrades

    others = history.describe(upgrades._pending(before, move.stack._config.raw(), move.key))
    heading = f"{move.stack.file.name} has other pending edits, which this update ships too:"
    return "\n  ".join([heading, *others]) if others else None


def _undo(move: "upgrades.Move", before: "trees.Tree", failure: "transition.UpdateError") -> NoReturn:
    """Take back the step's component, and any other that it changed and that failed its checks."""
    from gpu_platform.data import trees
    from gpu_platform.problems import errors

    from .. import _walks, terminal, transition
    from ..history import updates

    terminal.say(f"error: {failure}")
    broken = failure.components if isinstance(failure, _walks.UnverifiedError) else move.stack._unverified()
    edited = (key for key in broken if trees.get(before, key) != trees.get(move.config, key))
    keys = [move.key, *sorted(key for key in edited if key != move.key)]
    back, kept = move.config, []
    for key in keys:
        back, its = rollback_command._restored(move.stack, back, before, key, before)
        kept += its
    names = " and ".join(keys)
    terminal.say("\n  ".join([f"Rolling {names} back:", *history.describe(list(updates.edits(move.config, back)))]))
    rollback_command._say_kept(kept, "the last good update")
    transition._apply(move.stack, back, f"Roll {names} back", yes=True, dry_run=False, backup=False, going_back=True)
    version = trees.get(before, f"{move.key}.version")
    others = "".join(f" The edits of {key} are undone too." for key in keys[1:])
    raise errors.PlatformError(f"The step to {move.label} failed, and {move.key} is back at {version}.{others}")
