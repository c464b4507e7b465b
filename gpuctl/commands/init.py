import pathlib
import shlex
from typing import Annotated

import typer


def init(
    folder: Annotated[pathlib.Path, typer.Argument(help="It is made if need be.")] = pathlib.Path(),
    force: Annotated[bool, typer.Option("--force", help="Renew an older project's copy of the program.")] = False,
    thin: Annotated[bool, typer.Option("--thin", help="Drop that copy, and run the installed program.")] = False,
) -> None:
    """Write a Pulumi project that runs the installed program."""
    from .. import scaffold, terminal

    if force and thin:
        raise typer.BadParameter("--force renews the copy that --thin drops; give one of them")
    written = scaffold.write(folder.absolute(), force=force, thin=thin)
    kept = "" if "__main__.py" in written else " Its __main__.py is as it was."
    terminal.say(f"Wrote {len(written)} files in {folder.absolute()}.{kept}")
    steps = [f"cd {shlex.quote(str(folder))}", "gpuctl sandbox up", 'eval "$(gpuctl sandbox env)"', "pulumi up"]
    print("Next:", *steps, sep="\n  ")
