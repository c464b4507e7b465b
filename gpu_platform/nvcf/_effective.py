"""The value that a key of NVIDIA's environment has in the end, however it was set."""

from collections.abc import Iterable
from typing import Any

from .. import catalog
from ..data import trees
from ..desired import specs


def setting(key: str, environment: trees.Tree, releases: Iterable[specs.Release]) -> Any:
    """The values of the release that the key goes to win, even with a null. Without a bundle, only overrides do."""
    places = catalog.hazards().forwarded.keys[key]
    for release in (release for release in releases if release.name in places):
        *parents, last = places[release.name].split(".")
        section = trees.get(release.values, parents)
        if isinstance(section, dict) and last in section:
            return section[last]
    return trees.get(environment, key)
