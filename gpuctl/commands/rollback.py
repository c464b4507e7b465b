from typing import TYPE_CHECKING, Annotated

import typer

from . import history, options

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gpu_platform.data import trees

    from .. import _walks
    from .. import stack as stacks
    from ..history import updates


def rollback(
    stack: options.Stack = None,
    to: Annotated[int | None, typer.Option(help="An update's number in `gpuctl history`.")] = None,
    only: Annotated[str | None, typer.Option(help="One component's key, such as gpuOperator or addons.lws.")] = None,
    hold_data: Annotated[
        bool,
        typer.Option("--hold-data", help="Cross an NVCF release, with Cassandra, OpenBao and NATS left as they are."),
    ] = False,
    no_backup: options.NoBackup = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    json: options.Json = False,
    wait: Annotated[int, typer.Option(min=0, help="Seconds that each step of a longer path has to verify.")] = 300,
) -> None:
    """Deploy an earlier update's config again, as ordinary guarded updates, with today's safety settings."""
    from .. import _walks, terminal
    from .. import stack as stacks
    from ..history import _remarks, rollback, updates

    component = options._component_of(stack, only, "--only", ever=True) if only else None
    target = stacks.Stack(stack)
    past = updates.read(target.history)
    last = updates.last_good_config(past)
    in_force = last is None or to is not None or target._is_in_force(last)
    earlier = rollback.choose(past, to, component, across_nvcf=hold_data, in_force=in_force)
    if to is None:
        for remark in _remarks.on_default(past, earlier, component, in_force=in_force):
            terminal.say(remark)
    current, last = target._config.raw(), last or {}
    wanted, kept = _restored(target, current, earlier.config, component, last)
    if hold_data:
        wanted = rollback.holding_data(wanted, last)
        terminal.say("Cassandra, OpenBao and NATS stay as they are. NVIDIA has not tested older services on them.")
    edits = list(updates.edits(current, wanted))
    terminal.say(f"Rolling {target.name} back to update {earlier.number}:")
    for line in history.describe(edits) or [f"{target.file.name} already has its settings"]:
        terminal.say(f"  {line}")
    _say_kept(kept, f"update {earlier.number}")
    target._config.rewritten(wanted)  # a walk that cannot reach its end does not begin
    walk = _walks.Walk(yes=yes, dry_run=dry_run, backup=not no_backup, going_back=True)
    with walk.reported():
        again = _command(earlier.number, stack, component, hold_data)
        steps = _go(walk, target, wanted, past, earlier.number, again=again, dry_run=dry_run, wait=wait)
    if json:
        report = {"to": earlier.number, "applied": not dry_run, "changes": history.as_json(edits), "steps": steps}
        terminal.print_json(report | {"kept": [{"key": edit.key, "value": edit.after} for edit in kept]})


def _command(number: int, stack: str | None, component: str | None, hold_data: bool) -> str:
    """The command that resumes this rollback."""
    words = [f"gpuctl rollback --to {number}"]
    if stack:
        words.append(f"--stack {stack}")
    if component:
        words.append(f"--only {component}")
    if hold_data:
        words.append("--hold-data")
    return " ".join(words)


def _restored(
    target: "stacks.Stack", current: "trees.Tree", earlier: "trees.Tree", only: str | None, in_force: "trees.Tree"
) -> tuple["trees.Tree", list["updates.Edit"]]:
    """The config to deploy, and where it differs from `earlier` for safety's sake."""
    from ..history import _drivers, rollback

    wanted = rollback.restored(current, earlier, only, in_force=in_force)
    if only in (None, "gpuOperator"):
        wanted = _drivers.named(target, wanted, earlier)
    return wanted, rollback._kept(wanted, earlier, only)


def _say_kept(kept: "Sequence[updates.Edit]", earlier: str) -> None:
    from .. import terminal

    pinned = [edit for edit in kept if edit.key == "gpuOperator.driver.version"]
    if lines := history.describe([edit for edit in kept if edit not in pinned]):
        terminal.say("\n  ".join([f"Keeping today's safety settings (in {earlier} -> today):", *lines]))
    for edit in pinned:
        terminal.say(f"A rollout needs an exact driver, and {earlier} named none, so {edit.key} is {edit.after}.")


def _go(
    walk: "_walks.Walk",
    target: "stacks.Stack",
    wanted: "trees.Tree",
    past: "Sequence[updates.Update]",
    number: int,
    *,
    again: str,
    dry_run: bool,
    wait: int,
) -> list[str]:
    """Take one update, or a walk from the versions that the cluster runs. Return the labels of a walk's steps."""
    from gpu_platform.problems import errors

    from .. import _walks, terminal, upgrades
    from ..history import _routes, updates

    message = f"Roll back to update {number}"
    running = upgrades._running(target, wanted)
    paths = _routes.paths(wanted, running)
    last = updates._last_change(past)
    assert last
    resumes = last.message.startswith(f"{message} (")
    if not paths and not resumes:
        walk.step(target, wanted, message)
        return []
    for key, path in paths.items():
        terminal.say(f"{key}: {' -> '.join([running[key], *path])}")
    stops = _routes.stops(wanted, paths, past) or [_routes.last_stop(wanted, running)]
    try:
        if resumes and last.good and not dry_run:
            # The earlier run may have been cut off between a step and its checks.
            _walks.verify(target, f"update {last.number}", wait, config=last.config)
        for stop in stops[: 1 if dry_run else None]:
            walk.step(target, stop.config, f"{message} ({stop.label})")
            if not dry_run:
                _walks.verify(target, stop.label, wait)
    except errors.PlatformError as error:
        raise errors.PlatformError(f"{error}\nTo go on from here: {again}") from None
    return [stop.label for stop in stops]
