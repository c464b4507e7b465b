"""The fields that a CRD defines."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..problems import errors
from . import late, trees

_TYPES = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
}


def fields(crd: trees.Tree) -> dict[str, trees.Tree]:
    """Return each field's schema, by a path such as `v1.spec.env[].name`."""
    found: dict[str, trees.Tree] = {}
    for version in trees.get(crd, "spec.versions", []):
        found.update(_walk(trees.get(version, "schema.openAPIV3Schema", {}), version["name"]))
    return found


def _walk(schema: trees.Tree, path: str) -> Iterator[tuple[str, trees.Tree]]:
    yield path, schema
    for name, child in (schema.get("properties") or {}).items():
        yield from _walk(child, f"{path}.{name}")
    for keyword, suffix in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(keyword), dict):
            yield from _walk(schema[keyword], path + suffix)


def values(node: Any, path: str, known: Mapping[str, trees.Tree]) -> Iterator[tuple[str, Any]]:
    """Yield the fields of an object that `known` defines, by the same paths. `path` starts as its version."""
    if path in known:
        yield path, node
        if isinstance(node, dict):
            for name, child in node.items():
                yield from values(child, f"{path}.{name}" if f"{path}.{name}" in known else f"{path}.*", known)
        elif isinstance(node, list):
            for child in node:
                yield from values(child, f"{path}[]", known)


def violation(value: Any, schema: trees.Tree) -> str | None:
    """Return why a value breaks its field's own rules, or None. Rules in CEL are not evaluated."""
    if "enum" in schema and value not in schema["enum"]:
        return f"must be one of {', '.join(map(str, schema['enum']))}"
    if type(value) in (int, float) and not schema.get("minimum", value) <= value <= schema.get("maximum", value):
        return "is out of range"
    if isinstance(value, str) and "pattern" in schema and not late.find(value):
        with contextlib.suppress(re.error):  # Go's syntax is not all Python's
            return None if re.search(schema["pattern"], value) else f"must match {schema['pattern']}"
    if isinstance(value, dict):
        for name in schema.get("required", []):
            if name not in value and "default" not in trees.get(schema, ["properties", name], {}):
                return f"needs {name}"
    return None


def misfits(value: Any, schema: trees.Tree, path: trees.Path = ()) -> Iterator[tuple[trees.Path, str]]:
    """Yield where the API server would reject a value, or drop part of it, and why."""
    kind = schema.get("type")
    if kind and type(value) not in _TYPES[kind]:
        yield path, f"must be of type {kind}"
    elif reason := violation(value, schema):
        yield path, reason
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from misfits(item, schema.get("items", {}), (*path, index))
    elif isinstance(value, dict):
        known, others = schema.get("properties", {}), schema.get("additionalProperties")
        for name, child in value.items():
            if name in known or isinstance(others, dict):
                yield from misfits(child, known.get(name, others), (*path, name))
            elif kind and not (others or schema.get("x-kubernetes-preserve-unknown-fields")):
                yield (*path, name), "; ".join(filter(None, ["is not a field", errors.suggestion(name, known)]))
