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
    groups: Annotated[list[str] | None, typer.Option("--group", help="A group, as in `gpuctl releases`.")] = None,
    names: Annotated[list[str] | None, typer.Option("--release", help="A release's name.")] = None,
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
    chosen = stacks.Stack(stack)
    reviewed = _reviewed(chosen)
    releases = reviewed.plan.releases
    for option, given, known in (
        ("--group", groups, {release.group or "" for release in releases} - {""}),
        ("--release", names, {release.name for release in releases}),
    ):
        for word in set(given or ()) - known:
            advice = errors.suggestion(word, known) or "see `gpuctl releases`"
            raise errors.invalid(option, found=f"found {word!r}", allowed=", ".join(sorted(known)), next_step=advice)
    pending = {diff.release: diff for diff in reviewed.diffs}
    picked = [r for r in releases if r.id in pending and (r.group in (groups or ()) or r.name in (names or ()))]
    for release in picked:
        terminal.say(f"{release.id}: {reports.text(pending.pop(release.id))}")
    terminal.say(f"Left for later: {', '.join(pending) or 'no other release'}." if picked else "They have no change.")
    if picked and not dry_run:
        terminal.confirm(f"Update {len(picked)} releases?", yes=yes)
        chosen.up(f"Update {', '.join([*(groups or ()), *(names or ())])}", *_targets(picked))
    if json:
        report = {"releases": [release.id for release in picked], "left": list(pending)}
        terminal.print_json(report | {"applied": bool(picked) and not dry_run})


def rebuild(
    stack: options.Stack = None, yes: options.Yes = False, dry_run: options.DryRun = False, json: options.Json = False
) -> None:
    """Uninstall and install NVCF's services and ingress, each in turn. Dependencies and their data stay."""
    from gpu_platform.problems import errors

    from .. import stack as stacks
    from .. import terminal

    chosen = stacks.Stack(stack)
    part = _reviewed(chosen).plan.parts.get("nvcf")
    if not part or not (picked := [r for r in part.releases if r.group in _REBUILT and not r.stateful]):
        raise errors.PlatformError("This stack has no NVCF services to rebuild.")
    terminal.say("\n  ".join(["To uninstall and install again:", *(release.id for release in picked)]))
    if not dry_run:
        terminal.confirm("NVCF is down meanwhile. Go ahead?", yes=yes)
        replaced = [f"--target-replace=**:Release::{release.id}" for release in picked]
        chosen.up("Rebuild services and ingress", *replaced, *_targets(picked))
    if json:
        terminal.print_json({"releases": [release.id for release in picked], "applied": not dry_run})


def _reviewed(chosen: "stacks.Stack") -> "review.Review":
    """A partial update brings no facts into force, so what guards remember must not be about to change."""
    from gpu_platform._ledger import model
    from gpu_platform.plans import memo
    from gpu_platform.problems import errors

    reviewed = chosen.review()
    if reviewed.errors:
        raise errors.RefusedError(reviewed.errors)
    remembered, wanted = chosen._memo().as_tree(), model.Facts.model_validate(memo.of(reviewed.plan)).as_tree()
    pending = [f"the removal of {diff.release}" for diff in reviewed.diffs if diff.action == "remove"]
    pending += [
        f"a change of {key}" for key in sorted({*remembered, *wanted}) if remembered.get(key) != wanted.get(key)
    ]
    if pending:
        raise errors.PlatformError(f"The config holds {pending[0]}, which takes a whole update. Run `pulumi up`.")
    return reviewed


def _targets(releases: Sequence["specs.Release"]) -> list[str]:
    """The releases, and the steps that belong before and after them."""
    patterns = ["**:Restarts::*"]
    for release in releases:
        patterns += [f"**::{release.id}", f"**:Namespace::{release.namespace}", f"**:Secret::{release.namespace}/*"]
        patterns += {
            "gpu-operator": ["**:GpuOperator$**"],
            "openbao-server": ["**:OpenBaoPods::*"],
            "nvca-operator": ["**:BackendHealth::*"],
        }.get(release.role, [])
    return [f"--target={pattern}" for pattern in dict.fromkeys(patterns)]
