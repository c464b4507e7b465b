import pathlib
from typing import TYPE_CHECKING, Annotated

import typer

from . import options

if TYPE_CHECKING:
    from .. import stack as stacks


def recover(
    stack: options.Stack = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    json: options.Json = False,
    new_cluster: Annotated[
        bool, typer.Option("--new-cluster", help="Move the stack from its lost cluster to an empty one at its context.")
    ] = False,
    backup: Annotated[
        pathlib.Path | None,
        typer.Option(help="With --new-cluster, the backup to restore. By default it is the newest under .backups/."),
    ] = None,
    no_backup: Annotated[
        bool, typer.Option("--no-backup", help="With --new-cluster, restore no backup and start with new keys.")
    ] = False,
) -> None:
    """Repair a stack after a failed or killed update, a lost state or a lost cluster."""
    from gpu_platform.problems import errors

    from .. import stack as stacks
    from .. import terminal
    from ..recovery import plan as plans

    if (backup or no_backup) and not new_cluster:
        raise typer.BadParameter("--backup and --no-backup go with --new-cluster")
    if backup and no_backup:
        raise typer.BadParameter("give --backup or --no-backup, not both")
    pulumi_stack = stacks.Stack(stack)
    if new_cluster:
        _move(pulumi_stack, backup, no_backup=no_backup, yes=yes, dry_run=dry_run, json=json)
        return
    space = pulumi_stack.workspace()
    plan = plans.make(pulumi_stack, space)
    terminal.say("\n  ".join(["The plan:", *plan.steps]) if plan.steps else "There is nothing to recover.")
    applied = bool(plan.steps) and not dry_run
    if applied:
        terminal.confirm("Go ahead? No workload, volume or key is deleted.", yes=yes)
        plans.carry_out(pulumi_stack, space, plan)
    if json:
        terminal.print_json({"steps": plan.steps, "applied": applied})
    if manual := [f"{remedy.release}: {remedy.manual}" for remedy in plan.remedies if remedy.manual]:
        raise errors.PlatformError("\n  ".join(["This is left for you to do:", *manual]))
    if applied:
        terminal.say(f"Done. Next: pulumi up --stack {pulumi_stack.name}")


def _move(
    pulumi_stack: "stacks.Stack", backup: pathlib.Path | None, *, no_backup: bool, yes: bool, dry_run: bool, json: bool
) -> None:
    import shlex

    from .. import terminal
    from ..recovery import _new_cluster

    space = pulumi_stack.workspace()
    move = _new_cluster.make(pulumi_stack, space, backup, no_backup=no_backup)
    terminal.say("\n  ".join([f"To move {pulumi_stack.name} to {space.access.context}:", *move.steps]))
    if not dry_run:
        terminal.confirm("Go ahead?", yes=yes)
        _new_cluster.carry_out(pulumi_stack, space, move)
    claims = "".join(f"\n       {name}" for name in move.volumes)
    then = []
    if claims:
        then.append(f"Before any update, restore these volume claims from your snapshots:{claims}")
    then.append(f"pulumi up --stack {pulumi_stack.name}")
    if move.backup:
        then.append(f"For what the config does not declare: gpuctl restore {shlex.quote(str(move.backup))}")
    terminal.say("Dry run; nothing was changed. Afterwards:" if dry_run else "Done. Next:")
    terminal.say("\n".join(f"  {number}. {text}" for number, text in enumerate(then, start=1)))
    if json:
        terminal.print_json({"steps": move.steps, "volumes": move.volumes, "applied": not dry_run})
