"""A report as text and as JSON."""

import dataclasses
from collections.abc import Sequence

from ..data import trees
from ..diffs import _lines, releases, reports
from ..problems import _wording
from . import model

NO_FINGERPRINT = "There is no fingerprint, since this plan cannot be applied as it is."


def text(report: model.Report, *, whole: bool = False) -> str:
    """Unless it is to be whole, the details are left out and the vendor's long lines are cut."""
    blocks = ["\n".join(map(str, report.summary))]
    for part, heading in model.HEADINGS.items():
        sections = report.of(part)
        if sections and part == "details" and not whole:
            number = sum(len(section.lines) for section in sections)
            blocks.append(f"`gpuctl diff --all` adds {_wording.counted(number, 'line')} of details.")
        elif sections:
            shown = [of_section(section, cut=part == "vendor" and not whole) for section in sections]
            blocks.append("\n".join([f"== {heading}", *shown]))
    blocks.append(f"Fingerprint: {report.fingerprint}" if report.fingerprint else NO_FINGERPRINT)
    return "\n\n".join(blocks)


def of_section(section: model.Section, *, cut: bool = False) -> str:
    lines = map(reports._cut, section.lines) if cut else section.lines
    return "\n".join([f"{section.subject}: {section.headline}", *(f"  {line}" for line in lines)])


def as_json(report: model.Report, diffs: Sequence[releases.Diff]) -> trees.Tree:
    """`diffs` are the review's, which have one entry for all manifests too."""
    changes = report.changes
    return {
        "stack": report.stack,
        "fingerprint": report.fingerprint,
        "summary": [dataclasses.asdict(fact) for fact in report.summary],
        "releases": [dataclasses.asdict(diff) | {"direction": _lines.verb(diff)} for diff in diffs],
        "objects": [dataclasses.asdict(change) for change in changes.objects],
        "nodes": [dataclasses.asdict(node) for node in changes.nodes],
        "settings": [dataclasses.asdict(edit) for edit in changes.settings],
        "findings": [finding.as_json() for finding in report.findings],
        "sections": [dataclasses.asdict(section) for section in report.sections],
    }
