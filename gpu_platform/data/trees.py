"""Operations on JSON-like trees: Helm values, manifests and config. None changes its arguments."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

Tree = dict[str, Any]
Path = tuple[str | int, ...]


def merge(*layers: Mapping[str, Any]) -> Tree:
    """Helm's rule: maps merge key by key; anything else, lists included, is replaced by the later one."""
    merged: Tree = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, Mapping):
                earlier = merged.get(key)
                merged[key] = merge(earlier if isinstance(earlier, dict) else {}, value)
            else:
                merged[key] = value
    return merged


def get(tree: Any, path: str | Sequence[str | int], default: Any = None) -> Any:
    """Return the value at a path, which may be given as dotted text. A null counts as absent."""
    for step in path.split(".") if isinstance(path, str) else path:
        if isinstance(tree, Mapping):
            tree = tree.get(step)
        elif isinstance(tree, list) and isinstance(step, int) and step < len(tree):
            tree = tree[step]
        else:
            return default
    return default if tree is None else tree


def nest(settings: Mapping[str, Any]) -> Tree:
    """Turn {"a.b": 1} into {"a": {"b": 1}}, leaving out what is None."""
    layers = []
    for dotted, value in settings.items():
        if value is not None:
            for key in reversed(dotted.split(".")):
                value = {key: value}
            layers.append(value)
    return merge(*layers)


def pick(tree: Mapping[str, Any], paths: Iterable[Path]) -> Tree:
    """Return the part of a tree at these paths, none of which leads into a list."""
    picked: Tree = {}
    for path in paths:
        place = picked
        for step in path[:-1]:
            place = place.setdefault(str(step), {})
        place[str(path[-1])] = get(tree, path)
    return picked


def leaves(tree: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield every scalar and every empty container, with its path."""
    if isinstance(tree, Mapping) and tree:
        for key, value in tree.items():
            yield from leaves(value, (*path, key))
    elif isinstance(tree, list) and tree:
        for index, value in enumerate(tree):
            yield from leaves(value, (*path, index))
    else:
        yield path, tree


def map_leaves(tree: Any, change: Callable[[Path, Any], Any], path: Path = ()) -> Any:
    """Return a copy with `change` applied to every scalar."""
    if isinstance(tree, Mapping):
        return {key: map_leaves(value, change, (*path, key)) for key, value in tree.items()}
    if isinstance(tree, list):
        return [map_leaves(value, change, (*path, index)) for index, value in enumerate(tree)]
    return change(path, tree)


def map_settings(tree: Mapping[str, Any], change: Callable[[Any], Any]) -> Tree:
    """Return a copy with `change` applied to every scalar and every whole list."""
    return {k: map_settings(v, change) if isinstance(v, Mapping) else change(v) for k, v in tree.items()}


def _without_nulls(tree: Any) -> Any:
    if isinstance(tree, Mapping):
        return {key: _without_nulls(value) for key, value in tree.items() if value is not None}
    return [_without_nulls(item) for item in tree if item is not None] if isinstance(tree, list) else tree


def spell(path: Sequence[str | int]) -> str:
    """Return a path as `pulumi config set --path` takes it."""
    text = ""
    for step in path:
        if isinstance(step, int):
            text += f"[{step}]"
        elif re.fullmatch(r"[\w/:-]+", step):
            text += f".{step}" if text else step
        else:
            text += '["' + step.replace('"', '\\"') + '"]'
    return text


def _is_within(key: str, outer: str) -> bool:
    """Return whether a spelt path is `outer`, or lies below it."""
    return f"{key}.".startswith((f"{outer}.", f"{outer}["))
