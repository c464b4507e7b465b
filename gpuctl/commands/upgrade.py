import itertools
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from . import history, options
from . import rollback as rollback_command

if TYPE_CHECKING:
    from gpu_platform.data import trees

    from .. import _walks, transition, upgrades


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
) -> None:
    """Walk the supported path to a version, verifying each step. Run it again to resume."""
    from gpu_platform.data import trees, versions
    from gpu_platform.settings import _by_component, _table, parsing

    from .. import _walks, terminal, transition, upgrades
    from .. import stack as stacks
    from ..history import updates

    key, chosen = options._component_of(stack, component, "COMPONENT"), stacks.Stack(stack)
    if key == _table.ADDONS:
        raise typer.BadParameter("name one add-on, as addons.NAME", param_hint="COMPONENT")
    if not (key in _table.charts() or key in _table.planes() or _table.is_addon(key)):
        raise typer.BadParameter(f"{key} has no path to walk; edit it and run `pulumi up`", param_hint="COMPONENT")
    config, start = chosen._config.raw(), upgrades.deployed(chosen, key)
    parsing.parse(trees.merge(config, trees.nest({key: {"version": to}})))
    stops = upgrades.path(key, start, to)
    if bundle and (key not in _table.planes() or len(stops) > 1):
        raise typer.BadParameter("it is for one step of nvcf or nvca", param_hint="--bundle")
    past = updates.read(chosen.history)
    last = updates.last_good_config(past) or {}
    pending = upgrades._pending(last, config, key)
    was, now = _by_component.flat(last), _by_component.flat(config)
    if all(update.result == "succeeded" for update in past[-1:]) and was.get(key) == now.get(key):
        stops = [] if versions.same(start, to) else stops
        # An earlier run may have been cut off between a step and its checks. An edit that the next step will ship
        # may be the remedy for what it found.
        resumes = any(update.message.startswith("Upgrade ") for update in past[-1:])
        edited = [name for name in now if stops and now[name] != was.get(name)]
        _walks.verify(chosen, f"{key} {start}", 0 if dry_run else wait, also=[key], but=edited if resumes else now)
    again = upgrades._unverified_move(chosen, key, past)
    stops = [] if again and versions.same(start, to) else stops
    terminal.say(f"{key}: {' -> '.join([start, *stops])}")

    walk, moved = _walks.Walk(yes=yes, dry_run=dry_run, backup=not no_backup), False
    new_bundle = upgrades.Bundle(bundle, bundle_sha256) if bundle else None
    with walk.reported():
        for move in itertools.chain(again, upgrades.moves(chosen, key, start, stops, new_bundle)):
            moved = moved or move.stack is chosen
            where = "" if move.stack is chosen else f" in {move.stack.name}"
            before = move.stack.last_good_config() or {}
            try:
                _take(walk, move, f"Upgrade {move.key} to {move.label}{where}", before)
                if dry_run:
                    break
                _walks.verify(move.stack, f"{move.key} {move.label}", wait, also=[move.key])
            except transition.UpdateError as failure:
                if rollback_on_failure and before:
                    _undo(move, before, failure)
                raise
    if pending and not moved:
        keys = ", ".join(dict.fromkeys(_table.component_of(edit.key) for edit in pending))
        terminal.say(f"{chosen.file.name} has pending edits of {keys}, which this did not deploy. `pulumi up` does.")
    if json:
        report = {"component": key, "from": start, "steps": stops, "applied": not dry_run}
        terminal.print_json(report | {"otherChanges": history.as_json(pending if moved else [])})


def _take(walk: "_walks.Walk", move: "upgrades.Move", message: str, before: "trees.Tree") -> None:

    from .. import upgrades

    others = history.describe(upgrades._pending(before, move.stack._config.raw(), move.key))
    heading = f"{move.stack.file.name} has other pending edits, which this update ships too:"
    walk.step(move.stack, move.config, message, note="\n  ".join([heading, *others]) if others else None)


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
