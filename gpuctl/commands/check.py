import pathlib
import re
from typing import Annotated

import typer

from . import options


def check(
    config: options.Config = None,
    stack: options.Stack = None,
    earlier: Annotated[
        pathlib.Path | None,
        typer.Option("--from", help="The stack file that is deployed now. The upgrade from it is checked too."),
    ] = None,
    kubernetes: Annotated[str | None, typer.Option(help="The cluster's Kubernetes version, such as 1.34.")] = None,
    json: options.Json = False,
) -> None:
    """Run the guards that need no cluster. Exits with 1 if any finding is an error."""
    from gpu_platform.reviews import offline

    from .. import _offline, terminal

    if kubernetes and not re.match(r"v?\d+\.\d+", kubernetes):
        raise typer.BadParameter(f"found {kubernetes!r}; allowed: a version such as 1.34", param_hint="--kubernetes")
    file = options.config_file(config, stack)
    reader = _offline.reader(file, stack)
    found = offline._check(file, reader.root, earlier, kubernetes, reader.config)
    failures = sum(finding.severity == "error" for finding in found)
    if json:
        terminal.print_json({"findings": [finding.as_json() for finding in found]})
    else:
        for finding in found:
            print(terminal._advised(f"{finding.severity}: {finding}"))
        print(f"Errors: {failures}. Warnings: {len(found) - failures}.")
    raise typer.Exit(1 if failures else 0)
