"""The NVCA operator: it makes the NVCFBackend, and lets go of what it guards when it is removed."""

from gpu_platform.cluster import client, kinds, namespaces
from gpu_platform.data import documents, trees

from .. import faults

_FINALIZER = "nvca.nvcf.nvidia.io/operator-cleanup"
_AGENT_NAMESPACE = "nvca-system"
GUARDED_ROLES = [
    client.Kind("rbac.authorization.k8s.io/v1", plural) for plural in ("clusterroles", "clusterrolebindings")
]


def finalize(kind: client.Kind, cluster: client.Client, found: trees.Tree) -> None:
    finalizers = found["metadata"].get("finalizers", [])
    if found["metadata"].get("deletionTimestamp") and _FINALIZER in finalizers:
        cluster.patch(kind, found, {"metadata": {"finalizers": [name for name in finalizers if name != _FINALIZER]}})


def config_map(cluster: client.Client, found: trees.Tree) -> float | None:
    finalize(kinds.CONFIG_MAP, cluster, found)
    if found["metadata"]["name"] != "nvcfbackend-self-managed" or found["metadata"].get("deletionTimestamp"):
        return None
    identity = documents.load(found["data"]["cluster-dto.yaml"])
    backend = {
        "apiVersion": kinds.NVCF_BACKEND.api_version,
        "kind": "NVCFBackend",
        "metadata": {"name": identity["clusterName"], "namespace": found["metadata"]["namespace"]},
        "spec": {},
    }
    broken = faults.get(cluster).unhealthy
    _hand_on_pull_secrets(cluster, found["metadata"]["namespace"], "nvca-pull-secrets" in broken)
    healthy = "nvca-backend" not in broken
    status = {"agentStatus": "Healthy" if healthy else "Unhealthy", "version": identity["nvcaVersion"]}
    cluster.patch(
        kinds.NVCF_BACKEND, cluster.apply(kinds.NVCF_BACKEND, backend, "simulator"), {"status": status}, "status"
    )
    return 1  # as the real one polls its agent


def _hand_on_pull_secrets(cluster: client.Client, namespace: str, broken: bool) -> None:
    for secret in cluster.items(kinds.SECRET, namespace, fieldSelector="type=kubernetes.io/dockerconfigjson"):
        metadata = {"name": secret["metadata"]["name"], "namespace": _AGENT_NAMESPACE}
        if broken:
            cluster.delete(kinds.SECRET, metadata["name"], _AGENT_NAMESPACE)
        else:
            namespaces.ensure(cluster, _AGENT_NAMESPACE, {}, "simulator")
            cluster.apply(
                kinds.SECRET, {**secret, "apiVersion": "v1", "kind": "Secret", "metadata": metadata}, "simulator"
            )
