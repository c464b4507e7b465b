import dataclasses
from typing import TYPE_CHECKING, Annotated

import typer

from . import options

if TYPE_CHECKING:
    from gpu_platform.operations import status as statuses


def status(
    stack: options.Stack = None,
    every: Annotated[bool, typer.Option("--all", help="Every stack of the project, as a matrix.")] = False,
    json: options.Json = False,
) -> None:
    """Show each release: desired, deployed and healthy. Exits with 1 if a stack cannot be read."""
    from gpu_platform.operations import status as statuses
    from gpu_platform.plans import whole
    from gpu_platform.problems import errors

    from .. import stack as stacks
    from .. import terminal

    rows: dict[str, list[statuses.Row]] = {}
    failures = {}
    for chosen in stacks.every() if every else [stacks.Stack(stack)]:
        try:
            space = chosen.workspace()
            listed = sorted({*chosen.releases(), *chosen.records(space)})
            rows[chosen.name] = statuses.rows(space, whole.plan(space.settings, chosen.root), listed)
        except errors.PlatformError as error:
            failures[chosen.name] = str(error)
            terminal.say(f"error: {chosen.name}: {error}")
    if json:
        report = {
            name: [dataclasses.asdict(row) | {"healthy": row.healthy} for row in found] for name, found in rows.items()
        }
        terminal.print_json({"stacks": report, "errors": failures})
    elif every:
        cells = {name: {row.release: _cell(row) for row in found} for name, found in rows.items()}
        releases = dict.fromkeys(release for column in cells.values() for release in column)
        terminal.print_table(
            ["RELEASE", *cells], ([r, *(column.get(r) for column in cells.values())] for r in releases)
        )
    elif rows:
        terminal.print_table(
            ["RELEASE", "DESIRED", "DEPLOYED", "STATUS", "HEALTH"],
            (
                [
                    row.release,
                    row.desired,
                    row.deployed,
                    row.status,
                    "healthy" if row.healthy else "\n".join(row.problems),
                ]
                for found in rows.values()
                for row in found
            ),
        )
    raise typer.Exit(1 if failures else 0)


def _cell(row: "statuses.Row") -> str:
    version = row.deployed if row.current else f"{row.deployed or 'none'} -> {row.desired or 'none'}"
    trouble = "changed by hand" if row.changed_by_hand else "unready" if row.problems else row.status
    return f"{version}" if row.healthy else f"{version} ({trouble})"
