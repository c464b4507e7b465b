import pathlib
import shlex
from typing import Annotated

import typer


def init(
    folder: Annotated[pathlib.Path, typer.Argument(help="It is made if need be.")] = pathlib.Path(),
    force: Annotated[bool, typer.Option("--force", help="Overwrite the program's files; never a stack's.")] = False,
) -> None:
    """Write a Pulumi project that runs this version of the program."""
    from .. import scaffold, terminal

    terminal.say(f"Wrote {len(scaffold.write(folder.absolute(), force=force))} files in {folder.absolute()}.")
    steps = [f"cd {shlex.quote(str(folder))}", "gpuctl sandbox up", 'eval "$(gpuctl sandbox env)"', "pulumi up"]
    print("Next:", *steps, sep="\n  ")
