"""Options that mean the same in every command."""

import pathlib
from typing import Annotated

import typer


def _stacks(incomplete: str) -> list[str]:
    from .. import project

    files = (project.above(pathlib.Path.cwd()) or pathlib.Path.cwd()).glob("Pulumi.*.yaml")
    return sorted(name for file in files if (name := file.stem.removeprefix("Pulumi.")).startswith(incomplete))


Stack = Annotated[
    str | None, typer.Option("--stack", "-s", help="The stack; by default the selected one.", autocompletion=_stacks)
]
Config = Annotated[pathlib.Path | None, typer.Option("--config", help="A stack file; by default that of --stack.")]
Json = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before changing anything.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the preview and stop.")]
NoBackup = Annotated[bool, typer.Option("--no-backup", help="Do not take a backup first.")]


def config_file(config: pathlib.Path | None, stack: str | None) -> pathlib.Path:
    from .. import project

    if config and stack:
        raise typer.BadParameter("give --config or --stack, not both")
    if config:
        return config
    if stack:
        return project.stack_file(project.root(), stack)
    from .. import stack as stacks

    return stacks.Stack(None).file


def component(name: str, hint: str) -> str:
    """Its config key, however it was spelt."""
    from gpu_platform.settings import stack

    for key in stack.COMPONENTS:
        if key.lower() == name.replace("-", "").lower():
            return key
    raise typer.BadParameter(f"found {name!r}; allowed: {', '.join(stack.COMPONENTS)}", param_hint=hint)
