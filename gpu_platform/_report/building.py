"""From a review to its report."""

import sys
from collections.abc import Iterator

from ..diffs import _lines, reports
from ..reviews import review
from ..rollouts import reports as rollout_reports
from ..runs import workspace
from . import digests, fingerprints, gathering, model, summary


def of(space: workspace.Workspace, reviewed: review.Review, *, is_known: bool = True) -> model.Report:
    """`is_known` is false in a preview that lacks some of the settings, which then has no fingerprint."""
    changes = gathering.changes(space, reviewed)
    by_subject = digests.of(reviewed, changes)
    is_approvable = is_known and bool(reviewed._grounds) and not reviewed.errors
    sections = [*_sections(changes), *_nodes(reviewed), *_findings(reviewed)]
    return model.Report(
        stack=space._owner,
        summary=summary.of(changes, reviewed.findings),
        sections=sorted(sections, key=lambda section: list(model.HEADINGS).index(section.part)),
        changes=changes,
        findings=reviewed.findings,
        fingerprint=fingerprints.of(space._owner, by_subject) if is_approvable else None,
        digests=by_subject,
    )


def of_object(change: model.ObjectChange) -> model.Section:
    lines = [*_lines.of_fields(change.fields), *change.content.splitlines()]
    if change.restarts:
        lines.insert(0, "restarts its pods")
    if change.loses:
        lines.insert(0, f"loses {change.loses}")
    if change.stays:
        lines.insert(0, f"stays in the cluster: {change.stays}")
    headline = f"{change.action}, from {change.key}" if change.key and change.action != "delete" else change.action
    return model.Section("yours", change.name, headline, tuple(lines))


def _sections(changes: model.Changes) -> Iterator[model.Section]:
    yield from map(of_object, changes.objects)
    for diff in changes.releases:
        yield model.Section("yours", diff.release, reports.headline(diff), tuple(_lines.own(diff)))
        name = f"{diff.chart} {diff.version_after or diff.version_before}"
        if lines := tuple(_lines.vendors(diff)):
            yield model.Section("vendor", diff.release, name, lines)
        if lines := tuple(_lines.details(diff)):
            yield model.Section("details", diff.release, name, lines)
    if changes.settings:
        yield model.Section("yours", "settings", "outside any release", tuple(_lines.of_fields(changes.settings)))
    # The summary may have cut these lists.
    for subject, lines_of in {
        "cannot be undone": changes.irreversible,
        "consents": changes.consents,
        "waivers": changes.waivers,
    }.items():
        if changes and lines_of:
            yield model.Section("details", subject, "in full", tuple(lines_of))


def _nodes(reviewed: review.Review) -> Iterator[model.Section]:
    for fleet in reviewed.fleets:
        if text := rollout_reports.text(fleet, reviewed.plan.settings.consent.nodes, most=sys.maxsize):
            headline, *lines = text.splitlines()
            headline = headline.removeprefix(f"{fleet.key} ")
            yield model.Section("nodes", fleet.key, headline, tuple(line.removeprefix("  ") for line in lines))


def _findings(reviewed: review.Review) -> Iterator[model.Section]:
    for finding in sorted(reviewed.findings, key=lambda finding: finding.severity != "error"):
        headline, *lines = str(finding).split("\n")
        yield model.Section("findings", finding.severity, headline, tuple(line.removeprefix("  ") for line in lines))
