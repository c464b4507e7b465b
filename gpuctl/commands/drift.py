import dataclasses
import itertools
from typing import Annotated

import typer

from . import options


def drift(
    stack: options.Stack = None,
    repair: Annotated[bool, typer.Option("--repair", help="Put the objects back as they were deployed.")] = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """List the objects and releases that were changed or deleted by hand. Exits with 1 if any drift remains."""
    from gpu_platform._pools import targets
    from gpu_platform.cluster import discovery
    from gpu_platform.diffs import reports
    from gpu_platform.operations import _manifest_drift, _pool_drift, status
    from gpu_platform.operations import drift as drifts
    from gpu_platform.runs import _pulumi_state, workspace

    from .. import stack as stacks
    from .. import terminal

    pulumi_stack = stacks.Stack(stack)
    space = pulumi_stack.workspace()
    records, served = pulumi_stack.records(space), discovery.served(space.cluster)
    # After a failure, live objects are between two revisions, and neither is the one to put back.
    settled = [record for name, record in records.items() if space.histories[name].latest.status == "deployed"]
    per_release = workspace.in_parallel(lambda record: drifts.find(space.cluster, record, served), settled)
    per_manifest = workspace.in_parallel(
        lambda body: _manifest_drift.find(space.cluster, body), pulumi_stack._manifests(space)
    )
    found = list(itertools.chain(*per_release, *per_manifest))
    has_operator = any(record.chart == "gpu-operator" for record in settled)
    if has_operator:
        for text in _pulumi_state.pool_targets(pulumi_stack.export()):
            if (pools := targets.Targets.model_validate_json(text)).release in records:
                found += _pool_drift.find(space.cluster, pools)
    for name in sorted({*pulumi_stack.releases(), *records} - {record.id for record in settled}):
        found.append(drifts.Drift(release=name, name="the release, which is not deployed", deleted=name not in records))
    for name, what in status._by_hand(space, records).items():
        found.append(drifts.Drift(release=name, name=f"the release, of which someone's own Helm made {what}"))

    show = terminal.say if json else print
    for each in found:
        show(f"{each.release}: {each.name} was deleted" if each.deleted else f"{each.release}: {each.name}")
        for field in each.fields:
            show(f"    to undo: {reports.field(field)}")
    repairable = [each for each in found if each.repair] if repair and not dry_run else []
    if repairable:
        terminal.confirm(f"Put {len(repairable)} objects back?", yes=yes)
        for each in repairable:
            drifts.repair(space.cluster, each)
    left = [each for each in found if each not in repairable]
    if json:
        report = [
            {"release": d.release, "object": d.name, "deleted": d.deleted, "repaired": d in repairable}
            | {"fields": [dataclasses.asdict(field) for field in d.fields]}
            for d in found
        ]
        terminal.print_json({"drift": report})
    for advice in dict.fromkeys(each._advice for each in left if each._advice):
        terminal.say(advice)
    if any(not each.repair and not each._advice for each in left):
        terminal.say(
            "--repair cannot fix all of this. Run `pulumi up --refresh`; or, where an immutable field was changed, "
            "delete the object and run `gpuctl drift --repair`. `gpuctl diff` shows what an update would change."
        )
    hint = "; see --repair" if any(not each._advice for each in left) else ""
    terminal.say(f"{len(left)} drifted{hint}." if left else "Repaired." if found else "No drift.")
    raise typer.Exit(1 if left else 0)
