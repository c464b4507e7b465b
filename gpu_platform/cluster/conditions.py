from typing import Any

from ..data import trees


def holds(resource: Any, condition: str) -> bool:
    """Return whether a Kubernetes object reports this condition as true."""
    return any(
        entry.get("type") == condition and entry.get("status") == "True"
        for entry in trees.get(resource, "status.conditions", [])
    )


def unready(workload: trees.Tree) -> str | None:
    """Return why a Deployment, StatefulSet or DaemonSet is not fully up, if it is not."""
    status = workload.get("status") or {}
    wanted = status.get("desiredNumberScheduled", trees.get(workload, "spec.replicas", 0))
    ready = status.get("numberReady", status.get("readyReplicas", 0))
    return f"{ready} of {wanted} pods ready" if ready < wanted else None


def by_pulumi(resource: trees.Tree) -> bool:
    """Return whether Pulumi's provider has written an object."""
    return any(entry["manager"].startswith("pulumi") for entry in trees.get(resource, "metadata.managedFields", []))


def rolling(deployment: trees.Tree) -> str | None:
    """Return why a Deployment has not finished rolling out its current spec, if it has not."""
    status, wanted = deployment.get("status") or {}, trees.get(deployment, "spec.replicas", 1)
    if status.get("observedGeneration", 0) < deployment["metadata"]["generation"]:
        return "its new spec has not been taken up"
    updated, available = status.get("updatedReplicas", 0), status.get("availableReplicas", 0)
    if updated < wanted or status.get("replicas", 0) > updated or available < updated:
        return f"of {wanted} pods, {updated} are updated and {available} available"
    return None


def schedulable(node: trees.Tree) -> bool:
    return holds(node, "Ready") and not trees.get(node, "spec.unschedulable")
