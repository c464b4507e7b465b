"""What would be lost with an object."""

from collections.abc import Collection

from ..cluster import client, crds, kinds
from ..data import trees
from ..desired import _manifests

_STORES = {
    "/PersistentVolume": "a volume",
    "/PersistentVolumeClaim": "a volume",
    "apps.nvidia.com/NIMCache": "a model",
    "snapshot.storage.k8s.io/VolumeSnapshot": "a snapshot",
    "snapshot.storage.k8s.io/VolumeSnapshotContent": "a snapshot",
}
# These kinds lose nothing when they are created again, and have no address or pods that should last.
_DISPOSABLE = (
    "/ConfigMap",
    "batch/Job",
    "networking.k8s.io/IngressClass",
    "node.k8s.io/RuntimeClass",
    "rbac.authorization.k8s.io/ClusterRoleBinding",
    "rbac.authorization.k8s.io/RoleBinding",
    "scheduling.k8s.io/PriorityClass",
    "storage.k8s.io/StorageClass",
)


def is_disposable(item: trees.Tree) -> bool:
    return _manifests.kind_of(item) in _DISPOSABLE


def evident(item: trees.Tree) -> str | None:
    """Return what data an object holds, as far as the object itself shows that, or None."""
    kind = _manifests.kind_of(item)
    if kind == _manifests.SECRET and (item.get("data") or item.get("stringData")):
        return "keys"
    if kind == "apps/StatefulSet" and trees.get(item, "spec.volumeClaimTemplates"):
        return "volumes"
    return _STORES.get(kind)


def held(cluster: client.Client, live: trees.Tree, leaving: Collection[str] = ()) -> str | None:
    """Return what data would be lost with a live object, or None. `leaving` has the UIDs that are deleted first."""
    if found := evident(live):
        return found
    if _manifests.kind_of(live) == _manifests.CRD:
        names = [each.name for each in crds.instances(cluster, live) if each.body["metadata"]["uid"] not in leaving]
        if not names:
            return None
        more = ", ..." if len(names) > 3 else ""
        return f"objects ({', '.join(names[:3])}{more})"
    if is_disposable(live):
        return None
    # A database's operator makes volume claims, or a StatefulSet, that go with the object which asked for them.
    for kind in (kinds.VOLUME_CLAIM, kinds.STATEFUL_SET):
        for item in cluster.items(kind, live["metadata"].get("namespace"), metadata_only=True):
            if any(each["uid"] == live["metadata"]["uid"] for each in item["metadata"].get("ownerReferences", [])):
                return "volumes"
    return None
