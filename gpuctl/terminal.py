"""Talking to the user. Reports go to stdout; progress and questions to stderr. Text is never markup."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from gpu_platform.problems import errors


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR")


def say(text: str) -> None:
    print(_advised(text), file=sys.stderr, flush=True)


def _advised(text: str) -> str:
    """Rewrite the `pulumi config` commands in a text, so that they work in a project of another name."""
    if "pulumi config" not in text:
        return text
    from gpu_platform.settings import _advice

    from . import project

    return _advice.for_project(text, project._name())


def _one_line(error: errors.PlatformError) -> str:
    """The cause of an error, for a report that goes on without what could not be read."""
    if isinstance(error, errors.RefusedError):
        return "; ".join(" ".join(f"{finding.key}: {finding.found}".split()) for finding in error.findings)
    return " ".join(str(error).split())


def print_json(report: Any) -> None:
    print(json.dumps(report, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import console, table, text

    grid = table.Table(box=None, pad_edge=False)
    for heading in headings:
        grid.add_column(heading, overflow="fold")
    for row in rows:
        grid.add_row(*(text.Text("" if cell is None else str(cell)) for cell in row))
    # A pipe has no width, and a folded line is of no use to grep.
    width = None if sys.stdout.isatty() else 10_000
    screen = console.Console(width=width, color_system="auto" if wants_colour(sys.stdout) else None)
    with screen.capture() as captured:
        screen.print(grid)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def confirm(question: str, *, yes: bool) -> None:
    """Return only if the user agrees."""
    if yes:
        return
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if answer.strip().lower() not in ("y", "yes"):
        advice = "" if answer else " There is no terminal to ask on: pass --yes."
        raise errors.PlatformError(f"Declined; nothing was changed.{advice}")
