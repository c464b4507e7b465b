"""How a CRD's schema changes."""

import dataclasses
import operator
from collections.abc import Collection, Iterator

from ..data import schemas, trees

_BOUNDS = {
    **dict.fromkeys(("minimum", "minLength", "minItems", "minProperties"), operator.gt),
    **dict.fromkeys(("maximum", "maxLength", "maxItems", "maxProperties"), operator.lt),
}


@dataclasses.dataclass(frozen=True)
class CrdDiff:
    name: str
    added: tuple[str, ...]
    removed: tuple[str, ...]
    # Each is a field's path, then what it newly demands.
    narrowed: tuple[str, ...]


def compare(before: trees.Tree, after: trees.Tree) -> CrdDiff:
    old, new = schemas.fields(before), schemas.fields(after)
    narrowed = (f"{path}: {how}" for path in new if path in old for how in _narrowing(old[path], new[path]))
    return CrdDiff(after["metadata"]["name"], _topmost(new.keys() - old), _topmost(old.keys() - new), tuple(narrowed))


def _topmost(paths: Collection[str]) -> tuple[str, ...]:
    def parent(path: str) -> str:
        return path.removesuffix("[]") if path.endswith("[]") else path.rpartition(".")[0]

    return tuple(sorted(path for path in paths if parent(path) not in paths))


def _narrowing(old: trees.Tree, new: trees.Tree) -> Iterator[str]:
    for name in sorted(set(new.get("required", [])) - set(old.get("required", []))):
        if "default" not in trees.get(new, ["properties", name], {}):
            yield f"requires {name}"
    for keyword, tighter in _BOUNDS.items():
        if isinstance(new.get(keyword), int | float) and (keyword not in old or tighter(new[keyword], old[keyword])):
            yield f"{keyword} {new[keyword]}"
    for keyword in ("type", "pattern", "format"):
        if keyword in new and new[keyword] != old.get(keyword):
            yield f"{keyword} {new[keyword]}"
    if "enum" in new and ("enum" not in old or any(choice not in new["enum"] for choice in old["enum"])):
        yield f"one of {', '.join(map(str, new['enum']))}"
    known = {rule["rule"] for rule in old.get("x-kubernetes-validations", [])}
    for rule in new.get("x-kubernetes-validations", []):
        if rule["rule"] not in known:
            yield " ".join(rule.get("message", rule["rule"]).split())
