from typing import TYPE_CHECKING, Annotated

import typer

from . import history, options

if TYPE_CHECKING:
    from .. import stack as stacks


def promote(
    source: Annotated[str, typer.Option("--from", help="The stack whose versions have proved themselves.")],
    target: Annotated[
        list[str] | None,
        typer.Option("--to", help="The stack to move them to. Repeat it for each wave; commas join a wave's stacks."),
    ] = None,
    write_only: Annotated[
        bool, typer.Option("--write-only", help="Only edit the next wave's files, for a pull request.")
    ] = False,
    allow_unchecked: Annotated[
        bool, typer.Option("--allow-unchecked", help="Go ahead though some checks could not run.")
    ] = False,
    no_backup: options.NoBackup = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    json: options.Json = False,
    every: Annotated[
        bool, typer.Option("--all", help="Every stack that follows the source, in the waves of `promotion.after`.")
    ] = False,
    allow_rolled_back: Annotated[
        list[str] | None,
        typer.Option(metavar="STACK", help="Give this stack a version that it was rolled back from."),
    ] = None,
    wait: Annotated[int, typer.Option(min=0, help="Seconds that each stack of a wave has to verify.")] = 300,
    wait_for_soak: Annotated[
        bool, typer.Option("--wait-for-soak", help="Wait until a soak ends, instead of stopping there.")
    ] = False,
) -> None:
    """Move the versions that one stack really runs to others, in waves. Run it again to resume."""
    from .. import stack as stacks
    from .. import terminal
    from .._promotion import waves

    if bool(target) == every:
        raise typer.BadParameter("give either --to or --all")
    groups = [[name.strip() for name in group.split(",")] for group in target or ()]
    if not source or not all(map(all, groups)):
        raise typer.BadParameter("a stack's name is empty")
    origin = stacks.Stack(source)
    planned = _waves(origin, groups)
    names = [each.name for wave in planned for each in wave]
    if strangers := [name for name in allow_rolled_back or () if name not in names]:
        raise typer.BadParameter(f"{strangers[0]} is not among {', '.join(names)}", param_hint="--allow-rolled-back")
    if len(names) > 1:
        terminal.say(" -> ".join([source, *(", ".join(each.name for each in wave) for wave in planned)]))
    settings = waves.Options(
        write_only=write_only,
        allow_unchecked=allow_unchecked,
        allow_rolled_back=allow_rolled_back or (),
        wait_for_soak=wait_for_soak,
        verify_seconds=wait,
        backup=not no_backup,
        yes=yes,
        dry_run=dry_run,
    )
    promotion = waves.Promotion(origin, planned, settings)
    promotion.run()
    if json:
        changes = {name: history.as_json(edits) for name, edits in promotion.edits.items()}
        entries = {
            name: {"stack": name, "progress": promotion.progress[name], "changes": changes[name]} for name in names
        }
        every_change = []
        for name in names:
            every_change += [change | {"stack": name} for change in changes[name]]
        terminal.print_json(
            {
                "changes": every_change,
                "applied": not (dry_run or write_only),
                "waves": [[entries[each.name] for each in wave] for wave in planned],
            }
        )


def _waves(origin: "stacks.Stack", groups: list[list[str]]) -> list[list["stacks.Stack"]]:
    """Order the stacks that --to names or, if it names none, those that follow the source."""
    from gpu_platform.problems import errors

    from .. import _fleet, project
    from .. import stack as stacks

    named = [stacks.Stack(name) for group in groups for name in group]
    for index, each in enumerate(named):
        if each._is(origin):
            raise typer.BadParameter("--from and --to name the same stack")
        if any(map(each._is, named[:index])):
            raise typer.BadParameter(f"{each.name} is named twice", param_hint="--to")
    if len(named) == 1:
        return [named]
    members = _fleet.in_order(project._required())
    if groups:
        return [[stacks.Stack(name) for name in wave] for wave in _fleet.waves(members, groups)]
    if not (followers := _fleet.followers(members, origin.name)):
        raise errors.PlatformError(
            f"No stack follows {origin.name}. List it in another stack's `promotion.after`, or name stacks with --to."
        )
    return [[stacks._named(name, origin) for name in wave] for wave in _fleet.waves(members, [followers])]
