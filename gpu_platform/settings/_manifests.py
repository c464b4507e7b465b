"""Kubernetes objects, as kubectl would take them."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

import pydantic

from ..data import late, trees
from . import fields

_SERVER_FIELDS = (
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
)
# What controllers and installers note on an object. It describes the one that was exported, and no other.
_NOTES = re.compile(
    r"kubectl\.kubernetes\.io/last-applied-configuration|deployment\.kubernetes\.io/revision"
    r"|deprecated\.daemonset\.template\.generation|pv\.kubernetes\.io/(bind-completed|bound-by-controller)"
    r"|volume\.(beta\.)?kubernetes\.io/(storage-provisioner|selected-node)"
    r"|meta\.helm\.sh/release-name(space)?|gpu-platform/(stack|manifest)"
)
# The pattern of each field that identifies an object, and that pattern in words.
_IDENTITY = {
    ("apiVersion",): (r"([a-z0-9][a-z0-9.-]*/)?[a-z][a-z0-9-]*", "VERSION or GROUP/VERSION, such as apps/v1"),
    ("kind",): (r"[A-Za-z][A-Za-z0-9-]*", "a kind, such as ConfigMap"),
    ("metadata", "name"): (r"(?!\.\.?$)[^/%\x00-\x1f]{1,253}", "one fixed name, with no / or %"),
    ("metadata", "namespace"): (fields._LABEL, "up to 63 lower-case letters, digits and inner hyphens"),
}


def objects(entry: trees.Tree, path: trees.Path = ()) -> Iterator[tuple[trees.Path, Any]]:
    """The entry itself, or the items of a List, each with its path."""
    if _is_list(entry):
        for index, item in enumerate(entry["items"]):
            yield from objects(item, (*path, "items", index))
    else:
        yield path, entry


def _is_list(entry: Any) -> bool:
    return str(trees.get(entry, "kind")).endswith("List") and isinstance(trees.get(entry, "items"), list)


def _declared(entry: Any) -> Any:
    """Without what `kubectl get -o yaml` adds."""
    if _is_list(entry):
        return {"kind": entry["kind"], "items": [_declared(item) for item in entry["items"]]}
    if not isinstance(trees.get(entry, "metadata"), dict):
        return entry
    metadata = {name: value for name, value in entry["metadata"].items() if name not in _SERVER_FIELDS}
    if metadata.get("namespace") == "":
        del metadata["namespace"]
    for field in ("labels", "annotations"):
        if isinstance(given := metadata.get(field), dict):
            metadata[field] = {name: value for name, value in given.items() if not _NOTES.fullmatch(str(name))}
    return {name: value for name, value in entry.items() if name != "status"} | {"metadata": metadata}


def _well_formed(entry: trees.Tree) -> trees.Tree:
    for path, item in objects(entry):
        for field, (pattern, allowed) in _IDENTITY.items():
            value, at = trees.get(item, field), (*path, *field)
            if value is None and field[-1] != "namespace":
                raise fields.problem("is missing", allowed, "write the object as you would for `kubectl apply`", at=at)
            if value is not None and not isinstance(value, str):
                raise fields.problem("found something else than text", allowed, "write it as text, in quotes", at=at)
            if value is not None and (late.find(value) or not re.fullmatch(pattern, value)):
                raise fields.problem(f"found {late.describe(value)!r}", allowed, "correct the value", at=at)
        mappings: list[trees.Path] = [("metadata", "labels"), ("metadata", "annotations")]
        mappings += [("data",), ("stringData",)] if item["apiVersion"] == "v1" else []
        for place in mappings:
            if not isinstance(trees.get(item, place, {}), dict):
                raise fields.problem("is not a mapping", "names with their values", "correct it", at=(*path, *place))
    return entry


Manifest = Annotated[fields._Spec, pydantic.BeforeValidator(_declared), pydantic.AfterValidator(_well_formed)]
