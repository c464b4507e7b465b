from typing import Annotated

import typer


def schema(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the reference page instead.")] = False,
) -> None:
    """Print the JSON Schema of a stack file, for editors."""
    from gpu_platform.settings import reference

    print(reference.markdown() if markdown else reference.schema(), end="")
