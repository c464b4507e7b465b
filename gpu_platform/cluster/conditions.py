from typing import Any

from .. import trees


def holds(resource: Any, condition: str) -> bool:
    """Whether a Kubernetes object reports this condition as true."""
    return any(
        entry.get("type") == condition and entry.get("status") == "True"
        for entry in trees.get(resource, "status.conditions", [])
    )
