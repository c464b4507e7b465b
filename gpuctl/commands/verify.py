import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from . import options

if TYPE_CHECKING:
    from gpu_platform.operations import verification


def verify(
    stack: options.Stack = None,
    only: Annotated[
        str | None, typer.Option(help="Check only the component with this key, such as gpuOperator or addons.lws.")
    ] = None,
    wait: Annotated[int, typer.Option(min=0, help="Retry failed checks for up to this many seconds.")] = 0,
    completion: Annotated[bool, typer.Option("--completion", help="Also ask each NIM for one completion.")] = False,
    json: options.Json = False,
) -> None:
    """Check that the platform works, which takes more than Helm's wait. Exits with 1 if a check fails."""
    from gpu_platform.operations import verification

    from .. import stack as stacks
    from .. import terminal

    component = options._component_of(stack, only, "--only") if only else None
    results = verification.verify(stacks.Stack(stack).workspace(), only=component, seconds=wait, completion=completion)
    if json:
        terminal.print_json({"checks": [dataclasses.asdict(result) for result in results]})
    else:
        terminal.print_table(["COMPONENT", "CHECK", "OUTCOME", "DETAIL"], map(dataclasses.astuple, results))
    raise typer.Exit(1 if listed(results, "failed") else 0)


def listed(results: Sequence["verification.Result"], *outcomes: str) -> str:
    return "".join(f"\n  {r.component} {r.check} {r.outcome}: {r.detail}" for r in results if r.outcome in outcomes)
