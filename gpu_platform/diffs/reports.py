"""One release's diff, as the preview logs it."""

import collections
import re
from collections.abc import Sequence

from ..problems import _wording, findings
from . import _lines, fields, releases

_WIDEST_LINE = 200


def text(diff: releases.Diff, most: int | None = 12) -> str:
    """The user's own changes are whole. `most` caps the lines of the vendor's, and None unfolds every detail."""
    return "\n".join([headline(diff), *(f"  {line}" for line in _body(diff, most))])


def headline(diff: releases.Diff) -> str:
    versions = " -> ".join(dict.fromkeys(filter(None, [diff.version_before, diff.version_after])))
    if diff.action == "upgrade":
        changed = len(diff.changed) + len(diff.relabelled)
        counts = f"{len(diff.added)} added, {changed} changed, {len(diff.removed)} removed"
    else:
        kinds = collections.Counter(name.split()[0] for name in diff.added + diff.removed)
        counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common()) or "no objects"
    # The objects of `manifests` come from no chart.
    return f"{_lines.verb(diff)} {diff.chart} {versions}: {counts}" if diff.chart else counts


def markdown(diffs: Sequence[releases.Diff], found: Sequence[findings.Finding]) -> str:
    """Of releases and findings alone. `gpuctl diff` prints the whole report."""
    parts = [_fenced("\n".join(f"{finding.severity}: {finding}" for finding in found), "text")] if found else []
    for diff in diffs:
        parts.append(f"### `{diff.release}`")
        parts.append(_fenced("\n".join([headline(diff), *_body(diff, None)]), "diff"))
    return "\n\n".join(parts if diffs else [*parts, "No release changes."])


def field(edit: fields.Field) -> str:
    return _cut(_lines.of_field(edit))


def _fenced(content: str, language: str) -> str:
    # Longer than any run of backticks inside, so that a value cannot end the block.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", content))])
    return f"{fence}{language}\n{content}\n{fence}"


def _body(diff: releases.Diff, most: int | None) -> list[str]:
    lines, vendors = list(_lines.own(diff)), list(_lines.vendors(diff))
    if most is not None:
        rest = len(vendors) - most
        vendors = [_cut(line) for line in vendors[:most]]
        if rest > 0:
            vendors.append(f"... {_wording.counted(rest, 'more line')}; see `gpuctl diff`")
    if vendors:
        lines += ["from the vendor:", *(f"  {line}" for line in vendors)]
    if most is None and (details := list(_lines.details(diff))):
        lines += ["details:", *(f"  {line}" for line in details)]
    return lines


def _cut(line: str) -> str:
    return line if len(line) <= _WIDEST_LINE else f"{line[: _WIDEST_LINE - 3]}..."
