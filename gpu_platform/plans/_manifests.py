"""The objects of `manifests`."""

from collections.abc import Mapping
from typing import Any

from ..data import late, trees
from ..desired import _manifests, registries, specs
from ..settings import _manifests as entries
from ..settings import stack

_CONTAINERS = ("containers", "initContainers")


def plan(args: Mapping[str, trees.Tree], settings: stack.Stack) -> specs.Part:
    declared = []
    for name, entry in args.items():
        for path, item in entries.objects(entry):
            declared.append(_manifests.Manifest(trees.spell((_manifests.KEY, name, *path)), _mirrored(item, settings)))
    return specs.Part(_manifests=tuple(declared))


def _mirrored(item: trees.Tree, settings: stack.Stack) -> trees.Tree:
    """Return the object with its containers' images under the mirror, if there is one."""

    def mirrored(path: trees.Path, leaf: Any) -> Any:
        is_image = len(path) > 2 and path[-3] in _CONTAINERS and path[-1] == "image" and isinstance(leaf, str)
        return registries._reference(leaf, settings) if is_image and not late.find(leaf) else leaf

    return dict(trees.map_leaves(item, mirrored))
