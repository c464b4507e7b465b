"""The report in a run of the program: holding the update to an approved plan, and logging what changes."""

import os
from typing import TYPE_CHECKING

import pulumi

from gpu_platform._report import building, digests, fingerprints, forms, model
from gpu_platform.diffs import reports
from gpu_platform.problems import errors
from gpu_platform.reviews import review

if TYPE_CHECKING:
    from . import target as targets

_VENDORS_LINES = 40


def checked(target: "targets.Target", reviewed: review.Review) -> model.Report:
    """Raise RefusedError if the run was given a fingerprint, and its plan has another."""
    report = building.of(target.workspace, reviewed, is_known=not target._inputs.unknown)
    approved = os.environ.get(fingerprints.VARIABLE)
    # A preview that lacks some settings has no fingerprint. Its update has them all.
    if approved is None or not report.fingerprint:
        return report
    if objection := fingerprints.objection(report, approved, digests.subjects(reviewed)):
        pulumi.log.info(f"The plan is now:\n{forms.text(report)}", target._scope)
        raise errors.RefusedError([objection])
    return report


def log(target: "targets.Target", report: model.Report) -> None:
    """Each release's diff goes on that release, so call it after the last resource."""
    changes = report.changes
    if not changes and not report.of("yours"):
        return
    # Pulumi prints the messages of one resource together, and those of the stack first.
    blocks = ["\n".join(map(str, report.summary))]
    blocks += [forms.of_section(building.of_object(change)) for change in changes.objects]
    for diff in changes.releases:
        if release := target.releases.get(diff.release):
            pulumi.log.info(reports.text(diff, _VENDORS_LINES), release)
        else:
            blocks.append(f"{target._name(diff.release)}: {reports.text(diff)}")
    if report.fingerprint:
        blocks.append(f"Fingerprint: {report.fingerprint}")
    pulumi.log.info("\n".join(blocks), target._scope)
