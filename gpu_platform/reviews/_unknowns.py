"""Previews in which the cluster or some values are not known yet. An update knows them all, and reviews anew."""

import dataclasses
from collections.abc import Collection

from .. import catalog
from .._ledger import exports
from ..data import trees
from ..guards import situation as situations
from ..guards import verdict
from ..plans import whole
from ..problems import errors
from ..problems.findings import Finding
from ..releases import ordering
from ..runs import workspace
from . import review

_NEEDS_THE_CLUSTER = (
    "object diffs and dry runs; rights; Kubernetes versions; ownership and what is installed already; CRDs; storage "
    "and room on nodes; node plans; changed values and credentials; and what failed updates have left"
)
# A chart or the API server gives these, and may object to nothing but the text that stands in for a value.
_JUDGED_BY_OTHERS = ("render", "rejected", "foreign-image", "image-missing")


def without_cluster(space: workspace.Workspace, previous: trees.Tree, remote: trees.Tree | None) -> review.Review:
    """The guards that need no cluster. The last outputs tell them which versions are deployed."""
    space.kubernetes = f"v{catalog.compatibility().newest_kubernetes}.0"
    plan, found = whole.attempt(space.settings, space.project)
    try:
        prepared = space.prepare(plan.releases)
        ordering.predecessors(prepared)
        found += [note for each in prepared for note in each.notes]
    except errors.RefusedError as refusal:
        found += refusal.findings
    last = exports.read(previous)
    situation = situations.Situation(
        plan=plan,
        before=_exported(plan, last),
        memo=last.facts.as_tree() if last.facts else {},
        remote=remote,
        known=space.known,
        idle=plan.idle_keys(),
    )
    unchecked = Finding(
        id="unchecked",
        severity="warning",
        key="kubeconfig",
        found=f"the cluster is not known yet, so these checks did not run: {_NEEDS_THE_CLUSTER}",
        next_step="Do nothing. `pulumi up` runs them once the cluster is there, before it writes to it.",
    )
    found = verdict.waive(verdict._conclude(situation, [*found, unchecked]), space.settings.allow, report_unused=False)
    return review.Review(plan=plan, findings=found)


def _exported(plan: whole.Plan, last: exports.Outputs) -> dict[str, situations.Installed]:
    """Outputs hold no values, so each release is taken to have those that it is to get."""
    values = {release.id: situations.expected_values(plan, release) for release in plan.releases}
    found = {}
    for name, state in last.confirmed.items():
        namespace, _, release = name.partition("/")
        found[name] = situations.Installed(
            name=release,
            namespace=namespace,
            chart=state.chart,
            version=state.version,
            values=values.get(name, {}),
        )
    return found


def excused(reviewed: review.Review, unknown: Collection[str]) -> review.Review:
    """With a warning in place of each error that one of these unknown settings may have caused."""

    def judged(finding: Finding) -> Finding:
        component = finding.key.partition(".values")[0].partition(".environment")[0]
        culprits = sorted(key for key in unknown if trees._is_within(key, component))
        if finding.severity != "error" or finding.id not in _JUDGED_BY_OTHERS or not culprits:
            return finding
        return Finding(
            id="unchecked",
            severity="warning",
            key=finding.key,
            found=f"it cannot be checked while {', '.join(culprits)} is unknown",
            next_step="Do nothing. `pulumi up` checks it before it writes.",
        )

    return dataclasses.replace(reviewed, findings=list(dict.fromkeys(map(judged, reviewed.findings))))
