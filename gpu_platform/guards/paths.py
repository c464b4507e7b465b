"""Steps that vendors do not support."""

from collections.abc import Iterable, Iterator

from .. import catalog
from ..catalog import upgrade_paths
from ..data import versions
from ..nvcf import products
from ..problems.findings import Finding
from ..settings import _table
from .situation import Situation


def _moves(situation: Situation) -> Iterator[tuple[str, str | None, str]]:
    """Yield the key, the installed version and the wanted version of each component whose version changes."""
    for release in situation.plan.releases:
        if release.key in _table.charts():
            was = situation.was(release.role)
            start = was.version if was and was.deployed and was.chart == release.chart.name else None
            if not (start and versions.same(start, release.chart.version)):
                yield release.key, start, release.chart.version
    for plane, key in products.KEYS.items():
        start, goal = situation.product_before(plane), situation.product_after(plane)
        if goal and goal != start:
            yield key, start, goal


def skipped_step(situation: Situation) -> Iterator[Finding]:
    """Prevent a jump over a version that the vendor requires on the way, with its migrations."""
    for key, start, goal in _moves(situation):
        if start and len(route := upgrade_paths.steps(key, start, goal)) > 1:
            yield Finding(
                id="upgrade-path",
                key=f"{key}.version",
                found=f"the step from {start} to {goal} skips {', '.join(route[:-1])}",
                allowed=f"one update for each of these steps: {' -> '.join([start, *route])}",
                next_step=f"pulumi config set --path {key}.version {route[0]}",
                subject=f"{key}:{start}..{goal}",
            )


def _crosses(start: str, goal: str, milestones: Iterable[str]) -> list[str]:
    """Return those of NVCF's versions that this step reaches or passes. A candidate counts as its release."""
    low, high = versions.parse(start), versions.parse(goal).finalize_version()
    return [version for version in milestones if low < versions.parse(version) <= high]


def _unlisted_start(situation: Situation) -> Iterator[Finding]:
    """Prevent an upgrade from a version that the catalog lacks from passing as a supported step."""
    facts = catalog.compatibility().nvcf
    for key, start, goal in _moves(situation):
        if not start or upgrade_paths.is_listed(key, start) or len(upgrade_paths.steps(key, start, goal)) > 1:
            continue
        reason = f"the catalog lacks {start}"
        if key not in products.KEYS.values():
            if versions.line(start) != versions.line(goal):
                yield _unknown_path(key, start, goal, reason, is_refused=False)
            continue
        is_manual = key == "nvcf" and _crosses(start, goal, facts.manual)
        if versions.parse(start) < versions.parse(goal) and not is_manual:
            # NVIDIA stages the step to each release that we know of, so it must not pass for a plain update.
            yield _unknown_path(key, start, goal, reason, is_refused=bool(_crosses(start, goal, facts.published)))


def _unnamed_start(situation: Situation) -> Iterator[Finding]:
    """Prevent an upgrade of an NVCF plane of unknown version from passing as a first install."""
    for plane, key in products.KEYS.items():
        goal = situation.product_after(plane)
        if not goal or situation.product_before(plane):
            continue
        for release in situation.plan.parts[key].releases:
            was = situation.before.get(release.id)
            if was and was.deployed and was.chart == release.chart.name and was.version != release.chart.version:
                reason = f"the deployed charts ({was.chart} {was.version} and others) match no version in the catalog"
                yield _unknown_path(key, "unknown", goal, reason, is_refused=upgrade_paths.is_listed(key, goal))
                break


def _unknown_path(key: str, start: str, goal: str, reason: str, *, is_refused: bool) -> Finding:
    next_step = "Find this step in the vendor's upgrade notes, and follow them."
    return Finding(
        id="upgrade-path",
        severity="error" if is_refused else "warning",
        key=f"{key}.version",
        found=f"{reason}, so no supported path to {goal} is known",
        next_step=f"{next_step} Then add the waiver to `allow`." if is_refused else next_step,
        subject=f"{key}:{start}..{goal}",
    )


def _leaving_bad_version(situation: Situation) -> Iterator[Finding]:
    """Warn of the side effects of leaving a faulty version, such as certificates that get new keys."""
    for key, start, goal in _moves(situation):
        facts = catalog.compatibility().of(key)
        if start and (effect := facts.leaving.get(start.removeprefix("v"))):
            yield Finding(
                id="leaving-bad-version",
                severity="warning",
                key=f"{key}.version",
                found=f"when {start} is replaced by {goal}, {effect}",
                next_step=f"Do not stay on {start}. Run `gpuctl backup` first, "
                "and update at a time when this does no harm.",
            )


def bad_version(situation: Situation) -> Iterator[Finding]:
    """Prevent the deployment of a version that is known to be faulty."""
    facts = catalog.compatibility()
    for key, start, goal in _moves(situation):
        is_nvcf = key in products.KEYS.values()
        reason = facts.of(key).avoid.get(goal.removeprefix("v"))
        if reason and (start or not is_nvcf):
            line = None if is_nvcf else facts.operators[key].line_of(goal)
            better = line.last if line else facts.nvcf.published[-1]
            route = upgrade_paths.steps(key, start, better) if start else [better]
            yield Finding(
                id="bad-version",
                key=f"{key}.version",
                found=f"{goal} must not be deployed: {reason}",
                allowed=f"this path: {' -> '.join([start, *route])}" if start else better,
                next_step=f"pulumi config set --path {key}.version {route[0]}",
                subject=f"{key}:{start or 'none'}..{goal}",
            )


def nvcf_hop(situation: Situation) -> Iterator[Finding]:
    """Prevent an NVCF step that would damage its data: a downgrade, or one that needs migrations by hand."""
    facts = catalog.compatibility().nvcf
    start, goal = situation.product_before("control"), situation.product_after("control")
    if not start or not goal or (products.canonical(start) or start) == (products.canonical(goal) or goal):
        return
    subject = f"nvcf:{start}..{goal}"
    if versions.parse(goal) < versions.parse(start):
        if situation.settings.nvcf and situation.settings.nvcf.hold:
            return
        yield Finding(
            id="nvcf-downgrade",
            key="nvcf.version",
            found=f"NVCF would go back from {start} to {goal}. Cassandra's migrations only go forward, "
            "and NVIDIA supports no rollback of a release",
            next_step=f"Keep nvcf.version at {start}. To take only the services back, which NVIDIA has not tested, "
            "run `gpuctl rollback --hold-data`.",
            subject=subject,
        )
    elif _crosses(start, goal, facts.manual):
        yield Finding(
            id="nvcf-manual-hop",
            key="nvcf.version",
            found=f"the step from {start} to {goal} needs data migrations by hand, and a plain update would lose data",
            next_step="Follow NVIDIA's upgrade notes for this step, then add the waiver to `allow`.",
            subject=subject,
        )


GUARDS = (skipped_step, _unlisted_start, _unnamed_start, bad_version, _leaving_bad_version, nvcf_hop)
