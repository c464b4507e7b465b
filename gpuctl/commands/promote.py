import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from . import history, options, verify

if TYPE_CHECKING:
    from gpu_platform.cluster import helm_records
    from gpu_platform.data import trees

    from .. import stack as stacks


def promote(
    source: Annotated[str, typer.Option("--from", help="The stack whose versions have proved themselves.")],
    target: Annotated[str, typer.Option("--to", help="The stack to move them to.")],
    write_only: Annotated[bool, typer.Option("--write-only", help="Only edit its file, for a pull request.")] = False,
    allow_unchecked: Annotated[
        bool, typer.Option("--allow-unchecked", help="Go ahead though some checks of the source could not run.")
    ] = False,
    no_backup: options.NoBackup = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Move the versions that one stack really runs to another, pinned to the same chart digests."""
    from gpu_platform.operations import promotion
    from gpu_platform.settings import parsing

    from .. import stack as stacks
    from .. import terminal, transition
    from ..history import updates

    origin, chosen = stacks.Stack(source), stacks.Stack(target)
    if source == target or (origin.file == chosen.file and origin._full_name == chosen._full_name):
        raise typer.BadParameter("--from and --to name the same stack")
    current = chosen._config.raw()
    config, records = _proven(origin, parsing.parse(current).promotion.soak_time, allow_unchecked)
    wanted = promotion.promoted(current, config, records)
    edits = list(updates.edits(current, wanted))
    lines = history.describe([edit for edit in edits if not edit.key.startswith("chartDigests")])
    terminal.say("\n  ".join([f"From {source} to {target}:", *lines, f"{len(wanted['chartDigests'])} charts pinned"]))
    if write_only:
        transition.write(chosen, wanted, yes=yes, dry_run=dry_run)
    else:
        transition.deploy(chosen, wanted, f"Promote {source}", yes=yes, dry_run=dry_run, backup=not no_backup)
    if json:
        terminal.print_json({"changes": history.as_json(edits), "applied": not (dry_run or write_only)})


def _proven(
    source: "stacks.Stack", soak: datetime.timedelta, allow_unchecked: bool
) -> tuple["trees.Tree", dict[str, "helm_records.Record"]]:
    """The config of the source's last update and its releases by role, if it has earned promotion."""
    from gpu_platform.desired import specs
    from gpu_platform.operations import verification
    from gpu_platform.problems import errors

    from ..history import _soak, updates

    past = updates.read(source.history)
    last = next((u for u in reversed(past) if u.kind in ("update", "destroy")), None)
    if not last or not last.good:
        what = (
            f"its last {last.kind}, {last.number}, is {'partial' if last.partial else last.result}"
            if last
            else "it has had no update"
        )
        raise errors.PlatformError(f"{source.name} cannot be promoted: {what}. Run `pulumi up --stack {source.name}`.")
    # What it was last updated to: its file may have moved on.
    space = source.workspace(last.config)
    if unmet := verify.listed(verification.verify(space), "failed", *["unchecked"] * (not allow_unchecked)):
        raise errors.PlatformError(f"{source.name} does not verify:{unmet}\nSee `gpuctl verify --stack {source.name}`.")
    records = source.records(space).values()
    now = datetime.datetime.now(datetime.UTC)
    if soak and (change := _soak.last_change(past, records, now)) and (ripe := change.at + soak) > now:
        raise errors.PlatformError(
            f"promotion.soak: {source.name} has not run unchanged for {soak}; its last change was of {change.what}. "
            f"Promote after {ripe:%Y-%m-%d %H:%M %Z}."
        )
    addons = space.settings._addon_keys()
    return last.config, {addons.get(each.id) or specs.role(each.name, each.chart): each for each in records}
