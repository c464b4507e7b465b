"""Namespaces are made when missing and never deleted: they hold volumes, keys and models."""

from collections.abc import Mapping

from ..data import trees
from ..files import cache
from ..problems import errors
from . import client, kinds

STACK_LABEL = "gpu-platform/stack"


def claim(stack: str) -> dict[str, str]:
    """The label on each namespace that a stack deploys to. A stack's name may not fit a label."""
    return {STACK_LABEL: cache.fingerprint(stack.rpartition("/")[2])[:16]}


def ensure(cluster: client.Client, name: str, labels: Mapping[str, str], owner: str) -> None:
    """Labels that `owner` set earlier and no longer names are removed; nobody else's are."""
    body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": dict(labels)}}
    applied = cluster.apply(kinds.NAMESPACE, body, manager=f"gpu-platform-{owner}")
    if trees.get(applied, "status.phase") == "Terminating":
        raise errors.PlatformError(f"Namespace {name} is being deleted. Wait until it is gone; run again.")


def labels_of(cluster: client.Client, name: str) -> dict[str, str] | None:
    """None if the namespace is absent or on its way out."""
    found = cluster.get(kinds.NAMESPACE, name)
    return found["metadata"].get("labels", {}) if trees.get(found, "status.phase") == "Active" else None
