"""Options that mean the same in every command."""

import pathlib
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer


def _stacks(incomplete: str) -> list[str]:
    from .. import project

    here = project._here()
    return [name for name in (here.stacks() if here else ()) if name.startswith(incomplete)]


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


def component(name: str, hint: str, configs: Callable[[], Iterable[dict[str, Any]]] = tuple) -> str:
    """Return a component's config key, however it was spelt. An add-on of `configs` may be NAME or addons.NAME."""
    from gpu_platform.settings import _by_component, _table

    for key in _table.top_keys():
        if key.lower() == name.replace("-", "").lower():
            return key
    addons = dict.fromkeys(key for config in configs() for key in _by_component.addons(config))
    for key in (name, _table.addon(name).key):
        if key in addons:
            return key
    raise typer.BadParameter(f"found {name!r}; allowed: {', '.join([*_table.top_keys(), *addons])}", param_hint=hint)


def _component_of(stack: str | None, name: str, hint: str, *, ever: bool = False) -> str:
    """Like `component`, with the stack's add-ons. With `ever`, those that only its history has count too."""

    def configs() -> Iterable[dict[str, Any]]:
        from gpu_platform.problems import errors

        from .. import stack as stacks
        from ..history import updates

        try:
            target = stacks.Stack(stack)
            past = updates.read(target.history) if ever else ()
            return [target._config.raw(), *(update.config for update in past)]
        except errors.PlatformError:
            # Without its stack, an add-on's own key is taken at its word, and the command says what is wrong.
            return [{"addons": {name.partition(".")[2]: {}}}] if name.startswith("addons.") else []

    return component(name, hint, configs)
