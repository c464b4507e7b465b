"""The fields that differ between two versions of an object."""

import collections
import dataclasses
import difflib
import re
from collections.abc import Iterator
from typing import Any

from ..data import late, trees
from . import masking


@dataclasses.dataclass(frozen=True)
class Field:
    """None stands for absent. Both sides are safe to show."""

    path: str
    before: Any
    after: Any


def compare(before: Any, after: Any, path: str = "") -> Iterator[Field]:
    if before == after or (_is_empty(before) and _is_empty(after)):
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in dict.fromkeys([*before, *after]):
            step = trees.spell([str(key)])
            joined = f"{path}.{step}" if path and not step.startswith("[") else path + step
            yield from compare(before.get(key), after.get(key), joined)
    elif isinstance(before, list) and isinstance(after, list) and path == "rules":
        yield from _compare_rules(before, after)
    elif isinstance(before, list) and isinstance(after, list):
        yield from _compare_lists(before, after, path)
    elif isinstance(before, masking.Hidden) or isinstance(after, masking.Hidden):
        yield Field(path, *(None if side is None else late.MASK for side in (before, after)))
    elif isinstance(before, str) and isinstance(after, str) and "\n" in before.strip() + after.strip():
        yield from _compare_texts(before, after, path)
    else:
        yield Field(path, masking.shown(before), masking.shown(after))


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, dict | list) and not value)


def _by_name(items: list[Any]) -> dict[str, Any] | None:
    named = {
        item["name"]: {key: value for key, value in item.items() if key != "name"} or item
        for item in items
        if isinstance(item, dict) and isinstance(item.get("name"), str)
    }
    return named if len(named) == len(items) else None


def _compare_lists(before: list[Any], after: list[Any], path: str) -> Iterator[Field]:
    old, new = _by_name(before), _by_name(after)
    if old is not None and new is not None:
        for name in dict.fromkeys([*old, *new]):
            yield from compare(old.get(name), new.get(name), f"{path}[{name}]")
        if [name for name in old if name in new] != [name for name in new if name in old]:
            yield Field(f"{path} (order)", list(old), list(new))
        return
    gone, come = [item for item in before if item not in after], [item for item in after if item not in before]
    if len(before) == len(after) and len(gone) == len(come) <= 1:
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from compare(*pair, f"{path}[{index}]")
    elif not gone and not come:
        yield Field(f"{path} (length)", len(before), len(after))
    else:
        # A hidden item may replace one that nothing marks as secret.
        hide = any(isinstance(leaf, masking.Hidden) for _, leaf in trees.leaves(come))
        yield from (Field(f"{path}[]", late.MASK if hide else masking.shown(item), None) for item in gone)
        yield from (Field(f"{path}[]", None, masking.shown(item)) for item in come)


def _compare_rules(before: list[Any], after: list[Any]) -> Iterator[Field]:
    """A role's rights, however its rules group them: the verbs lost and gained, by resource."""
    old, new = _rights(masking.shown(before)), _rights(masking.shown(after))
    grouped: dict[tuple[str, ...], list[str]] = collections.defaultdict(list)
    for resource in sorted(old.keys() | new.keys()):
        sides = (old[resource] - new[resource], new[resource] - old[resource])
        grouped[tuple(" ".join(sorted(verbs)) for verbs in sides)].append(resource)
    grouped.pop(("", ""), None)
    for (lost, gained), resources in grouped.items():
        yield Field(f"rules[{', '.join(resources)}]", lost or None, gained or None)
    if not grouped:
        yield Field("rules (grouping)", len(before), len(after))


def _rights(rules: list[Any]) -> dict[str, set[str]]:
    rights: dict[str, set[str]] = collections.defaultdict(set)
    for rule in rules:
        names = f" named {'/'.join(rule['resourceNames'])}" if rule.get("resourceNames") else ""
        for group in rule.get("apiGroups") or [""]:
            for resource in rule.get("resources") or rule.get("nonResourceURLs") or []:
                rights[f"{resource}.{group}".rstrip(".") + names] |= set(rule.get("verbs") or [])
    return rights


def _compare_texts(before: str, after: str, path: str) -> Iterator[Field]:
    old, new = before.splitlines(), after.splitlines()
    if old == new:
        yield Field(f"{path} (line ends)", "...", "...")
    for action, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if action != "equal":
            sides = ("\n".join(old[start:end]) or None, "\n".join(new[new_start:new_end]) or None)
            yield Field(f"{path} (line {new_start + 1})", *late.describe(list(sides)))


def is_version_label(field: Field) -> bool:
    label = r'labels(\["(helm\.sh/chart|app\.kubernetes\.io/version)"\]|\.chart|\.version)$'
    return bool(re.search(label, field.path))


def is_checksum(field: Field) -> bool:
    """It says only that pods restart, and a checksum of a weak secret gives the secret away."""
    return bool(re.search(r"metadata\.annotations.*(checksum|hash|sha256)", field.path, re.IGNORECASE))
