"""Volumes and load balancers."""

from gpu_platform.cluster import client, kinds
from gpu_platform.data import trees

STORAGE_CLASS = "standard"


def offer_storage(cluster: client.Client) -> None:
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    storage_class = {
        "apiVersion": kinds.STORAGE_CLASS.api_version,
        "kind": "StorageClass",
        "metadata": {"name": STORAGE_CLASS, "annotations": default},
        "provisioner": "sandbox.invalid/volumes",
    }
    cluster.apply(kinds.STORAGE_CLASS, storage_class, "simulator")
    smb = {"apiVersion": kinds.CSI_DRIVER.api_version, "kind": "CSIDriver", "metadata": {"name": "smb.csi.k8s.io"}}
    cluster.apply(kinds.CSI_DRIVER, smb | {"spec": {}}, "simulator")


def provision(cluster: client.Client, claim: trees.Tree) -> float | None:
    metadata, spec = claim["metadata"], claim["spec"]
    if spec.get("volumeName") or metadata.get("deletionTimestamp") or not spec.get("storageClassName"):
        return None
    if not cluster.get(kinds.STORAGE_CLASS, spec["storageClassName"]):
        return 1
    name = f"pvc-{metadata['uid']}"
    volume = {
        "capacity": spec["resources"]["requests"],
        "accessModes": spec["accessModes"],
        "storageClassName": spec["storageClassName"],
        "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
        "csi": {"driver": "sandbox.invalid", "volumeHandle": name},
    }
    if not cluster.get(kinds.VOLUME, name):
        body = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": volume}
        cluster.apply(kinds.VOLUME, body, "simulator")
    return None


def reclaim(cluster: client.Client, volume: trees.Tree) -> None:
    if trees.get(volume, "status.phase") == "Released":
        cluster.delete(kinds.VOLUME, volume["metadata"]["name"])


def balance(cluster: client.Client, service: trees.Tree) -> None:
    if service["spec"]["type"] == "LoadBalancer" and not trees.get(service, "status.loadBalancer.ingress"):
        status = {"loadBalancer": {"ingress": [{"hostname": "balancer.sandbox.invalid"}]}}
        cluster.patch(kinds.SERVICE, service, {"status": status}, "status")
