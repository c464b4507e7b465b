"""What else is in a namespace. Deleting a namespace deletes everything in it, whoever made it."""

import datetime
from collections.abc import Collection, Iterator

from ..cluster import client, discovery
from ..data import trees
from ..problems import _wording, errors

# Kubernetes makes these by itself.
_AUTOMATIC = ("ServiceAccount default", "ConfigMap kube-root-ca.crt")
_RECORDS = ("Event", "Endpoints")
_LEASE_LASTS = datetime.timedelta(minutes=1)


def why_kept(cluster: client.Client, names: Collection[str], to_delete: Collection[str | None]) -> dict[str, str]:
    """Return a reason to keep each namespace that holds more than the objects whose UIDs are in `to_delete`."""
    if not names:
        return {}
    if stale := discovery._stale(cluster):
        return dict.fromkeys(names, f"the API {stale[0]} does not answer, so what it holds is not known")
    served = discovery.served(cluster)
    found: dict[str, list[str]] = {}
    try:
        for kind, metadata in _everything(cluster, served):
            label = f"{kind} {metadata['name']}"
            if metadata["namespace"] not in names or metadata["uid"] in to_delete or label in _AUTOMATIC:
                continue
            if not _goes_by_itself(cluster, served, kind, metadata):
                found.setdefault(metadata["namespace"], []).append(label)
    except errors.ClusterError as error:
        return dict.fromkeys(names, f"what it holds is not known: {error}")
    return {name: f"it holds {_wording.listed(labels)}" for name, labels in found.items()}


def _everything(cluster: client.Client, served: dict[str, discovery.Served]) -> Iterator[tuple[str, trees.Tree]]:
    # Every version of a kind lists the same objects.
    kinds = {(entry.kind.api_version.rpartition("/")[0], entry.name): entry for entry in served.values()}
    for entry in kinds.values():
        if entry.namespaced and entry._is_stored and entry.name not in _RECORDS:
            yield from ((entry.name, item["metadata"]) for item in cluster.items(entry.kind, metadata_only=True))


def _goes_by_itself(
    cluster: client.Client, served: dict[str, discovery.Served], kind: str, metadata: trees.Tree
) -> bool:
    if kind == "Lease":
        # A lease that nobody renews was left by an uninstalled controller.
        lease = cluster.get(served["coordination.k8s.io/v1/Lease"].kind, metadata["name"], metadata["namespace"])
        renewed = datetime.datetime.fromisoformat(trees.get(lease, "spec.renewTime", metadata["creationTimestamp"]))
        return datetime.datetime.now(datetime.UTC) - renewed > _LEASE_LASTS

    def follows(owner: trees.Tree) -> bool:
        # An owner in the namespace is judged on its own.
        entry = served.get(f"{owner['apiVersion']}/{owner['kind']}")
        return not entry or entry.namespaced or not cluster.get(entry.kind, owner["name"])

    owners = metadata.get("ownerReferences") or []
    return "deletionTimestamp" in metadata or (bool(owners) and all(map(follows, owners)))
