"""The keys of a user's raw values that the chart does not read."""

from collections.abc import Callable, Sequence

from ..data import idle, trees
from . import _reads, content, trimming

# Shorter words are one letter away from too many others.
_SHORTEST = 4


def find(
    chart: content.Content, values: trees.Tree, overrides: trees.Tree, render: Callable[[trees.Tree], str]
) -> tuple[list[str], dict[str, str]]:
    """The keys that change nothing; and the keys that seem misspelt, each with the chart's spelling.

    The second are in a mapping that the chart passes on whole, so they change its output and nothing that runs.
    """
    defaults = chart.all_defaults
    undeclared = {path: at for path in idle.settings(overrides) if (at := _first_undeclared(path, defaults))}
    if not undeclared:
        return [], {}
    reads = _reads.of(chart)

    def same_without(paths: Sequence[trees.Path]) -> bool:
        return trimming.render_alike(values, idle.without(values, paths), render)

    unread = idle.convict([path for path in undeclared if not reads.may_read(path, defaults)], same_without)
    misspelt = {}
    for at in (at for path, at in undeclared.items() if path not in unread and not reads.names(at)):
        declared = trees.get(defaults, at[:-1])
        if isinstance(declared, dict):
            for name in declared:
                if name not in trees.get(overrides, at[:-1]) and _is_slip(str(at[-1]), name):
                    misspelt[trees.spell(at)] = name
    return list(map(trees.spell, unread)), misspelt


def _first_undeclared(path: trees.Path, defaults: trees.Tree) -> trees.Path | None:
    for depth, step in enumerate(path):
        parent = trees.get(defaults, path[:depth])
        if not isinstance(parent, dict) or step not in parent:
            return path[: depth + 1]
    return None


def _is_slip(typed: str, meant: str) -> bool:
    """Whether one letter was added, dropped, changed or swapped. Real keys can be nearly as close as that."""
    if not (typed.isalpha() and meant.isalpha() and len(meant) >= _SHORTEST):
        return False
    typed, meant = typed.lower(), meant.lower()
    while typed and meant and typed[0] == meant[0]:
        typed, meant = typed[1:], meant[1:]
    swapped = typed[1:2] + typed[:1] + typed[2:]
    return meant in (typed[1:], swapped) or meant[1:] in (typed, typed[1:])
