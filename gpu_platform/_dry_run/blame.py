"""From a field that the API server objects to, back to the setting that put it there."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..cluster import _replies
from ..data import quantities, trees

# Go's decoder names a field without the indexes of lists or the keys of maps.
_UNDECODED = re.compile(r"cannot unmarshal (\w+).* into Go struct field (\S+) of type")
_TYPES: dict[str, tuple[type, ...]] = {
    "bool": (bool,),
    "number": (int, float),
    "string": (str,),
    "array": (list,),
    "object": (dict,),
}
# A shorter text may be anywhere by chance.
_DISTINCT = 4


def nodes(tree: Any, path: trees.Path = ()) -> Iterator[tuple[trees.Path, Any]]:
    """Yield every value in a tree with its path, containers included."""
    yield path, tree
    children = tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ()
    for step, child in children:
        yield from nodes(child, (*path, step))


def locate(item: trees.Tree, field: str) -> trees.Path:
    """Return as much of a field's path as the object has. Keys may hold dots, so paths are compared as text."""
    dotted = re.sub(r"\[(.*?)\]", r".\1", field) + "."
    return max((path for path, _ in nodes(item) if dotted.startswith("".join(f"{step}." for step in path))), key=len)


def suspects(item: trees.Tree, cause: _replies.Cause) -> list[trees.Path]:
    """Return the places in an object that a cause may be about, the likeliest first."""
    if undecoded := _UNDECODED.search(cause.message):
        # The names of Go's own types are mixed in.
        names = [name for name in undecoded[2].split(".") if name[:1].islower()]
        typed = [path for path, value in nodes(item) if type(value) in _TYPES.get(undecoded[1], ())]
        return [path for path in typed if _names(path) == names] or [p for p in typed if _names(p[:-1]) == names]
    if "quantities must match" in cause.message or "unable to parse quantity" in cause.message:
        amounts = [(path, leaf) for path, leaf in trees.leaves(item) if {"limits", "requests", "hard"} & {*path[-2:-1]}]
        return [path for path, leaf in amounts if quantities.parse(leaf) is None]
    place = locate(item, cause.field)
    below = trees.leaves(trees.get(item, place), place)
    quoted = [path for path, leaf in below if any(f'value: "{text}"' in cause.message for text in (leaf, *path[-1:]))]
    return [*quoted, place] if cause.field else []


def setting(config: Mapping[trees.Path, Any], item: trees.Tree, places: list[trees.Path]) -> trees.Path | None:
    """Return the path in the config of what stands at one of these places. `config` holds every node by its path."""
    for place in places:
        value = trees.get(item, place)
        ranks = {path: _rank(config, path, item, place) for path, given in config.items() if _same(given, value)}
        is_distinct = bool(value) and not isinstance(value, bool) and len(str(value)) >= _DISTINCT
        if ranks and (max(ranks.values())[0] or is_distinct):
            return max(ranks, key=lambda path: ranks[path])
    texts = {path: given for path, given in config.items() if isinstance(given, str) and len(given) >= _DISTINCT}
    for path, text in texts.items():
        # Some charts take whole objects as text.
        if f"kind: {item['kind']}" in text and str(trees.get(item, "metadata.name")) in text:
            return path
    found = [leaf for place in places if isinstance(leaf := trees.get(item, place), str)]
    parts = [path for path, text in texts.items() if any(text in leaf for leaf in found)]
    return max(parts, key=lambda path: len(texts[path]), default=None)


def _same(given: Any, rendered: Any) -> bool:
    """A template may quote a scalar, or leave text unquoted."""
    if isinstance(given, dict | list) or isinstance(rendered, dict | list):
        return bool(given == rendered)
    return str(given).lower() == str(rendered).lower()


def _rank(
    config: Mapping[trees.Path, Any], path: trees.Path, item: trees.Tree, place: trees.Path
) -> tuple[int, bool, bool]:
    """Rank by how many names the two paths end in alike, then by whether the neighbours and the type match."""
    pairs = list(zip(reversed(_names(path)), reversed(_names(place)), strict=False))
    shared = next((index for index, (left, right) in enumerate(pairs) if left != right), len(pairs))
    same_type = type(config[path]) is type(trees.get(item, place))
    return shared, config.get(path[:-1]) == trees.get(item, place[:-1]), same_type


def _names(path: trees.Path) -> list[str]:
    return [step for step in path if isinstance(step, str)]
