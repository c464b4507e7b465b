"""Namespaces are made when missing and never deleted: they hold volumes, keys and models."""

from collections.abc import Mapping

from ..data import trees
from ..files import cache
from ..problems import errors
from . import client, kinds

STACK_LABEL = "gpu-platform/stack"


def claim(stack: str) -> dict[str, str]:
    """Return the label for each namespace that a stack deploys to. It is a digest, since a name may not fit a label."""
    return {STACK_LABEL: cache.fingerprint(stack.rpartition("/")[2])[:16]}


def ensure(cluster: client.Client, name: str, labels: Mapping[str, str], owner: str) -> None:
    """Create or label the namespace. Labels that `owner` set earlier and no longer names are removed; others stay."""
    body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": dict(labels)}}
    applied = cluster.apply(kinds.NAMESPACE, body, manager=f"gpu-platform-{owner}")
    if trees.get(applied, "status.phase") == "Terminating":
        raise errors.PlatformError(f"Namespace {name} is being deleted. Wait until it is gone, then run this again.")


def labels_of(cluster: client.Client, name: str) -> dict[str, str] | None:
    """Return the namespace's labels, or None if it is absent or being deleted."""
    found = cluster.get(kinds.NAMESPACE, name)
    return found["metadata"].get("labels", {}) if trees.get(found, "status.phase") == "Active" else None
