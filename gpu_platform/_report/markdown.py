"""A report as Markdown that fits in a comment on GitHub. Its last line is the fingerprint."""

import collections
import re
from collections.abc import Iterator, Sequence

from ..diffs import reports
from ..problems import _wording
from . import forms, model

# GitHub takes 65,536 characters. The rest is for a line that marks the comment.
LIMIT = 65_000
# What gives way first. Sections of the user's own changes are shown whole or not at all.
_EXPENDABLE: tuple[model.Part, ...] = ("details", "vendor", "nodes", "findings", "yours")
_KEPT_LINES = 30


def of(report: model.Report, limit: int | None = LIMIT) -> str:
    """At most `limit` bytes, with a note of all that is left out."""
    blocks = [_block(section) for section in report.sections]
    room = None if limit is None else limit - _size(_page(report, [""] * len(blocks))) - 1_000
    if room is not None:
        excess = sum(map(_size, blocks)) - room
        for index, shorter in _shortenings(report.sections):
            if excess <= 0:
                break
            excess -= _size(blocks[index]) - _size(shorter)
            blocks[index] = shorter
    return _page(report, blocks)


def _size(block: str) -> int:
    return len(block.encode()) + 2


def _shortenings(sections: Sequence[model.Section]) -> Iterator[tuple[int, str]]:
    """Each section's index with a shorter block for it, the least missed first."""
    for part in _EXPENDABLE:
        own = [(index, section) for index, section in enumerate(sections) if section.part == part]
        # Errors are the first findings, and the last to go.
        own = own[::-1] if part == "findings" else sorted(own, key=lambda pair: -_size(_block(pair[1])))
        if part in ("vendor", "nodes"):
            for index, section in own:
                yield index, _block(section, most=_KEPT_LINES)
        for index, _ in own:
            yield index, ""


def _page(report: model.Report, blocks: Sequence[str]) -> str:
    shown, missing = collections.defaultdict(list), collections.defaultdict(list)
    for section, block in zip(report.sections, blocks, strict=True):
        if block:
            shown[section.part].append(block)
        else:
            missing[section.part].append(section.subject)
    page = [
        f"## {_code(report.stack)}",
        "\n".join(f"- **{fact.label}:** {_code(fact.text)}" for fact in report.summary),
    ]
    if missing["yours"]:
        page.append(
            "> [!WARNING]\n> Your own changes do not all fit in a comment. Read the whole report before you approve."
        )
    for part, heading in model.HEADINGS.items():
        body = shown[part]
        if names := missing[part]:
            listed = ", ".join(_code(name[:100]) for name in list(dict.fromkeys(names))[:10])
            body = [*body, f"The whole report has {_wording.counted(len(names), 'more section')}, such as: {listed}."]
        if body and part == "details":
            page += [f"<details><summary>{heading}</summary>", *body, "</details>"]
        elif body:
            page += [f"### {heading}", *body]
    page.append(f"Fingerprint: `{report.fingerprint}`" if report.fingerprint else forms.NO_FINGERPRINT)
    return "\n\n".join(page)


def _block(section: model.Section, most: int | None = None) -> str:
    lines = list(section.lines)
    if most is not None:
        lines = [reports._cut(line) for line in lines[:most]]
        if rest := len(section.lines) - len(lines):
            lines.append(f"... the whole report has {_wording.counted(rest, 'more line')}")
    if section.part == "findings":
        return reports._fenced("\n  ".join([f"{section.subject}: {section.headline}", *lines]), "text")
    return f"#### {_code(section.subject)}\n\n{reports._fenced(chr(10).join([section.headline, *lines]), 'diff')}"


def _code(text: str) -> str:
    """A code span, in which no name or value is markup or a mention."""
    text = " ".join(text.split())
    fence = "`" * max([1, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
