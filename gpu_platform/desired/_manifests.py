"""An object that the config declares under `manifests`."""

import dataclasses
import urllib.parse

from ..data import trees

KEY = "manifests"
CRD = "apiextensions.k8s.io/CustomResourceDefinition"
NAMESPACE = "/Namespace"
SECRET = "/Secret"
# Kubernetes' own kinds that have no namespace. Of any other kind, only a cluster can tell.
_CLUSTER_WIDE = {
    "": ("Namespace", "Node", "PersistentVolume"),
    "admissionregistration.k8s.io": (
        "MutatingWebhookConfiguration",
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
        "ValidatingWebhookConfiguration",
    ),
    "apiextensions.k8s.io": ("CustomResourceDefinition",),
    "apiregistration.k8s.io": ("APIService",),
    "networking.k8s.io": ("IngressClass",),
    "node.k8s.io": ("RuntimeClass",),
    "rbac.authorization.k8s.io": ("ClusterRole", "ClusterRoleBinding"),
    "resource.k8s.io": ("DeviceClass",),
    "scheduling.k8s.io": ("PriorityClass",),
    "storage.k8s.io": ("CSIDriver", "StorageClass", "VolumeAttributesClass"),
}


def kind_of(item: trees.Tree) -> str:
    """Return the object's kind as `group/Kind`."""
    return f"{str(item.get('apiVersion', 'v1')).rpartition('/')[0]}/{item['kind']}"


def namespace_of(item: trees.Tree, default: str = "default") -> str | None:
    """Return the object's namespace, or None if its kind is known to be cluster-scoped."""
    group, _, kind = kind_of(item).partition("/")
    return None if kind in _CLUSTER_WIDE.get(group, ()) else trees.get(item, "metadata.namespace") or default


def identity(item: trees.Tree, default: str = "default") -> str:
    """Return `Kind.group/namespace/name`. It names a Pulumi resource, so it needs no cluster and must never change."""
    group, _, kind = kind_of(item).partition("/")
    place, name = namespace_of(item, default), urllib.parse.quote(str(trees.get(item, "metadata.name")))
    return "/".join(filter(None, [f"{kind}.{group}".rstrip("."), None if place == "default" else place, name]))


@dataclasses.dataclass(frozen=True)
class Manifest:
    # The manifest's config key. It is not part of the identity, so an entry can be renamed.
    key: str
    # Late values are tokens.
    item: trees.Tree

    @property
    def id(self) -> str:
        return identity(self.item)

    @property
    def kind(self) -> str:
        return kind_of(self.item)

    @property
    def name(self) -> str:
        return str(self.item["metadata"]["name"])

    @property
    def namespace(self) -> str | None:
        return namespace_of(self.item)

    @property
    def defines(self) -> str | None:
        """The `group/Kind` that the manifest defines, or None if it is not a CRD."""
        if self.kind != CRD:
            return None
        return f"{trees.get(self.item, 'spec.group')}/{trees.get(self.item, 'spec.names.kind')}"
