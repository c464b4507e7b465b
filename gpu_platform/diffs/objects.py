"""Reading rendered Kubernetes objects."""

import collections
from collections.abc import Iterable, Iterator
from typing import Any

from ..data import documents, trees

WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")


def parse(manifest: str, namespace: str) -> dict[str, trees.Tree]:
    """By `Kind name`, with the namespace where it is not the release's own."""
    return {_name(item, namespace): item for item in _flatten(documents.load_manifests(manifest))}


def _repeated(manifest: str, namespace: str) -> list[str]:
    """The objects that it has more than once, hooks aside."""
    counts = collections.Counter(
        (str(item.get("apiVersion")).rpartition("/")[0], _name(item, namespace))
        for item in _flatten(documents.load_manifests(manifest))
        if trees.get(item, "metadata.name") and not hook_events(item)
    )
    return [name for (_, name), count in counts.items() if count > 1]


def _name(item: trees.Tree, namespace: str) -> str:
    place = trees.get(item, "metadata.namespace")
    prefix = f"{place}/" if place and place != namespace else ""
    name = trees.get(item, "metadata.name") or trees.get(item, "metadata.generateName")
    return f"{item['kind']} {prefix}{name}"


def _flatten(items: Iterable[Any]) -> Iterator[trees.Tree]:
    for item in (item for item in items if isinstance(item, dict)):
        if str(item.get("kind")).endswith("List") and "items" in item:
            yield from _flatten(item["items"] or [])
        elif "kind" in item:
            yield item


def hook_events(item: trees.Tree) -> list[str]:
    return str(trees.get(item, ["metadata", "annotations", "helm.sh/hook"], "")).replace(",", " ").split()


def pod_spec(item: trees.Tree) -> trees.Tree:
    return dict(trees.get(item, "spec.template.spec") or trees.get(item, "spec.jobTemplate.spec.template.spec") or {})


def images(node: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each image, by where it stands: containers', and the three-part ones of a ClusterPolicy."""
    if isinstance(node, list):
        for index, item in enumerate(node):
            yield from images(item, f"{path}[{trees.get(item, 'name', index)}]")
    elif isinstance(node, dict):
        if isinstance(image := node.get("image"), str):
            parts = node.get("repository"), node.get("version")
            yield path, f"{parts[0]}/{image}:{parts[1]}" if all(isinstance(part, str) for part in parts) else image
        for key, child in node.items():
            yield from images(child, f"{path}.{key}" if path else str(key))


def config_maps(item: trees.Tree) -> set[str]:
    """Those that a workload's pods mount, or take variables from."""
    holders = ("configMap", "configMapRef", "configMapKeyRef")
    return {leaf for path, leaf in trees.leaves(pod_spec(item)) if path[-1:] == ("name",) and path[-2] in holders}
