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
    """Yield the entry itself, or the items of a List, each with its path."""
    if _is_list(entry):
        for index, item in enumerate(entry["items"]):
            yield from objects(item, (*path, "items", index))
    else:
        yield path, entry


def _is_list(entry: Any) -> bool:
    return str(trees.get(entry, "kind")).endswith("List") and isinstance(trees.get(entry, "items"), list)


def _declared(entry: Any) -> Any:
    """Return the entry without the fields that `kubectl get -o yaml` adds."""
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
                next_step = "Write the whole object, as you would for `kubectl apply`."
                raise fields.problem("this field is missing", allowed, next_step, at=at)
            if value is not None and not isinstance(value, str):
                raise fields.problem("the value is not text", allowed, "Write it as text, in quotes.", at=at)
            if value is not None and (late.find(value) or not re.fullmatch(pattern, value)):
                raise fields.problem(
                    f"{late.describe(value)!r} is not valid here", allowed, "Correct the value.", at=at
                )
        mappings: list[trees.Path] = [("metadata", "labels"), ("metadata", "annotations")]
        if item["apiVersion"] == "v1":
            mappings += [("data",), ("stringData",)]
        for place in mappings:
            if not isinstance(trees.get(item, place, {}), dict):
                raise fields.problem(
                    "the value is not a mapping", "", "Write it as names with their values.", at=(*path, *place)
                )
    return entry


Manifest = Annotated[fields._Spec, pydantic.BeforeValidator(_declared), pydantic.AfterValidator(_well_formed)]
