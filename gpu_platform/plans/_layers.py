"""Raw values over presets and typed settings."""

from collections.abc import Iterator
from typing import Any

from ..data import idle, late, trees
from ..problems.findings import Finding

_WORDS = {"yes": True, "y": True, "on": True, "no": False, "n": False, "off": False}


def with_switches(values: trees.Tree, like: trees.Tree) -> trees.Tree:
    """Helm reads `no` and `off` as false, and Pulumi as text. Where `like` has true or false, Helm's reading holds."""

    def read(path: trees.Path, leaf: Any) -> Any:
        is_word = isinstance(leaf, str) and isinstance(trees.get(like, path), bool)
        return _WORDS.get(leaf.lower(), leaf) if is_word else leaf

    return dict(trees.map_leaves(values, read))


def effective(values: trees.Tree, path: str, ours: Any) -> Any:
    """Return what the chart gets at a path where we set `ours`. None if a null, there or above, takes it away."""
    under = trees.nest({path: ours})
    return trees.get(trees.merge(under, with_switches(values, under)), path)


def lost_entries(under: trees.Tree, over: trees.Tree, key: str) -> Iterator[Finding]:
    """As in Helm, a list replaces a list. `key` is the config key of `over`."""
    merged = trees.merge(under, over)
    lost: dict[tuple[str, ...], list[str]] = {}
    for path in idle.settings(under):
        ours, theirs = trees.get(under, path), trees.get(merged, path)
        if isinstance(ours, list):
            kept = {_name(entry) for entry in theirs} if isinstance(theirs, list) else set()
            if names := tuple(name for name in map(_name, ours) if name not in kept):
                lost.setdefault(names, []).append(trees.spell(path))
    for names, (first, *others) in lost.items():
        also = f"; so do {', '.join(others)}" if others else ""
        yield Finding(
            id="overridden",
            severity="warning",
            key=f"{key}.{first}",
            found=f"this list replaces that of a preset or another setting, and lacks its {', '.join(names)}{also}",
            next_step="Helm does not merge lists. Add the missing entries to yours, or remove this key.",
        )


def _name(entry: Any) -> str:
    return str(late.describe(trees.get(entry, "name") or trees.get(entry, "registryHostname") or entry))
