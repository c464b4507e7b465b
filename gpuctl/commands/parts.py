from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from . import options

if TYPE_CHECKING:
    from gpu_platform.desired import specs
    from gpu_platform.reviews import review

    from .. import stack as stacks

_REBUILT = ("services", "ingress")


def update(
    stack: options.Stack = None,
    groups: Annotated[
        list[str] | None, typer.Option("--group", help="A group to update, as `gpuctl releases` lists it.")
    ] = None,
    names: Annotated[list[str] | None, typer.Option("--release", help="The name of a release to update.")] = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Update some groups or releases, and leave every other change for later."""
    from gpu_platform.diffs import reports
    from gpu_platform.problems import errors

    from .. import stack as stacks
    from .. import terminal

    if not groups and not names:
        raise typer.BadParameter("give --group or --release; `pulumi up` updates everything")
    pulumi_stack = stacks.Stack(stack)
    reviewed = _reviewed(pulumi_stack)
    releases = reviewed.plan.releases
    for option, given, known in (
        ("--group", groups, {release.group or "" for release in releases} - {""}),
        ("--release", names, {release.name for release in releases}),
    ):
        if unknown := sorted(set(given or ()) - known):
            advice = errors.suggestion(unknown[0], known) or "Run `gpuctl releases` to list the groups and releases."
            raise errors.invalid(
                option, found=f"found {unknown[0]!r}", allowed=", ".join(sorted(known)), next_step=advice
            )
    pending = {diff.release: diff for diff in reviewed.diffs}
    picked = [r for r in releases if r.id in pending and (r.group in (groups or ()) or r.name in (names or ()))]
    for release in picked:
        terminal.say(f"{release.id}: {reports.text(pending.pop(release.id))}")
    if picked:
        terminal.say(f"Left for later: {', '.join(pending) or 'no other release'}.")
    else:
        terminal.say("The selected releases have no change to deploy.")
    if picked and not dry_run:
        terminal.confirm(f"Update {len(picked)} releases?", yes=yes)
        pulumi_stack.up(f"Update {', '.join([*(groups or ()), *(names or ())])}", *_targets(picked))
    if json:
        report = {"releases": [release.id for release in picked], "left": list(pending)}
        terminal.print_json(report | {"applied": bool(picked) and not dry_run})


def rebuild(
    stack: options.Stack = None, yes: options.Yes = False, dry_run: options.DryRun = False, json: options.Json = False
) -> None:
    """Uninstall and reinstall NVCF's services and ingress, one by one. Its dependencies and their data stay."""
    from gpu_platform.problems import errors

    from .. import stack as stacks
    from .. import terminal

    pulumi_stack = stacks.Stack(stack)
    part = _reviewed(pulumi_stack).plan.parts.get("nvcf")
    if not part or not (picked := [r for r in part.releases if r.group in _REBUILT and not r.stateful]):
        raise errors.PlatformError("This stack has no NVCF services to rebuild.")
    terminal.say("\n  ".join(["To uninstall and install again:", *(release.id for release in picked)]))
    if not dry_run:
        terminal.confirm("NVCF will be down until the rebuild ends. Go ahead?", yes=yes)
        replaced = [f"--target-replace=**:Release::{release.id}" for release in picked]
        pulumi_stack.up("Rebuild services and ingress", *replaced, *_targets(picked))
    if json:
        terminal.print_json({"releases": [release.id for release in picked], "applied": not dry_run})


def _reviewed(pulumi_stack: "stacks.Stack") -> "review.Review":
    """Review the config, and refuse one that changes what guards remember. Only a whole update records that."""
    from gpu_platform._ledger import model
    from gpu_platform.plans import memo
    from gpu_platform.problems import errors

    reviewed = pulumi_stack.review()
    if reviewed.errors:
        raise errors.RefusedError(reviewed.errors)
    remembered, wanted = pulumi_stack._memo().as_tree(), model.Facts.model_validate(memo.of(reviewed.plan)).as_tree()
    pending = [f"the removal of {diff.release}" for diff in reviewed.diffs if diff.action == "remove"]
    pending += [
        f"a change of {key}" for key in sorted({*remembered, *wanted}) if remembered.get(key) != wanted.get(key)
    ]
    if pending:
        raise errors.PlatformError(f"The config holds {pending[0]}, which needs a whole update. Run `pulumi up`.")
    return reviewed


def _targets(releases: Sequence["specs.Release"]) -> list[str]:
    """Return the `--target` options for these releases and for the steps that run before and after them."""
    patterns = ["**:Restarts::*"]
    for release in releases:
        patterns += [f"**::{release.id}", f"**:Namespace::{release.namespace}", f"**:Secret::{release.namespace}/*"]
        patterns += {
            "gpu-operator": ["**:GpuOperator$**"],
            "openbao-server": ["**:OpenBaoPods::*"],
            "nvca-operator": ["**:BackendHealth::*"],
        }.get(release.role, [])
    return [f"--target={pattern}" for pattern in dict.fromkeys(patterns)]
