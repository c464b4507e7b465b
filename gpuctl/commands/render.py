from typing import Annotated

import typer

from . import options


def render(
    stack: options.Stack = None,
    releases: Annotated[
        list[str] | None,
        typer.Option("--release", help="Only this release, as NAME or NAMESPACE/NAME. Repeat for more."),
    ] = None,
    crds: Annotated[bool, typer.Option("--crds", help="Print the charts' CRDs too.")] = False,
) -> None:
    """Print the manifests that the config declares, as this cluster would get them, with secrets masked."""
    from gpu_platform._report import manifests

    from .. import stack as stacks
    from .. import terminal

    reviewed = stacks.Stack(stack).review()
    ids = []
    for name in releases or ():
        named = [release.id for release in reviewed.plan.releases if name in (release.id, release.name)]
        if not named and reviewed._grounds:
            known = ", ".join(release.name for release in reviewed.plan.releases)
            raise typer.BadParameter(f"found {name!r}; the stack's releases are: {known}", param_hint="--release")
        ids += named
    print(*manifests.documents(reviewed, ids, with_crds=crds), sep="", end="")
    if refusals := ", ".join(dict.fromkeys(finding.id for finding in reviewed.errors)):
        terminal.say(f"warning: The next update would be refused ({refusals}). `gpuctl diff` says why.")
