import dataclasses
from typing import Annotated

import typer

from . import options


def drift(
    stack: options.Stack = None,
    repair: Annotated[bool, typer.Option("--repair", help="Put back what was deployed.")] = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """List objects that were edited or deleted, and releases that were changed, by hand. Exits with 1 if any remain."""
    from gpu_platform._pools import targets
    from gpu_platform.cluster import discovery
    from gpu_platform.diffs import reports
    from gpu_platform.operations import _manifest_drift, _pool_drift, status
    from gpu_platform.operations import drift as drifts
    from gpu_platform.runs import _pulumi_state, workspace

    from .. import stack as stacks
    from .. import terminal

    chosen = stacks.Stack(stack)
    space = chosen.workspace()
    records, served = chosen.records(space), discovery.served(space.cluster)
    # After a failure, live objects are between two revisions, and neither is the one to put back.
    settled = [record for name, record in records.items() if space.histories[name].latest.status == "deployed"]
    per_release = workspace.in_parallel(lambda record: drifts.find(space.cluster, record, served), settled)
    per_manifest = workspace.in_parallel(
        lambda body: _manifest_drift.find(space.cluster, body), chosen._manifests(space)
    )
    found = [each for listed in (*per_release, *per_manifest) for each in listed]
    has_operator = any(record.chart == "gpu-operator" for record in settled)
    for text in _pulumi_state.pool_targets(chosen.export()) if has_operator else ():
        if (pools := targets.Targets.model_validate_json(text)).release in records:
            found += _pool_drift.find(space.cluster, pools)
    for name in sorted({*chosen.releases(), *records} - {record.id for record in settled}):
        found.append(drifts.Drift(release=name, name="the release, which is not deployed", deleted=name not in records))
    for name, what in status._by_hand(space, records).items():
        found.append(drifts.Drift(release=name, name=f"the release, of which someone's own Helm made {what}"))

    show = terminal.say if json else print
    for each in found:
        show(f"{each.release}: {each.name}{' was deleted' * each.deleted}")
        for field in each.fields:
            show(f"    to undo: {reports.field(field)}")
    mendable = [each for each in found if each.repair] if repair and not dry_run else []
    if mendable:
        terminal.confirm(f"Put {len(mendable)} objects back?", yes=yes)
        for each in mendable:
            drifts.repair(space.cluster, each)
    left = [each for each in found if each not in mendable]
    if json:
        report = [
            {"release": d.release, "object": d.name, "deleted": d.deleted, "repaired": d in mendable}
            | {"fields": [dataclasses.asdict(field) for field in d.fields]}
            for d in found
        ]
        terminal.print_json({"drift": report})
    for advice in dict.fromkeys(each._advice for each in left if each._advice):
        terminal.say(advice)
    if any(not each.repair and not each._advice for each in left):
        terminal.say(
            "Some of it needs `pulumi up --refresh`, or deleting the object and repairing again. See `gpuctl diff`."
        )
    hint = "; see --repair" * any(not each._advice for each in left)
    terminal.say(f"{len(left)} drifted{hint}." if left else "Repaired." if found else "No drift.")
    raise typer.Exit(1 if left else 0)
