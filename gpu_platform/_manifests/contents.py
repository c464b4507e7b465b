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
# These are whole again as soon as they are made anew, and have no address or pods that should last.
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
    """The data that an object holds, as far as the object itself shows it."""
    kind = _manifests.kind_of(item)
    if kind == _manifests.SECRET and (item.get("data") or item.get("stringData")):
        return "keys"
    if kind == "apps/StatefulSet" and trees.get(item, "spec.volumeClaimTemplates"):
        return "volumes"
    return _STORES.get(kind)


def held(cluster: client.Client, live: trees.Tree, leaving: Collection[str] = ()) -> str | None:
    """`leaving` are the UIDs of objects that are deleted before this one."""
    if found := evident(live):
        return found
    if _manifests.kind_of(live) == _manifests.CRD:
        names = [each.name for each in crds.instances(cluster, live) if each.body["metadata"]["uid"] not in leaving]
        return f"objects ({', '.join(names[:3])}{', ...' * (len(names) > 3)})" if names else None
    if is_disposable(live):
        return None
    # A database's operator makes volume claims, or a StatefulSet, that go with the object which asked for them.
    for kind in (kinds.VOLUME_CLAIM, kinds.STATEFUL_SET):
        for item in cluster.items(kind, live["metadata"].get("namespace"), metadata_only=True):
            if any(each["uid"] == live["metadata"]["uid"] for each in item["metadata"].get("ownerReferences", [])):
                return "volumes"
    return None
