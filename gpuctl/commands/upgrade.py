from typing import TYPE_CHECKING, Annotated

import typer

from . import options, verify

if TYPE_CHECKING:
    from .. import stack as stacks


def upgrade(
    component: Annotated[str, typer.Argument(help="A component's key, such as certManager.")],
    to: Annotated[str, typer.Option(help="The version to end at.")],
    stack: options.Stack = None,
    bundle: Annotated[str | None, typer.Option(help="The NVCF bundle of that version, if it is elsewhere.")] = None,
    bundle_sha256: Annotated[str | None, typer.Option(help="Its digest, if it is not NVIDIA's archive.")] = None,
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
    from gpu_platform import errors, trees, versions
    from gpu_platform.settings import parsing

    from .. import stack as stacks
    from .. import terminal, transition, upgrades
    from ..history import rollback

    key, chosen = options.component(component, "COMPONENT"), stacks.Stack(stack)
    if key in ("nim", "ascend", "cgpu"):
        raise typer.BadParameter(f"{key} has no path to walk; edit it and run `pulumi up`", param_hint="COMPONENT")
    config, start = parsing.read_raw(chosen.file), upgrades.deployed(chosen, key)
    parsing.parse(trees.merge(config, {key: {"version": to}}))
    stops = upgrades.path(key, start, to)
    if bundle and (key not in ("nvcf", "nvca") or len(stops) > 1):
        raise typer.BadParameter("it is for one step of nvcf or nvca", param_hint="--bundle")
    settled = all(entry.get("result") == "succeeded" for entry in chosen.history(1, 1))
    if settled and trees.get(chosen.last_good_config(), [key]) == config.get(key):
        # An earlier run may have been cut off between a step and its checks.
        _verify(chosen, key, start, 0 if dry_run else wait)
        stops = [] if versions.same(start, to) else stops
    terminal.say(f"{key}: {' -> '.join([start, *stops])}")

    saved = set()
    new_bundle = upgrades.Bundle(bundle, bundle_sha256) if bundle else None
    for move in upgrades.moves(chosen, key, start, stops, new_bundle):
        where = "" if move.stack is chosen else f" in {move.stack.name}"
        message = f"Upgrade {move.key} to {move.label}{where}"
        backup = not no_backup and move.stack.name not in saved
        saved.add(move.stack.name)
        last = move.stack.last_good_config() if rollback_on_failure else None
        try:
            transition.deploy(move.stack, move.config, message, yes=yes, dry_run=dry_run, backup=backup)
            if dry_run:
                break
            _verify(move.stack, move.key, move.label, wait)
        except transition.UpdateError as failure:
            if not last:
                raise
            terminal.say(f"error: {failure}")
            back, version = rollback.restored(move.config, last, move.key), trees.get(last, [move.key, "version"])
            transition.deploy(move.stack, back, f"Roll {move.key} back", yes=True, dry_run=False, backup=False)
            raise errors.PlatformError(
                f"The step to {move.label} failed, and {move.key} is back at {version}."
            ) from None
    if json:
        terminal.print_json({"component": key, "from": start, "steps": stops, "applied": not dry_run})


def _verify(chosen: "stacks.Stack", key: str, version: str, seconds: int) -> None:
    from gpu_platform.operations import verification

    from .. import terminal, transition

    results = verification.verify(chosen.workspace(), only=key, seconds=seconds)
    if failed := verify.listed(results, "failed"):
        raise transition.UpdateError(f"{key} {version} does not verify:{failed}\nMend that, then run this again.")
    terminal.say(f"Checked {key} {version}:{verify.listed(results, 'passed', 'unchecked')}")
