import dataclasses
import re
import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from . import options

if TYPE_CHECKING:
    from gpu_platform.operations import inventory

_USUAL_SYSTEM = "ubuntu22.04"


def images(
    config: options.Config = None,
    stack: options.Stack = None,
    systems: Annotated[
        list[str] | None,
        typer.Option("--os", help=f"The GPU nodes' operating system, for driver tags. The default is {_USUAL_SYSTEM}."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Ask the mirror for each chart and image, and exit with 1 if it lacks any.")
    ] = False,
    json: options.Json = False,
) -> None:
    """List every chart and image with its source and its mirror address.

    With --config, the stack's secrets are not read, so only Docker's logins are used.
    """
    from gpu_platform import catalog
    from gpu_platform.images import registry
    from gpu_platform.operations import inventory
    from gpu_platform.problems import errors
    from gpu_platform.runs import workspace

    from .. import _offline, terminal
    from .. import stack as stacks

    for system in systems or ():
        if not re.fullmatch(r"\w[\w.+-]*", system, re.ASCII):
            raise typer.BadParameter(
                f"found {system!r}, which cannot end an image's tag; give one such as {_USUAL_SYSTEM}",
                param_hint="--os",
            )
    if config:
        reader = _offline.reader(options.config_file(config, stack), None)
        space = workspace.Workspace(reader.settings(config), {}, reader.root)
    else:
        space = stacks.Stack(stack).workspace()
    found = inventory.take(space, systems or [_USUAL_SYSTEM], catalog.compatibility().newest_kubernetes)
    if check and not any(artifact.mirror for artifact in found.artifacts):
        raise errors.invalid(
            "mirror",
            found="the key is not set, so --check has no registry to ask",
            allowed="HOST[/PATH]",
            next_step="Set `mirror` to your registry, or leave out --check.",
        )
    wanted = [artifact.mirror for artifact in found.artifacts if artifact.mirror and check]
    answers = registry.ask(wanted, registry.logins_of(space.settings, space.known))
    missing = {image: answer for image, answer in answers.items() if answer[0] != "present"}
    if json:
        report = [
            dataclasses.asdict(each) | dict(zip(("state", "reason"), answers.get(each.mirror or "", ()), strict=False))
            for each in found.artifacts
        ]
        terminal.print_json({"artifacts": report, "gaps": found.gaps})
    else:
        for artifact in (each for each in found.artifacts if not check or each.mirror in missing):
            print(_line(artifact))
    if not systems and any(artifact.source.endswith(_USUAL_SYSTEM) for artifact in found.artifacts):
        terminal.say(f"Driver images are listed for {_USUAL_SYSTEM}. Pass --os if your GPU nodes run another system.")
    for reason in dict.fromkeys([*found.gaps, *(reason for _, reason in missing.values() if reason)]):
        terminal.say(f"warning: {reason}")
    if check:
        terminal.say(f"The mirror has {len(answers) - len(missing)} of {len(answers)}.")
    raise typer.Exit(1 if missing or (check and found.gaps) else 0)


def _line(artifact: "inventory.Artifact") -> str:
    if not artifact.index:
        return " ".join(filter(None, [artifact.source, artifact.mirror]))
    name, _, version = artifact.source.partition(":")
    commands = [["helm", "pull", name, "--version", version, "--repo", artifact.index]]
    if artifact.mirror:
        commands.append(["helm", "push", f"{name}-{version}.tgz", f"oci://{artifact.mirror.rpartition('/')[0]}"])
    return "# " + " && ".join(map(shlex.join, commands))
