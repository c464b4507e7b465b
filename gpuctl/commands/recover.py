import typer

from . import options


def recover(
    stack: options.Stack = None, yes: options.Yes = False, dry_run: options.DryRun = False, json: options.Json = False
) -> None:
    """Clear what a failed or killed run left: locks, pending operations and half-made installs."""
    from .. import stack as stacks
    from .. import terminal
    from ..recovery import plan as plans

    chosen = stacks.Stack(stack)
    space = chosen.workspace()
    plan = plans.make(chosen, space)
    terminal.say("\n  ".join(["The plan:", *plan.steps]) if plan.steps else "There is nothing to recover.")
    applied = bool(plan.steps) and not dry_run
    if applied:
        terminal.confirm("Go ahead? No workload, volume or key is deleted.", yes=yes)
        plans.carry_out(chosen, space, plan)
        terminal.say(f"Done. Next: pulumi up --stack {chosen.name}")
    if json:
        terminal.print_json({"steps": plan.steps, "applied": applied})
    raise typer.Exit(1 if any(remedy.manual for remedy in plan.remedies) else 0)
