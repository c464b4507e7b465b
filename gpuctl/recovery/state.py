"""Editing an exported Pulumi state. Its secrets stay encrypted throughout."""

import copy
from collections.abc import Collection

from gpu_platform import trees

_RELEASE = "kubernetes:helm.sh/v3:Release"


def _name(resource: trees.Tree) -> str:
    return str(resource["urn"].rpartition("::")[2])


def releases(state: trees.Tree) -> set[str]:
    return {_name(found) for found in trees.get(state, "deployment.resources", []) if found["type"] == _RELEASE}


def pending(state: trees.Tree) -> list[trees.Tree]:
    return list(trees.get(state, "deployment.pending_operations", []))


def pending_creates(state: trees.Tree) -> dict[str, trees.Tree]:
    return {
        _name(entry["resource"]): entry["resource"]
        for entry in pending(state)
        if entry["resource"]["type"] == _RELEASE and entry["type"] == "creating"
    }


def describe(operation: trees.Tree) -> str:
    return f"{operation['type']} {operation['resource']['type'].rpartition(':')[2]} {_name(operation['resource'])}"


def mended(state: trees.Tree, *, add: Collection[str], drop: Collection[str]) -> trees.Tree:
    """Without pending operations, and with these releases added or dropped."""
    result = copy.deepcopy(state)
    deployment = result["deployment"]
    resources = [r for r in deployment.get("resources") or [] if r["type"] != _RELEASE or _name(r) not in drop]
    for name, created in pending_creates(result).items():
        if name in add:
            # A description that no config gives makes the next update upgrade it, which fills in its outputs.
            inputs = {**created["inputs"], "description": "recovered"}
            resources.append({**created, "id": name, "inputs": inputs, "outputs": inputs})
    urns = {resource["urn"] for resource in resources}
    for resource in resources:
        lists = [resource.get("dependencies"), *(resource.get("propertyDependencies") or {}).values()]
        for needed in filter(None, lists):
            needed[:] = [urn for urn in needed if urn in urns]
    deployment["resources"] = resources
    deployment.pop("pending_operations", None)
    return result
