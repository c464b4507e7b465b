import enum
import pathlib
import shlex
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from gpu_platform.settings import _projects


class _Ci(enum.StrEnum):
    GITHUB = "github"


def init(
    folder: Annotated[pathlib.Path, typer.Argument(help="It is made if need be.")] = pathlib.Path(),
    force: Annotated[bool, typer.Option("--force", help="Renew an older project's copy of the program.")] = False,
    thin: Annotated[bool, typer.Option("--thin", help="Drop that copy, and run the installed program.")] = False,
    ci: Annotated[_Ci | None, typer.Option(help="Also write workflows that review, deploy and look for drift.")] = None,
    large_config: Annotated[
        bool, typer.Option("--large-config", help="Let a stack's config be larger than Pulumi's 128 KiB.")
    ] = False,
    renovate: Annotated[
        bool, typer.Option("--renovate", help="Also write a Renovate config that proposes newer charts.")
    ] = False,
) -> None:
    """Write a Pulumi project that runs the installed program."""
    from gpu_platform.settings import _projects
    from gpu_platform.tools import programs

    from .. import scaffold, terminal

    if force and thin:
        raise typer.BadParameter("--force renews the copy that --thin drops; give one of them")
    # A program of the user's own may need the relay or the Renovate config, and nothing else of ours.
    is_users_own = (existing := _projects.at(folder)) and existing.name != "gpu-platform"
    if ci or not (is_users_own and (large_config or renovate)):
        written = scaffold.write(folder.absolute(), force=force, thin=thin, _for_runners=bool(ci))
        kept = "" if "__main__.py" in written else " Its __main__.py is as it was."
        terminal.say(f"Wrote {len(written)} files in {folder.absolute()}.{kept}")
    if large_config and (project := _projects.at(folder)):
        scaffold._add_relay(project)
        terminal.say(f"{project.file.name} now uses the relay in {_projects.RELAY}/. Commit both.")
    if ci:
        new, differing = scaffold._write_workflows(folder.resolve())
        if new:
            terminal.say(f"Wrote {len(new)} workflows in {new[0].parent}. stack.yml lists the variables to set.")
        for path in differing:
            terminal.say(f"{path} differs from ours, and is as it was. To get ours, delete it and run this again.")
    if renovate and (project := _projects.at(folder)):
        _write_renovate_config(project)
    if is_users_own:
        return
    steps = ["gpuctl sandbox up", 'eval "$(gpuctl sandbox env)"', "pulumi up"]
    if ci or not programs._is_pinned("kube-apiserver"):
        steps = ['eval "$(sh setup.sh)"', "pulumi login", "pulumi stack init staging", "gpuctl doctor"]
    print("Next:", f"cd {shlex.quote(str(folder))}", *steps, sep="\n  ")


def _write_renovate_config(project: "_projects.Project") -> None:
    from gpu_platform.files import cache

    from .. import scaffold, terminal

    path, content = scaffold._renovate_config(project)
    if not path.exists():
        cache.write_atomically(path, content)
        terminal.say(f"Wrote {path}.")
    elif path.read_bytes() != content:
        terminal.say(f"{path} differs from ours, and is as it was. To get ours, delete it and run this again.")
    if path.name == scaffold._RENOVATE_PRESET:
        preset = f"local>OWNER/REPOSITORY:{path.stem}"
        terminal.say(f"This repository has a Renovate config already. Add `{preset}` to its `extends`.")
