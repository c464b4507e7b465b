"""Rendered documents that are no Kubernetes objects. `helm template` prints them, and an install fails on them."""

import re
from collections.abc import Iterator
from typing import Any

from ..data import documents, trees


def in_manifest(manifest: str) -> Iterator[str]:
    for piece in re.split(r"(?m)^(?=---\s)", manifest):
        source = re.search(r"(?m)^# Source: (.+)", piece)
        # The first is cached, and leaves out what is not a mapping with content.
        for document in documents.load_manifests(piece) or [documents.load(piece)]:
            if document is None:
                continue
            for flaw in _flaws(document):
                yield f"{flaw} in {source[1]}" if source else flaw


def _flaws(document: Any) -> Iterator[str]:
    if not isinstance(document, dict):
        yield "a document is not a mapping"
    elif missing := lacking(document):
        words = [trees.get(document, "kind", "document"), trees.get(document, "metadata.name")]
        yield f"the {' '.join(str(word) for word in words if word)} has no {' and no '.join(missing)}"
    elif _is_list(document):
        for item in document["items"] or []:
            yield from _flaws(item)


def lacking(item: trees.Tree) -> list[str]:
    """Return which of the object's apiVersion, kind and name are absent, or are not text."""
    parts = {"apiVersion": item.get("apiVersion"), "kind": item.get("kind")}
    if not _is_list(item):
        parts["name"] = trees.get(item, "metadata.name") or trees.get(item, "metadata.generateName")
    return [part for part, value in parts.items() if not value or not isinstance(value, str)]


def _is_list(item: trees.Tree) -> bool:
    return str(item.get("kind")).endswith("List") and isinstance(item.get("items", ""), list | None)
