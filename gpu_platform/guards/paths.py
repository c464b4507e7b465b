"""Steps that vendors do not support."""

from collections.abc import Iterator

from .. import catalog, upgrade_paths, versions
from ..findings import Finding
from ..nvcf import products
from .situation import Situation


def _moves(situation: Situation) -> Iterator[tuple[str, str | None, str]]:
    """Each component's key, the version that it has, and another that it is to get."""
    for release in situation.plan.releases:
        if release.key in catalog.page("charts"):
            was = situation.was(release.role)
            start = was.version if was and was.deployed and was.chart == release.chart.name else None
            if not (start and versions.same(start, release.chart.version)):
                yield release.key, start, release.chart.version
    for plane, key in products.KEYS.items():
        start, goal = situation.product_before(plane), situation.product_after(plane)
        if goal and goal != start:
            yield key, start, goal


def skipped_step(situation: Situation) -> Iterator[Finding]:
    for key, start, goal in _moves(situation):
        if start and len(route := upgrade_paths.steps(key, start, goal)) > 1:
            yield Finding(
                id="upgrade-path",
                key=f"{key}.version",
                found=f"{start} to {goal} skips {', '.join(route[:-1])}",
                allowed=f"one update for each of these steps: {' -> '.join([start, *route])}",
                next_step=f"pulumi config set --path {key}.version {route[0]}",
                subject=f"{key}:{start}..{goal}",
            )


def bad_version(situation: Situation) -> Iterator[Finding]:
    for key, start, goal in _moves(situation):
        is_nvcf = key in products.KEYS.values()
        facts = catalog.page("compatibility")["nvcf" if is_nvcf else key]
        reason = facts.get("avoid", {}).get(goal.removeprefix("v"))
        if reason and (start or not is_nvcf):
            better = facts["published"][-1] if is_nvcf else facts["lines"]["{}.{}".format(*versions.line(goal))]["last"]
            route = upgrade_paths.steps(key, start, better) if start else [better]
            yield Finding(
                id="bad-version",
                key=f"{key}.version",
                found=f"{goal} must not be deployed: {reason}",
                allowed=" -> ".join(filter(None, [start, *route])),
                next_step=f"pulumi config set --path {key}.version {route[0]}",
                subject=f"{key}:{start or 'none'}..{goal}",
            )


def nvcf_hop(situation: Situation) -> Iterator[Finding]:
    facts = catalog.page("compatibility")["nvcf"]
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
            found=f"{start} to {goal} goes back across a release, and Cassandra's migrations only go forward",
            allowed=f"{start} or newer; NVIDIA supports no rollback of a release",
            next_step=f"keep {start}; or take only the services back, untested, with `gpuctl rollback --hold-data`",
            subject=subject,
        )
    elif start in facts["published"] and goal in facts["manual"]:
        yield Finding(
            id="nvcf-manual-hop",
            key="nvcf.version",
            found=f"{start} to {goal} needs data migrations by hand, and a plain update would lose data",
            allowed="this step, once NVIDIA's upgrade notes for it have been followed",
            next_step="follow those notes, then waive this",
            subject=subject,
        )


GUARDS = (skipped_step, bad_version, nvcf_hop)
