import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options

if TYPE_CHECKING:
    from gpu_platform.operations import status as statuses

    from .. import _overview


def status(
    stack: options.Stack = None,
    every: Annotated[bool, typer.Option("--all", help="Every stack of the project, one row each.")] = False,
    json: options.Json = False,
) -> None:
    """Show each release: desired, deployed and healthy. Exits with 1 if a stack cannot be read."""
    is_whole = _show_fleet(json) if every else _show_stack(stack, json)
    raise typer.Exit(0 if is_whole else 1)


def _show_stack(name: str | None, json: bool) -> bool:
    """Return whether the stack could be read."""
    from gpu_platform.operations import status as statuses
    from gpu_platform.plans import whole
    from gpu_platform.problems import errors

    from .. import stack as stacks
    from .. import terminal

    target = stacks.Stack(name)
    try:
        space = target.workspace()
        listed = sorted({*target.releases(), *target.records(space)})
        rows = statuses.rows(space, whole.plan(space.settings, target.root), listed)
    except errors.PlatformError as error:
        terminal.say(f"error: {target.name}: {error}")
        if json:
            terminal.print_json({"stacks": {}, "errors": {target.name: str(error)}})
        return False
    if json:
        terminal.print_json({"stacks": {target.name: _releases_as_json(rows)}, "errors": {}})
    else:
        terminal.print_table(["RELEASE", "DESIRED", "DEPLOYED", "STATUS", "HEALTH"], map(_release_cells, rows))
    return True


def _release_cells(row: "statuses.Row") -> list[str | None]:
    return [row.release, row.desired, row.deployed, row.status, "healthy" if row.healthy else "\n".join(row.problems)]


def _releases_as_json(rows: Sequence["statuses.Row"]) -> list[dict[str, Any]]:
    return [dataclasses.asdict(row) | {"healthy": row.healthy} for row in rows]


def _show_fleet(json: bool) -> bool:
    """Return whether every stack could be read."""
    from gpu_platform.operations import _running

    from .. import _overview, terminal

    found = _overview.read()
    summaries = {name: each for name, each in found.items() if isinstance(each, _overview.Summary)}
    failures = {name: terminal._one_line(each) for name, each in found.items() if isinstance(each, Exception)}
    behind = _running.lagging({name: summary.versions() for name, summary in summaries.items()})
    if json:
        releases = {name: _releases_as_json(summary.releases) for name, summary in summaries.items()}
        fleet = {name: _summary_as_json(summary, behind[name]) for name, summary in summaries.items()}
        terminal.print_json({"stacks": releases, "errors": failures, "fleet": fleet})
    else:
        rows = {name: _summary_cells(summary, behind[name]) for name, summary in summaries.items()}
        rows |= {name: [*[""] * 5, f"cannot be read: {reason}"] for name, reason in failures.items()}
        terminal.print_table(
            ["STACK", "UPDATED", "BY", "COMPONENTS", "DRIVERS", "NIM IMAGES", "NOTES"],
            ([name, *rows[name]] for name in found),
        )
    return not failures


def _summary_cells(summary: "_overview.Summary", behind: Mapping[str, str]) -> list[str]:
    last = summary.last_update
    drivers = []
    for vendor, versions in summary.drivers.items():
        for version, nodes in versions.items():
            drivers.append(
                f"{version} on {nodes} {'node' if nodes == 1 else 'nodes'}" if nodes else f"{vendor} {version}"
            )
    return [
        (last.started or "")[:16].replace("T", " ") if last else "never",
        (summary.ran_by or "unknown") if last else "",
        "\n".join(f"{key} {_version(each)}" for key, each in summary.components.items()),
        "\n".join(drivers),
        "\n".join(summary.nim_images),
        "\n".join(_notes(summary, behind)),
    ]


def _version(component: "_overview.Component") -> str:
    from gpu_platform.data import versions

    if component.deployed and component.desired and versions.same(component.deployed, component.desired):
        return component.deployed
    return f"{component.deployed or 'none'} -> {component.desired or 'none'}"


def _notes(summary: "_overview.Summary", behind: Mapping[str, str]) -> list[str]:
    notes = []
    if last := summary.last_update:
        kind = "rollback" if summary.is_rollback else last.kind
        if last.result != "succeeded":
            notes.append(f"the last {kind} has the result {last.result}")
        elif last.partial:
            notes.append(f"the last {kind} touched only some resources")
        elif kind != "update":
            notes.append("rolled back" if summary.is_rollback else "destroyed")
    notes += [f"behind: {item}, newest {version}" for item, version in behind.items()]
    # Where nothing is deployed, the versions say so.
    is_deployed = any(row.deployed for row in summary.releases)
    for row in summary.releases:
        if row.changed_by_hand:
            notes.append(f"{row.release}: changed by hand")
        elif row.problems:
            notes.append(f"{row.release}: unready")
        elif not row.healthy and (is_deployed or row.status != "absent"):
            notes.append(f"{row.release}: {row.status}")
        elif not row.desired:
            notes.append(f"{row.release}: no longer in the config")
    return notes


def _summary_as_json(summary: "_overview.Summary", behind: Mapping[str, str]) -> dict[str, Any]:
    last, update = summary.last_update, None
    if last:
        update = {"kind": last.kind, "started": last.started, "result": last.result, "partial": last.partial}
        update |= {"ranBy": summary.ran_by, "rollback": summary.is_rollback}
    return {
        "lastUpdate": update,
        "components": {key: dataclasses.asdict(each) for key, each in summary.components.items()},
        "drivers": summary.drivers,
        "nimImages": summary.nim_images,
        "behind": dict(behind),
    }
