"""One release's diff as lines of text, sorted by how closely a reviewer must read them. Nothing here is cut."""

import collections
import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

from ..data import late, versions
from ..problems import _wording
from . import crds, fields, objects, releases

INDENT = "    "
# The kinds that are listed last, in this order. An operator's own kinds hold its settings, and come first.
_LATER = ("ConfigMap", "Service", *objects.WORKLOADS, "Job", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")


def verb(diff: releases.Diff) -> str:
    """`install`, `remove`, `upgrade`, `downgrade`, or `update` where the chart's version stays."""
    if diff.action != "upgrade":
        return diff.action
    return direction(diff.version_before, diff.version_after)


def direction(before: str | None, after: str | None) -> str:
    if not before or not after or versions.same(before, after):
        return "update"
    try:
        return "downgrade" if versions.parse(after) < versions.parse(before) else "upgrade"
    except ValueError:
        return "update"


def own(diff: releases.Diff) -> Iterator[str]:
    """What the update does to running pods, and the changes that come from the user's config."""
    for label, names in {
        "restarts": diff.restarts,
        "keeps its old pods until they are deleted": diff.stale,
        "hooks": diff.hooks,
        "newer CRDs stay": diff.crds_kept,
    }.items():
        if names:
            yield f"{label}: {', '.join(names)}"
    yield from (f"image {image}" for image in diff.first_images)
    yield from (f"volume {volume}" for volume in diff.volumes)
    if diff.action == "upgrade":
        yield from _objects(diff, of_vendor=False)


def vendors(diff: releases.Diff) -> Iterator[str]:
    """What the new version changes by itself, and one line for each kind of detail that is folded away."""
    if diff.action == "upgrade":
        yield from _objects(diff, of_vendor=True)
    if diff.crds:
        added, removed, narrowed = (
            sum(len(getattr(crd, how)) for crd in diff.crds) for how in ("added", "removed", "narrowed")
        )
        changes = f"{_wording.counted(added, 'field')} added, {removed} removed, {narrowed} narrowed"
        yield f"~ {_wording.counted(len(diff.crds), 'CRD')}: {changes}"
    if diff.relabelled:
        yield f"~ {_wording.counted(len(diff.relabelled), 'object')}: only version labels change"


def details(diff: releases.Diff) -> Iterator[str]:
    """What is folded away."""
    alike = collections.defaultdict(list)
    for crd in diff.crds:
        alike[tuple(_crd_lines(crd))].append(crd.name)
    for lines, names in alike.items():
        yield f"CRD {', '.join(names)}"
        yield from indented(lines)
    for content in diff.contents:
        if content.name in diff.from_vendor and content.text:
            yield f"+ {content.name}"
            yield from indented(content.text.splitlines())
    if diff.action != "upgrade":
        yield from (f"+ {name}" for name in diff.added)
        yield from (f"- {name}" for name in diff.removed)
    yield from (f"~ {name}: only version labels change" for name in diff.relabelled)
    # An image's line stands for the fields that hold it.
    for changed in diff.changed + diff.hooks_changed:
        if edits := [edit for edit in changed.fields if _image_of(edit, diff)]:
            yield f"~ {changed.name}"
            yield from indented(of_fields(edits))


def _objects(diff: releases.Diff, *, of_vendor: bool) -> Iterator[str]:
    told = {f"CustomResourceDefinition {crd.name}" for crd in diff.crds}
    own_images = set()
    for changed in sorted(diff.changed + diff.hooks_changed, key=_rank):
        own_images |= {_image_of(edit, diff) for edit in changed.fields if edit.path not in changed.from_vendor}
        edits = [edit for edit in changed.fields if (edit.path in changed.from_vendor) == of_vendor]
        edits = [edit for edit in edits if not _image_of(edit, diff)]
        # One with no field to show is a CRD, or has only a new checksum.
        is_bare = not changed.fields and changed.name not in told and of_vendor == (verb(diff) != "update")
        if edits or is_bare:
            yield f"~ {changed.name} (a hook)" if changed in diff.hooks_changed else f"~ {changed.name}"
            yield from indented(of_fields(edits))
    contents = {content.name: content.text for content in diff.contents}
    for name in diff.added:
        if (name in diff.from_vendor) == of_vendor:
            yield f"+ {name}"
            if not of_vendor:
                yield from indented(contents.get(name, "").splitlines())
    yield from (f"- {name}" for name in diff.removed if (name in diff.from_vendor) == of_vendor)
    yield from (f"image {_image(image)}" for image in diff.images if (image not in own_images) == of_vendor)


def _rank(changed: releases.Changed) -> int:
    kind = changed.name.split()[0]
    return _LATER.index(kind) if kind in _LATER else -1


def _image_of(edit: fields.Field, diff: releases.Diff) -> fields.Field | None:
    """The changed image that this field is, or is a part of."""
    is_part = edit.path.endswith((".image", ".repository", ".version"))
    for image in diff.images:
        if (
            (is_part or edit.after == image.after)
            and str(edit.before) in image.before
            and str(edit.after) in image.after
        ):
            return image
    return None


def _image(image: fields.Field) -> str:
    repository, _, tag = image.after.rpartition(":")
    return f"{image.before} -> {tag if image.before.startswith(f'{repository}:') else image.after}"


def _crd_lines(crd: crds.CrdDiff) -> Iterator[str]:
    yield from (f"removes {path.partition('.')[2] or path}" for path in crd.removed)
    yield from (f"narrows {path.partition('.')[2]}" for path in crd.narrowed)
    added = ", ".join(path.partition(".")[2] or path for path in crd.added)
    yield from (f"adds {line.rstrip(',')}" for line in textwrap.wrap(added, 140, break_long_words=False))


def indented(lines: Iterable[str]) -> list[str]:
    return [INDENT + line for line in lines]


def of_fields(edits: Iterable[fields.Field]) -> Iterator[str]:
    """A line for each field, and for each line of a text of several."""
    for edit in edits:
        sides = [side for side in (edit.before, edit.after) if side is not None]
        if all(_is_text(side) for side in sides) and any("\n" in side.strip() for side in sides):
            yield f"{_path(edit)}:"
            yield from indented(f"- {line}" for line in (edit.before or "").splitlines())
            yield from indented(f"+ {line}" for line in (edit.after or "").splitlines())
        else:
            yield of_field(edit)


def of_field(edit: fields.Field) -> str:
    if edit.before is None:
        return f"+ {_path(edit)}: {value(edit.after)}"
    if edit.after is None:
        return f"- {_path(edit)}: {value(edit.before)}"
    if edit.before == edit.after == late.MASK:
        return f"{_path(edit)}: {late.MASK} changes"
    return f"{_path(edit)}: {value(edit.before)} -> {value(edit.after)}"


def _path(edit: fields.Field) -> str:
    return edit.path.replace("spec.template.spec.", "pod.")


def _is_text(side: Any) -> bool:
    return isinstance(side, str) and side.replace("\n", "").isprintable()


def value(side: Any) -> str:
    """Text that could be taken for a number or a boolean keeps its quotes."""
    is_plain = isinstance(side, str) and side.isprintable() and not re.fullmatch(r"[\d.]*|true|false", side)
    return side.strip() if is_plain else json.dumps(side, ensure_ascii=False, default=str)
