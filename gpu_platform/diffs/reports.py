"""Diffs as text and as Markdown."""

import collections
import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from ..data import late
from ..problems import findings
from . import crds, fields, releases

_WIDEST_VALUE = 140


def text(diff: releases.Diff, most: int | None = 12) -> str:
    """`most` caps each list, which keeps a preview readable."""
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
    return f"{diff.action} {diff.chart} {versions}: {counts}" if diff.chart else counts


def markdown(diffs: Sequence[releases.Diff], found: Sequence[findings.Finding]) -> str:
    parts = [_fenced("\n".join(f"{finding.severity}: {finding}" for finding in found), "text")] if found else []
    for diff in diffs:
        parts.append(f"### `{diff.release}`")
        parts.append(_fenced("\n".join([headline(diff), *_body(diff, None)]), "diff"))
    return "\n\n".join(parts if diffs else [*parts, "No release changes."])


def _fenced(content: str, language: str) -> str:
    # Longer than any run of backticks inside, so that a value cannot end the block.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", content))])
    return f"{fence}{language}\n{content}\n{fence}"


def _body(diff: releases.Diff, most: int | None) -> Iterator[str]:
    def capped(lines: Sequence[str], indent: str = "") -> list[str]:
        rest = len(lines) - len(lines[:most])
        return [*lines[:most], *[f"{indent}... {rest} more; see `gpuctl diff`"] * bool(rest)]

    yield from capped([f"image {_image(image)}" for image in diff.images])
    for label, names in {
        "restarts": diff.restarts,
        "keeps its old pods until they are deleted": diff.stale,
        "hooks": diff.hooks,
        "newer CRDs stay": diff.crds_kept,
    }.items():
        if names:
            yield f"{label}: {', '.join(names)}"
    alike = collections.defaultdict(list)
    for crd in diff.crds:
        alike[tuple(_crd_lines(crd))].append(crd.name)
    for lines, crd_names in alike.items():
        yield f"CRD {', '.join(crd_names)}"
        yield from capped(lines, "    ")
    if diff.action != "upgrade":
        return
    yield from (f"+ {name}" for name in diff.added)
    yield from (f"- {name}" for name in diff.removed)
    for changed in diff.changed + diff.hooks_changed:
        # The image lines above say these.
        edits = [edit for edit in changed.fields if not any(_within(edit, image) for image in diff.images)]
        if edits or not changed.fields:
            yield f"~ {changed.name}{' (a hook)' * (changed in diff.hooks_changed)}"
            yield from capped([f"    {field(edit)}" for edit in edits], "    ")
    if diff.relabelled:
        yield f"~ {len(diff.relabelled)} more change only in version labels"


def _within(edit: fields.Field, image: fields.Field) -> bool:
    is_part = edit.path.endswith((".image", ".repository", ".version"))
    return (
        (is_part or edit.after == image.after) and str(edit.before) in image.before and str(edit.after) in image.after
    )


def _image(image: fields.Field) -> str:
    repository, _, tag = image.after.rpartition(":")
    return f"{image.before} -> {tag if image.before.startswith(f'{repository}:') else image.after}"


def _crd_lines(crd: crds.CrdDiff) -> Iterator[str]:
    # What can hurt comes first, since the list may be cut.
    yield from (f"    removes {path.partition('.')[2] or path}" for path in crd.removed)
    yield from (f"    narrows {_cut(path.partition('.')[2])}" for path in crd.narrowed)
    added = ", ".join(path.partition(".")[2] or path for path in crd.added)
    yield from (f"    adds {line.rstrip(',')}" for line in textwrap.wrap(added, _WIDEST_VALUE, break_long_words=False))


def field(edit: fields.Field) -> str:
    path = edit.path.replace("spec.template.spec.", "pod.")
    if edit.before is None or edit.after is None:
        return f"+ {path}: {_value(edit.after)}" if edit.before is None else f"- {path}: {_value(edit.before)}"
    if edit.before == edit.after == late.MASK:
        return f"{path}: {late.MASK} changes"
    return f"{path}: {_value(edit.before)} -> {_value(edit.after)}"


def _value(value: Any) -> str:
    plain = isinstance(value, str) and value.isprintable() and not re.fullmatch(r"[\d.]*|true|false", value)
    return _cut(value.strip() if plain else json.dumps(value, ensure_ascii=False, default=str))


def _cut(line: str) -> str:
    return line if len(line) <= _WIDEST_VALUE else f"{line[: _WIDEST_VALUE - 3]}..."
