"""Telling the user's changes from the vendor's.

The new chart is rendered once more, with the user's edits to the values taken back. What that rendering lacks is the
user's. In doubt a change is the user's, since a report never cuts those.
"""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..data import trees
from . import fields

_ABSENT = object()


def without_own_edits(deployed: Any, wanted: Any, by_old_bundle: Any) -> Any:
    """`wanted`, with the deployed value wherever the user's config has changed it.

    `by_old_bundle` is what today's config gives with the deployed bundle. Where that is what is deployed, a difference
    in `wanted` comes from the new bundle.
    """
    if deployed == by_old_bundle:
        return wanted
    sides: list[Any] = [{} if side is _ABSENT else side for side in (deployed, wanted, by_old_bundle)]
    if not all(isinstance(side, dict) for side in sides):
        return deployed
    values = {}
    for key in sides[0] | sides[1]:
        value = without_own_edits(*(side.get(key, _ABSENT) for side in sides))
        if value is not _ABSENT:
            values[key] = value
    return values or (_ABSENT if deployed is _ABSENT else {})


@dataclasses.dataclass(frozen=True)
class Origins:
    # The new chart's objects, without the user's edits and with them. They hold secrets.
    unedited: Mapping[str, trees.Tree] = dataclasses.field(repr=False)
    edited: Mapping[str, trees.Tree] = dataclasses.field(repr=False)

    def vendors_objects(self, names: Iterable[str]) -> tuple[str, ...]:
        """Of these objects that come or go, those that would without the user's edits too."""
        return tuple(name for name in names if self.unedited.get(name) == self.edited.get(name))

    def vendors_paths(self, name: str, edits: Iterable[fields.Field]) -> tuple[str, ...]:
        """Of these changes to an object, the paths that no edit of the user's touches."""
        if name not in self.unedited:
            return ()
        own = {_stem(edit.path) for edit in fields.compare(self.unedited[name], self.edited[name])}
        return tuple(edit.path for edit in edits if not any(_overlap(_stem(edit.path), path) for path in own))


def _stem(path: str) -> str:
    """Without a line number or a place in a list, which two comparisons may give differently."""
    return re.sub(r"(^rules\b).*| \([^()]*\)$|\[\d*\].*", r"\1", path)


def _overlap(one: str, other: str) -> bool:
    return trees._is_within(one, other) or trees._is_within(other, one)
