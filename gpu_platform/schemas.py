"""The fields that a CRD defines."""

from collections.abc import Iterator

from . import trees


def fields(crd: trees.Tree) -> dict[str, trees.Tree]:
    """Each field's schema, by a path such as `v1.spec.env[].name`."""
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
