from typing import TYPE_CHECKING, Annotated

import typer

from . import options, verify

if TYPE_CHECKING:
    from .. import stack as stacks


def upgrade(
    component: Annotated[str, typer.Argument(help="A component's key, such as certManager.")],
    to: Annotated[str, typer.Option(help="The version to end at.")],
    stack: options.Stack = None,
    rollback_on_failure: Annotated[
        bool, typer.Option("--rollback-on-failure", help="Undo the step that fails, or fails to verify.")
    ] = False,
    wait: Annotated[int, typer.Option(min=0, help="Seconds that each step has to verify.")] = 300,
    no_backup: options.NoBackup = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Walk the supported path to a version, verifying each step. Run it again to resume."""
    from gpu_platform import errors, trees, upgrade_paths, versions
    from gpu_platform.settings import parsing

    from .. import stack as stacks
    from .. import terminal, transition

    key, chosen = options.component(component, "COMPONENT"), stacks.Stack(stack)
    config = parsing.read_raw(chosen.file)

    def at(version: str) -> trees.Tree:
        return trees.merge(config, {key: {"version": version}})

    start, settled = _deployed(chosen, key)
    parsing.parse(at(to))
    steps = upgrade_paths.steps(key, start, to)
    if unknown := [step for step in steps if step.endswith("x")]:
        raise errors.PlatformError(
            f"The path leads through {unknown[0]}, which the catalog lacks. Upgrade to that first."
        )
    if settled and versions.same(str(trees.get(config, [key, "version"])), start):
        # An earlier run may have been cut off between a step and its checks.
        _verify(chosen, key, start, 0 if dry_run else wait)
        steps = [] if versions.same(start, to) else steps
    terminal.say(f"{key}: {' -> '.join([start, *steps])}")

    for number, (last, step) in enumerate(zip([start, *steps], steps[:1] if dry_run else steps, strict=False)):
        backup = not no_backup and number == 0
        try:
            transition.deploy(chosen, at(step), f"Upgrade {key} to {step}", yes=yes, dry_run=dry_run, backup=backup)
            if not dry_run:
                _verify(chosen, key, step, wait)
        except transition.UpdateError as failure:
            if not rollback_on_failure:
                raise
            terminal.say(f"error: {failure}")
            transition.deploy(chosen, at(last), f"Roll {key} back to {last}", yes=True, dry_run=False, backup=False)
            raise errors.PlatformError(f"The step to {step} failed, and {key} is back at {last}.") from None
    if json:
        terminal.print_json({"component": key, "from": start, "steps": steps, "applied": not dry_run})


def _deployed(chosen: "stacks.Stack", key: str) -> tuple[str, bool]:
    """The version that runs, and whether the last update succeeded."""
    from gpu_platform import catalog, errors, trees

    version = trees.get(chosen.outputs(), ["memo", key, "version"])
    if facts := catalog.page("charts").get(key):
        records = chosen.records(chosen.workspace()).values()
        version = next((record.version for record in records if record.chart == facts["chart"]), None)
    if not version:
        raise errors.PlatformError(f"This stack has not deployed {key}. Set {key}.version and run `pulumi up`.")
    return version, chosen.history(1, 1)[0].get("result") == "succeeded"


def _verify(chosen: "stacks.Stack", key: str, version: str, seconds: int) -> None:
    from gpu_platform.operations import verification

    from .. import terminal, transition

    results = verification.verify(chosen.workspace(), only=key, seconds=seconds)
    if failed := verify.listed(results, "failed"):
        raise transition.UpdateError(f"{key} {version} does not verify:{failed}\nMend that, then run this again.")
    terminal.say(f"Checked {key} {version}:{verify.listed(results, 'passed', 'unchecked')}")
