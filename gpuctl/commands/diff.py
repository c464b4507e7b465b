import dataclasses
import enum
from typing import Annotated

import typer

from . import options


class Format(enum.StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


def diff(
    stack: options.Stack = None,
    form: Annotated[Format, typer.Option("--format")] = Format.TEXT,
    json: options.Json = False,
) -> None:
    """Show every object that the next update would change. Exits with 1 if a guard would refuse it."""
    from gpu_platform.diffs import reports
    from gpu_platform.rollouts import reports as rollout_reports

    from .. import stack as stacks
    from .. import terminal

    reviewed = stacks.Stack(stack).review()
    window = reviewed.plan.settings.consent.nodes
    if json or form == Format.JSON:
        releases = [dataclasses.asdict(each) for each in reviewed.diffs]
        terminal.print_json({"releases": releases, "findings": [finding.as_json() for finding in reviewed.findings]})
    elif form == Format.MARKDOWN:
        print(terminal._advised(reports.markdown(reviewed.diffs, reviewed.findings)))
    else:
        blocks = [f"{each.release}: {reports.text(each, most=None)}" for each in reviewed.diffs]
        blocks += filter(None, (rollout_reports.text(fleet, window) for fleet in reviewed.fleets))
        blocks += [terminal._advised(f"{finding.severity}: {finding}") for finding in reviewed.findings]
        print(*blocks, *["No release changes."] * (not reviewed.diffs and not reviewed.errors), sep="\n\n")
    raise typer.Exit(1 if reviewed.errors else 0)
