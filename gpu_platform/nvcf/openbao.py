"""OpenBao's servers. Helm never replaces their pods, and a sealed one is Ready all the same."""

import base64
import json

from ..cluster import client, kinds, observed, tunnels
from ..data import trees
from ..problems import errors

NAME, NAMESPACE = "openbao-server", "vault-system"
RECOVERY_KEYS = f"{NAME}-recovery-keys"
_ROOT_TOKEN = f"{NAME}-root-token"
# What it looked like before the first pod went. It is in the cluster so that a killed run keeps it.
_BASELINE = "gpu-platform-openbao-baseline"
_MOUNT_FIELDS = ("accessor", "uuid", "plugin_version", "running_plugin_version", "running_sha256")
_PORT = 8200


def look(cluster: client.Client) -> observed.OpenBao:
    secrets = {item["metadata"]["name"] for item in cluster.items(kinds.SECRET, NAMESPACE, metadata_only=True)}
    servers = cluster.get(kinds.STATEFUL_SET, NAME, NAMESPACE)
    members = trees.get(servers, "spec.replicas", 0)
    return observed.OpenBao(
        members=members,
        outdated=members - trees.get(servers, "status.updatedReplicas", 0),
        has_root_token=_ROOT_TOKEN in secrets,
        has_recovery_keys=RECOVERY_KEYS in secrets,
        has_unseal_secret=f"{NAME}-unseal" in secrets,
    )


def members(cluster: client.Client) -> dict[str, trees.Tree]:
    """Return the health of every server. Raise unless all are unsealed, in one cluster with one leader."""
    count = trees.get(cluster.get(kinds.STATEFUL_SET, NAME, NAMESPACE), "spec.replicas", 0)
    found = {}
    for name in (f"{NAME}-{index}" for index in range(count)):
        found[name] = health = _call(cluster, name, "GET", "/v1/sys/health")[1]
        if not health.get("initialized") or health.get("sealed") is not False:
            raise errors.ClusterError(f"{name} is {'sealed' if health.get('initialized') else 'not initialised'}.")
    if len({health.get("cluster_id") for health in found.values()}) != 1 or len(_leaders(found)) != 1:
        raise errors.ClusterError(f"The {count} servers of OpenBao are not one cluster with one leader.")
    return found


def replace_pods(cluster: client.Client, seconds: float) -> None:
    """Standbys first, each unsealed before the next. It goes by what is live, so running it again resumes."""
    revision = _await_revision(cluster)
    state = look(cluster)
    if state.members < 2 or not state.has_root_token:
        return  # guards have left these to the user
    if not _outdated(cluster, revision) and not cluster.get(kinds.CONFIG_MAP, _BASELINE, NAMESPACE):
        return
    while True:
        healthy = _await_members(cluster, seconds)
        (leader,) = _leaders(healthy)
        _hold_to_baseline(cluster, leader, healthy[leader]["cluster_id"])
        if not (outdated := _outdated(cluster, revision)):
            cluster.delete(kinds.CONFIG_MAP, _BASELINE, NAMESPACE)
            return
        if standbys := sorted(outdated.keys() - {leader}):
            _replace(cluster, standbys[0], outdated[standbys[0]], seconds)
        else:
            _step_down(cluster, leader, seconds)


def _leaders(healths: dict[str, trees.Tree]) -> list[str]:
    return [name for name, health in healths.items() if not health.get("standby")]


def _await_revision(cluster: client.Client) -> str:
    def seen() -> str | None:
        servers = cluster.get(kinds.STATEFUL_SET, NAME, NAMESPACE)
        current = servers and trees.get(servers, "status.observedGeneration") == servers["metadata"]["generation"]
        return str(servers["status"]["updateRevision"]) if current else None

    return client.wait(seen, seconds=120, failure=lambda: f"the StatefulSet {NAME} has not taken up its new spec.")


def _await_members(cluster: client.Client, seconds: float) -> dict[str, trees.Tree]:
    return client.wait(
        lambda: members(cluster),
        seconds=seconds,
        failure=lambda: "no further pod of OpenBao is replaced until all are unsealed. Fix this, then run again:",
    )


def _outdated(cluster: client.Client, revision: str) -> dict[str, str]:
    """Return the UID of each server's pod that has an older template."""
    return {
        pod["metadata"]["name"]: pod["metadata"]["uid"]
        for pod in cluster.items(kinds.POD, NAMESPACE, metadata_only=True, labelSelector="controller-revision-hash")
        if trees.get(pod, ["metadata", "ownerReferences", 0, "name"]) == NAME
        and pod["metadata"]["labels"]["controller-revision-hash"] != revision
    }


def _replace(cluster: client.Client, name: str, uid: str, seconds: float) -> None:
    cluster.delete(kinds.POD, name, NAMESPACE, preconditions={"uid": uid})
    client.wait(
        lambda: trees.get(cluster.get(kinds.POD, name, NAMESPACE), "metadata.uid", uid) != uid,
        seconds=seconds,
        failure=lambda: f"{name} was deleted and has not come back.",
    )


def _step_down(cluster: client.Client, leader: str, seconds: float) -> None:
    _as_root(cluster, leader, "PUT", "/v1/sys/step-down")
    client.wait(
        lambda: leader not in _leaders(members(cluster)),
        seconds=seconds,
        failure=lambda: f"{leader} has not handed over its leadership.",
    )


def _hold_to_baseline(cluster: client.Client, leader: str, cluster_id: str) -> None:
    mounts = _as_root(cluster, leader, "GET", "/v1/sys/mounts").get("data") or {}
    now = {"cluster_id": cluster_id} | {
        path: [mount.get(field) for field in _MOUNT_FIELDS] for path, mount in mounts.items() if "jwt" in mount["type"]
    }
    if not (saved := cluster.get(kinds.CONFIG_MAP, _BASELINE, NAMESPACE)):
        body = {"metadata": {"name": _BASELINE}, "data": {"baseline.json": json.dumps(now)}}
        cluster.call("POST", kinds.CONFIG_MAP.path(NAMESPACE), body)
    elif changed := [key for key, was in json.loads(saved["data"]["baseline.json"]).items() if now.get(key) != was]:
        raise errors.PlatformError(
            f"OpenBao's {', '.join(changed)} changed while its pods were replaced, so no further pod is. Compare "
            f"`bao secrets list -detailed` with the ConfigMap {NAMESPACE}/{_BASELINE}, and ask NVIDIA."
        )


def _as_root(cluster: client.Client, pod: str, method: str, path: str) -> trees.Tree:
    token = base64.b64decode(cluster.get(kinds.SECRET, _ROOT_TOKEN, NAMESPACE)["data"]["root_token"]).decode().strip()
    status, body = _call(cluster, pod, method, path, {"X-Vault-Token": token})
    if status >= 300:
        raise errors.PlatformError(f"{pod} answered {status} to {path}. Check the token in {_ROOT_TOKEN}.")
    return body


def _call(
    cluster: client.Client, pod: str, method: str, path: str, headers: dict[str, str] | None = None
) -> tuple[int, trees.Tree]:
    status, body = tunnels.to_pod(cluster, NAMESPACE, pod, _PORT, method, path, headers=headers or {})
    return status, json.loads(body) if body.startswith(b"{") else {}
