from typing import Annotated

import typer

from . import options


def destroy(
    stack: options.Stack = None,
    purge: Annotated[bool, typer.Option("--purge", help="Then delete what is left: VOLUMES AND KEYS too.")] = False,
    with_crds: Annotated[bool, typer.Option("--crds", help="With --purge, also CRDs that have no objects.")] = False,
    no_backup: options.NoBackup = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Uninstall everything of the stack, then list or remove what stays behind."""
    from gpu_platform import errors
    from gpu_platform.cluster import kinds
    from gpu_platform.operations import leftovers

    from .. import backups, state, terminal
    from .. import stack as stacks

    if with_crds and not purge:
        raise typer.BadParameter("--crds goes with --purge")
    chosen = stacks.Stack(stack)
    space, exported = chosen.workspace(), chosen.export()
    if chosen.outputs().get("clusterUid", space.cluster_uid) != space.cluster_uid:
        raise errors.PlatformError("cluster.context leads to another cluster than this stack's. Correct it first.")
    if protected := state.protected(exported):
        raise errors.invalid(
            "protect",
            found=f"{', '.join(protected)} hold data, and are protected",
            allowed="their removal after an update with nvcf.protect and nim.protect false",
            next_step="set those that the stack has to false, run `pulumi up`, then this again",
        )
    releases, has_resources = sorted(state.releases(exported)), not state.is_empty(exported)
    if has_resources:
        terminal.say("\n  ".join([f"To remove from {space.access.context}: all that {chosen.name} made.", *releases]))
    if has_resources and not dry_run:
        terminal.confirm(f"Destroy {chosen.name}?", yes=yes)
        if not no_backup:
            backups.take(chosen)
        chosen.destroy()
    left = [] if has_resources and dry_run else leftovers.find(space)
    doomed = [each for each in left if purge and not dry_run and (with_crds or each.kind != kinds.CRD)]
    if left:
        terminal.say("\n  ".join([f"Left in {space.access.context}:", *map(str, left)]))
    if doomed:
        terminal.confirm(f"Delete {len(doomed)} of these for good, with the data in them?", yes=yes)
        in_use = leftovers.remove(space.cluster, doomed)
        doomed = [each for each in doomed if each not in in_use]
        terminal.say(f"Deleted {len(doomed)}; {len(left) - len(doomed)} CRDs stay.")
    elif any(each.note for each in left):
        terminal.say("To install afresh, first remove them with `gpuctl destroy --purge`.")
    if json:
        report = {"releases": releases, "removed": list(map(str, doomed)), "applied": not dry_run}
        terminal.print_json(report | {"left": [str(each) for each in left if each not in doomed]})
