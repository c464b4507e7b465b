import enum
import pathlib
from typing import Annotated

import typer

from . import options


class Format(enum.StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


def diff(
    stack: options.Stack = None,
    form: Annotated[Format, typer.Option("--format", help="Markdown fits in a comment on GitHub.")] = Format.TEXT,
    json: options.Json = False,
    whole: Annotated[bool, typer.Option("--all", help="Unfold every detail, and cut nothing.")] = False,
    save: Annotated[
        pathlib.Path | None, typer.Option("--save", dir_okay=False, help="Also write the whole report to this file.")
    ] = None,
) -> None:
    """Report all that the next update would change, and its fingerprint. Exits with 1 if a guard would refuse it."""
    import json as encoder

    from gpu_platform._report import building, forms, markdown

    from .. import stack as stacks
    from .. import terminal

    selected = stacks.Stack(stack)
    space = selected.workspace()
    reviewed = selected.review(space)
    report = building.of(space, reviewed)

    def shown(*, whole: bool) -> str:
        if json or form == Format.JSON:
            return encoder.dumps(forms.as_json(report, reviewed.diffs), indent=2)
        if form == Format.MARKDOWN:
            return terminal._advised(markdown.of(report, None if whole else markdown.LIMIT))
        return terminal._advised(forms.text(report, whole=whole))

    if save:
        save.write_text(shown(whole=True) + "\n", encoding="utf-8")
    print(shown(whole=whole))
    raise typer.Exit(1 if reviewed.errors else 0)
