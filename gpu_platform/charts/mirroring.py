"""Values that point a chart's images at the mirror. No chart's keys need be known: its images give them away."""

from collections.abc import Collection, Iterator
from typing import Any

from .. import catalog
from ..data import idle, trees
from ..images import references
from . import content


def foreign(images: Collection[str], mirror: str) -> list[str]:
    return [image for image in images if image.split("/")[0] != mirror.split("/")[0]]


def launched(role: str, chart: content.Content, values: trees.Tree) -> Iterator[tuple[trees.Tree, str, str]]:
    """Yield the catalog's images that this chart has a setting for: each one's entry, repository and tag."""
    entries = catalog.images().defaults.get(role, ())
    effective = trees.merge(chart.defaults, values) if entries else {}
    for entry in entries:
        if (repository := trees.get(effective, entry.at)) is not None:
            tag = trees.get(effective, entry.tag_at) or chart.metadata.get("appVersion")
            yield entry.model_dump(by_alias=True), repository or entry.repository, str(tag)


def redirect(role: str, chart: content.Content, values: trees.Tree, images: Collection[str], mirror: str) -> trees.Tree:
    """Return what to put over `values` so that these images come from the mirror."""
    repositories = {reference.repository for reference in map(references.parse, images) if reference}
    effective = trees.merge(chart.all_defaults, values)
    spelt_out: trees.Tree = {}
    for entry, repository, tag in launched(role, chart, values):
        spelt_out |= {entry["at"]: repository, entry["tagAt"]: tag}
    moved = _moved(trees.merge(effective, trees.nest(spelt_out)), "", repositories, mirror)
    return trees.pick(moved, (p for p in idle.settings(moved) if trees.get(moved, p) != trees.get(effective, p)))


def _moved(node: Any, key: str, repositories: Collection[str], mirror: str) -> Any:
    if isinstance(node, list):
        return [_moved(child, key, repositories, mirror) for child in node]
    if isinstance(node, dict):
        result = {name: _moved(child, str(name), repositories, mirror) for name, child in node.items()}
        if isinstance(path := node.get("repository"), str) and "registry" in node:
            reference = references.parse("/".join(filter(None, [node["registry"], path])))
            if reference and reference.repository in repositories:
                result |= {"registry": mirror, "repository": reference.path}
        return result
    if not isinstance(node, str):
        return node
    reference = references.parse(node) if "/" in node or key.lower().endswith(("image", "repository")) else None
    if reference and reference.repository in repositories:
        return f"{mirror}/{reference.path}{reference.version}"
    is_prefix = key.lower().endswith(("registry", "repository")) and any(r.startswith(f"{node}/") for r in repositories)
    return "/".join([mirror, *node.split("/")[1:]]) if is_prefix else node
