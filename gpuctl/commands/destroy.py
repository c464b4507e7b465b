from typing import Annotated

import typer

from . import options


def destroy(
    stack: options.Stack = None,
    purge: Annotated[
        bool, typer.Option("--purge", help="Also delete what the stack created and left behind, VOLUMES AND KEYS too.")
    ] = False,
    with_crds: Annotated[
        bool, typer.Option("--crds", help="With --purge, also delete the CRDs that have no objects.")
    ] = False,
    no_backup: options.NoBackup = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Uninstall everything that the stack deployed, then list or delete what stays behind."""
    from gpu_platform.cluster import kinds
    from gpu_platform.operations import leftovers

    from .. import _removal, backups, state, terminal
    from .. import stack as stacks

    if with_crds and not purge:
        raise typer.BadParameter("--crds goes with --purge")
    pulumi_stack = stacks.Stack(stack)
    space, exported = pulumi_stack.workspace(), pulumi_stack.export()
    is_guest = _removal.is_guest(space)
    scope = f"the platform of {pulumi_stack.name}" if is_guest else f"all that {pulumi_stack.name} made"
    exported = state._platform_alone(exported) if is_guest else exported
    _removal.require_safe(pulumi_stack, space, exported)
    releases, has_resources = sorted(state.releases(exported)), not state.is_empty(exported)
    # The ledger has the manifests of a state that was lost.
    has_resources = has_resources or (not is_guest and bool(space._recall().own.manifests))
    if has_resources:
        terminal.say("\n  ".join([f"To remove from {space.access.context}: {scope}.", *releases]))
    if has_resources and not dry_run:
        terminal.confirm(f"Destroy {scope if is_guest else pulumi_stack.name}?", yes=yes)
        _removal.destroy(pulumi_stack, space, backup=not no_backup)
    ledger = _removal.foreseen(pulumi_stack, space) if dry_run else space._recall().own
    ours, kept = leftovers._survey(space, ledger, releases if dry_run else ())
    to_delete = [each for each in ours if purge and (with_crds or each.kind != kinds.CRD)]
    spared = [each for each in ours if each not in to_delete]
    for heading, lines in (
        ("To delete for good", list(map(str, to_delete))),
        (f"Left in {space.access.context}", list(map(str, spared))),
        ("Never purged", [f"{each}: {reason}" for each, reason in kept.items()]),
    ):
        if lines:
            terminal.say("\n  ".join([f"{heading}:", *lines]))
    removed = []
    if to_delete and not dry_run:
        terminal.confirm(f"Delete these {len(to_delete)} objects for good, with the data in them?", yes=yes)
        if not (no_backup or has_resources) and any("KEY" in each.note for each in to_delete):
            backups.take(pulumi_stack)
        in_use = _removal.purge(space, to_delete)
        removed = [each for each in to_delete if each not in in_use]
        terminal.say("\n  ".join([f"Deleted {len(removed)}.", *(f"{each} stays: it is in use" for each in in_use)]))
    elif any(each.note for each in spared):
        terminal.say("Before you install afresh, delete the volumes and keys above with `gpuctl destroy --purge`.")
    if json:
        left = [str(each) for each in (*ours, *kept) if each not in removed]
        report = {"releases": releases, "removed": list(map(str, removed)), "left": left, "applied": not dry_run}
        terminal.print_json(report | {"kept": {str(each): reason for each, reason in kept.items()}})
