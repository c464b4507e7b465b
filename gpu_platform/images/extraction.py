"""The images that rendered objects name: in containers, and wherever they tell an operator what to launch."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import yaml

from .. import catalog
from ..data import documents, trees
from . import references

_IMAGE_KEY = re.compile(r"image|container|sidecars|reloader", re.IGNORECASE)
_SPLIT = (("repository", "tag"), ("imageRepository", "imageTag"))


def named(objects: Sequence[trees.Tree]) -> list[str]:
    objects = [item for item in objects if item.get("kind") not in ("CustomResourceDefinition", "Secret")]
    # NVCF's services fill `${a.b}` from the variable A_B.
    variables: dict[str, Any] = {}
    for item in objects:
        variables |= item.get("data") or {}
    found = set()
    for item in objects:
        for text in _candidates(item):
            if reference := references.parse(_filled(text, variables)):
                found.add(str(reference))
    return sorted(found)


def _filled(text: str, variables: Mapping[str, Any]) -> str:
    return re.sub(r"\$\{([\w.]+)}", lambda m: str(variables.get(m[1].upper().replace(".", "_"), m[0])), text)


def _candidates(item: trees.Tree) -> Iterator[str]:
    if item.get("kind") == "NVIDIADriver":
        # Its spec is what a ClusterPolicy calls `driver`.
        item = {"driver": item.get("spec")}
    yield from _walk(item, "", "")
    if item.get("kind") == "ConfigMap":
        for text in (item.get("data") or {}).values():
            with contextlib.suppress(yaml.YAMLError, ValueError):
                if (
                    isinstance(text, str)
                    and _IMAGE_KEY.search(text)
                    and isinstance(inner := documents.load(text), dict)
                ):
                    yield from _walk(inner, "", "")


def _walk(node: Any, key: str, parent: str) -> Iterator[str]:
    if isinstance(node, list):
        for child in node:
            yield from _walk(child, key, parent)
    elif isinstance(node, dict):
        yield from _assembled(node, key)
        if "repository" in node and node.get("enabled") is False:
            return
        for name, child in node.items():
            label = str(node.get("name") if name == "value" else name)
            yield from _walk(child, label, key)
    elif isinstance(node, str):
        flag, _, value = node.partition("=") if node.startswith("--") else (key, "", node)
        is_container = key == "image" and parent in ("containers", "initContainers")
        # Anywhere else, only a path with a tag is surely an image.
        hinted = _IMAGE_KEY.search(flag) or re.search("image|sidecars", parent, re.IGNORECASE)
        if is_container or (hinted and re.search(r"/.*[:@]", value)):
            yield value


def _assembled(node: trees.Tree, key: str) -> Iterator[str]:
    if all(node.get(part) for part in ("repository", "image", "version")) and node.get("enabled") is not False:
        name, version = f"{node['repository']}/{node['image']}", str(node["version"])
        system = f"-{references.SYSTEM}" if key in catalog.images().per_system else ""
        yield f"{name}@{version}" if version.startswith("sha256:") else f"{name}:{version}{system}"
    parts = [node.get(part) for part in ("repository", "name", "tag")]
    if key.lower().endswith("image") and all(isinstance(part, str) and part for part in parts):
        # As KAI has it, where the repository is a prefix.
        yield f"{node['repository'].removesuffix('/' + node['name'])}/{node['name']}:{node['tag']}"
        return
    for repository, tag in _SPLIT:
        if isinstance(node.get(repository), str) and node[repository] and node.get(tag):
            yield f"{node[repository]}:{node[tag]}"
