import dataclasses
from typing import TYPE_CHECKING

import typer

from . import options

if TYPE_CHECKING:
    from .._doctor import results

_OF_CONFIG = ("config", "config-size", "hidden-default", "inline-credential")


def doctor(stack: options.Stack = None, json: options.Json = False) -> None:
    """Check that this machine and your logins can update a stack. It changes nothing, and exits with 1 on a failure."""
    from .. import terminal
    from .._doctor import results

    found = results.Results()
    _examine(found, stack)
    failures = sum(each.outcome == "failed" for each in found)
    if json:
        terminal.print_json({"checks": [dataclasses.asdict(each) for each in found]})
    else:
        for each in found:
            print(terminal._advised(f"{each.outcome:9}  {each.check}: {each.detail}"))
            if each.outcome == "failed":
                print(terminal._advised(f"{'':9}  Next: {each.next_step}"))
        print(f"Problems: {failures}.")
    raise typer.Exit(1 if failures else 0)


def _examine(found: "results.Results", name: str | None) -> None:
    from gpu_platform.reviews import offline
    from gpu_platform.runs import workspace

    from .. import _offline, project
    from .._doctor import machine, platform

    has_pulumi = machine.program(found, "pulumi")
    machine.program(found, "helm")
    if not (here := found.attempt("project", project._required, "run this in a project; `gpuctl init` writes one")):
        return
    machine.python(found, here)
    pulumi_stack = machine.selected_stack(found, name) if has_pulumi else None
    if not pulumi_stack:
        found.unchecked("the stack", "passphrase")
    has_secrets = bool(pulumi_stack and machine.passphrase(found, pulumi_stack))
    if not (name := pulumi_stack.name if pulumi_stack else name):
        found.unchecked("a stack, which --stack can name", "config", "cluster", "charts", "permissions")
        return

    # Without the backend or the passphrase, most checks can still use the stack's file.
    reader, file = _offline.Reader(here.file.parent, name), here.stack_file(name)
    if pulumi_stack and has_secrets:
        space = found.attempt("config", pulumi_stack.workspace)
    else:
        space = found.attempt("config", lambda: workspace.Workspace(reader.settings(file), {}, reader.root))
    if not space:
        found.unchecked("the config", "cluster", "charts", "permissions")
        return
    if space.settings.nvcf or space.settings.nvca:
        machine.program(found, "helmfile")
    checked = offline._check(file, reader.root, None, None, reader.config) if file.exists() else space._remarks
    # What depends on the deployed versions is for the preview to say.
    refusals = [each for each in checked if each.severity == "error" and each.id in _OF_CONFIG]
    for refusal in refusals:
        found.refused("config", refusal)
    if not refusals:
        found.passed("config", file.name)
    platform.check(found, space, pulumi_stack if has_secrets else None)
