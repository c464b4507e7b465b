import json as jsonlib
import pathlib
from typing import Annotated

import typer

from . import options


def backup(
    stack: options.Stack = None,
    output: Annotated[
        pathlib.Path | None, typer.Option(help="The archive to write. By default it is a new file under .backups/.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Save NIM and cert-manager resources, the ClusterPolicy, CRDs, Helm values and key Secrets, but not volumes."""
    from .. import backups, terminal
    from .. import stack as stacks

    report = backups.take(stacks.Stack(stack), output)
    if json:
        terminal.print_json(report)


def restore(
    file: Annotated[pathlib.Path, typer.Argument(help="An archive from `gpuctl backup`.")],
    stack: options.Stack = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Also undo edits to live resources, except to Secrets and CRDs.")
    ] = False,
    values_to: Annotated[
        pathlib.Path | None, typer.Option(help="Only write the Helm values, secrets included, into this new folder.")
    ] = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Create the objects that are in a backup and are missing from the cluster."""
    from gpu_platform._ledger import proof
    from gpu_platform.files import archives
    from gpu_platform.operations import snapshots
    from gpu_platform.problems import errors

    from .. import backups, terminal
    from .. import stack as stacks

    pulumi_stack = stacks.Stack(stack)
    about, content = backups.read(pulumi_stack, file)
    if values_to:
        files = {f"{name}.json": jsonlib.dumps(values, indent=2).encode() for name, values in content["values"].items()}
        if not dry_run:
            values_to.mkdir(mode=0o700)
            archives.write(files, values_to)
        terminal.say("\n".join(str(values_to / name) for name in files))
        return
    space = pulumi_stack.workspace()
    steps = snapshots.steps(space.cluster, content["objects"], overwrite=overwrite)
    origin = "this cluster" if about["clusterUid"] == space.cluster_uid else "ANOTHER cluster"
    terminal.say(
        f"This is a backup of {about['stack']}, taken from {origin} at {about['created']}. {backups.NOT_INCLUDED}"
    )
    for lack in about.get("lacks", ()):
        terminal.say(f"It also lacks {lack}.")
    for step in steps:
        remark = ", which differs from the backup" if step.action == "keep" else ""
        terminal.say(f"  {step.action} {step.name}{remark}")
    writes = [step for step in steps if step.action != "keep" and not dry_run]
    if writes:
        terminal.confirm(f"Restore {len(writes)} objects?", yes=yes)
    failures = snapshots.restore(space.cluster, writes)
    if json:
        report = [{"object": step.name, "action": step.action} for step in steps]
        terminal.print_json({"steps": report, "applied": bool(writes), "failures": failures})
    if failures:
        heading = "These objects were not restored. Fix the causes, then run `gpuctl restore` again:"
        raise errors.PlatformError("\n  ".join([heading, *failures]))
    terminal.say(f"Restored {len(writes)} objects.")
    if keys := [step.name for step in steps if step.action == "keep" and step.body["metadata"]["name"] in proof.KEYS]:
        raise errors.PlatformError(
            f"The cluster's keys differ from those in the backup ({', '.join(keys)}), so volumes that were saved with "
            "the backup will not open here. To bring those volumes back, see docs/lost-cluster.md."
        )
