"""Finding settings that change nothing. A cheap scan picks candidates, and a trial without them confirms each."""

import copy
import itertools
import re
from collections.abc import Callable, Iterable, Sequence

from . import trees


def without(tree: trees.Tree, paths: Iterable[trees.Path]) -> trees.Tree:
    result = copy.deepcopy(tree)
    for path in paths:
        trees.get(result, path[:-1], {}).pop(path[-1], None)
    return result


def settings(tree: trees.Tree, path: trees.Path = ()) -> list[trees.Path]:
    """Return the path of each setting. A list counts as one setting."""
    found: list[trees.Path] = []
    for key, value in tree.items():
        found += settings(value, (*path, key)) if isinstance(value, dict) else [(*path, key)]
    return found


def convict(suspects: Sequence[trees.Path], same_without: Callable[[Sequence[trees.Path]], bool]) -> list[trees.Path]:
    """Return the suspects that can be left out with no effect. It bisects, because each trial runs a program."""
    if not suspects or same_without(suspects):
        return list(suspects)
    half = len(suspects) // 2
    return convict(suspects[:half], same_without) + convict(suspects[half:], same_without) if half else []


def named_in(templates: str) -> Callable[[trees.Path], bool]:
    """Return a test of whether the templates spell out the end of a path, as `a.b` or as `"a" "b"`."""
    chains = [chain.split(".") for chain in re.findall(r"\w+(?:\.\w+)+", templates)]
    chains += [re.findall(r'"([^"]*)"', chain) for chain in re.findall(r'(?:"[\w-]+" +)+', templates)]
    pairs: set[tuple[str, str]] = set()
    words: set[str] = set()
    for chain in chains:
        pairs.update(itertools.pairwise(chain))
        words.update(chain)
    return lambda path: path[-2:] in pairs if len(path) > 1 else path[0] in words
