"""Finding settings that change nothing. A cheap look picks suspects; leaving them out convicts."""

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
    """The path of each setting. A list is one setting."""
    found: list[trees.Path] = []
    for key, value in tree.items():
        found += settings(value, (*path, key)) if isinstance(value, dict) else [(*path, key)]
    return found


def convict(suspects: Sequence[trees.Path], same_without: Callable[[Sequence[trees.Path]], bool]) -> list[trees.Path]:
    """All at once first, since each trial runs a program."""
    if not suspects or same_without(suspects):
        return list(suspects)
    half = len(suspects) // 2
    return convict(suspects[:half], same_without) + convict(suspects[half:], same_without) if half else []


def named_in(templates: str) -> Callable[[trees.Path], bool]:
    """Whether templates spell out the end of a path, as `a.b` or as `"a" "b"`."""
    chains = [chain.split(".") for chain in re.findall(r"\w+(?:\.\w+)+", templates)]
    chains += [re.findall(r'"([^"]*)"', chain) for chain in re.findall(r'(?:"[\w-]+" +)+', templates)]
    pairs = {pair for chain in chains for pair in itertools.pairwise(chain)}
    words = {word for chain in chains for word in chain}
    return lambda path: path[-2:] in pairs if len(path) > 1 else path[0] in words
