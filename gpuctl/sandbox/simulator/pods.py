"""Pods start, finish and go away, though nothing runs in them."""

import datetime
import secrets
import time

from gpu_platform.cluster import client, kinds
from gpu_platform.data import trees

from .. import faults
from . import _account, _nvidia_nodes, openbao, watching

# More restarts than any operator, or any wait of ours, allows.
_MANY_RESTARTS = 11
_PULLING = ("Normal", "Pulling", 'Pulling image "{image}"')
# By the reason for which a container waits, the events that a real kubelet has recorded by then.
_EVENTS = {
    "ContainerCreating": [_PULLING],
    "ImagePullBackOff": [
        _PULLING,
        ("Warning", "Failed", 'Failed to pull image "{image}": not found'),
        ("Warning", "Failed", "Error: ErrImagePull"),
        ("Normal", "BackOff", 'Back-off pulling image "{image}"'),
        ("Warning", "Failed", "Error: ImagePullBackOff"),
    ],
    "CrashLoopBackOff": [("Warning", "BackOff", "Back-off restarting failed container {container} in pod {pod}")],
}
# The fault rules for flaky Jobs that have had their failure.
_flaked: set[str] = set()


def reconcile(cluster: client.Client, pod: trees.Tree) -> float | None:
    metadata, phase = pod["metadata"], pod["status"]["phase"]
    if not pod["spec"].get("nodeName"):
        return None
    if metadata.get("deletionTimestamp"):
        if phase not in ("Succeeded", "Failed"):
            _set_phase(cluster, pod, "Succeeded" if phase == "Running" else "Failed")
        cluster.delete(
            kinds.POD,
            metadata["name"],
            metadata["namespace"],
            gracePeriodSeconds=0,
            preconditions={"uid": metadata["uid"]},
        )
    elif phase == "Pending":
        return _start(cluster, pod, faults.get(cluster))
    return None


def _start(cluster: client.Client, pod: trees.Tree, rules: faults.Faults) -> float | None:
    metadata, containers = pod["metadata"], pod["spec"]["containers"]
    name = f"{metadata['namespace']}/{metadata['name']}"
    age = time.time() - datetime.datetime.fromisoformat(metadata["creationTimestamp"]).timestamp()
    if _nvidia_nodes.is_driver(pod) and not pod["status"].get("containerStatuses"):
        _nvidia_nodes.stop_validator(cluster, pod)
        _wait(cluster, pod, "PodInitializing")
    if any(name.startswith(prefix) and age < delay for prefix, delay in rules.slow_pods.items()):
        if not pod["status"].get("containerStatuses") and not _nvidia_nodes.is_driver(pod):
            _wait(cluster, pod, "ContainerCreating")
        return 0.5
    valid = _nvidia_nodes.validate(cluster, pod, rules) if _nvidia_nodes.is_validator(pod) else True
    if any(part in each["image"] for part in rules.unpullable for each in containers):
        _wait(cluster, pod, "ImagePullBackOff", f'Back-off pulling image "{containers[0]["image"]}": not found')
    elif valid is False or any(part in each["image"] for part in rules.crashing for each in containers):
        _wait(cluster, pod, "CrashLoopBackOff", restarts=_MANY_RESTARTS)
    elif valid:
        _run(cluster, pod, name, rules)
        return None
    return 0.5


def _run(cluster: client.Client, pod: trees.Tree, name: str, rules: faults.Faults) -> None:
    flaky = {prefix for prefix in rules.flaky_jobs if name.startswith(prefix)} - _flaked
    if pod["spec"]["restartPolicy"] == "Always":
        _set_phase(cluster, pod, "Running")
    elif flaky or name.startswith(tuple(rules.failing_jobs)) or _account.rejection(cluster, pod):
        _set_phase(cluster, pod, "Failed")
        _flaked.update(flaky)
    else:
        if name.startswith("vault-system/openbao-server-init"):
            _write_unseal_key(cluster)
        _set_phase(cluster, pod, "Succeeded")


def _wait(cluster: client.Client, pod: trees.Tree, reason: str, message: str = "", restarts: int = 0) -> None:
    state = {"waiting": {"reason": reason, "message": message}}
    waiting = {"ready": False, "restartCount": restarts, "imageID": "", "state": state}
    if restarts:
        waiting["lastState"] = {"terminated": {"exitCode": 1, "reason": "Error"}}
    statuses = [{"name": each["name"], "image": each["image"], **waiting} for each in pod["spec"]["containers"]]
    if trees.get(pod, ["status", "containerStatuses", 0, "state", "waiting", "reason"]) != reason:
        cluster.patch(kinds.POD, pod, {"status": {"containerStatuses": statuses}}, "status")
        for event in _EVENTS.get(reason, ()):
            _record(cluster, pod, *event)


def _record(cluster: client.Client, pod: trees.Tree, severity: str, reason: str, message: str) -> None:
    metadata, container, now = pod["metadata"], pod["spec"]["containers"][0], watching.timestamp()
    event = {
        "metadata": {"name": f"{metadata['name']}.{time.time_ns():x}"},
        "involvedObject": {"kind": "Pod", **{key: metadata[key] for key in ("namespace", "name", "uid")}},
        "source": {"component": "kubelet", "host": pod["spec"]["nodeName"]},
        "type": severity,
        "reason": reason,
        "message": message.format(image=container["image"], container=container["name"], pod=metadata["name"]),
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    cluster.call("POST", client.Kind("v1", "events").path(metadata["namespace"]), event)


def _write_unseal_key(cluster: client.Client) -> None:
    """Write the keys as OpenBao's init Job does. From then on, their Secret must never be deleted."""
    secret = {"metadata": {"name": "openbao-server-unseal", "namespace": "vault-system"}}
    cluster.patch(kinds.SECRET, secret, {"stringData": {"unseal_key": secrets.token_hex(16)}})
    metadata = {"name": openbao.TOKEN_SECRET, "namespace": "vault-system"}
    token = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"root_token": openbao.TOKEN}}
    cluster.apply(kinds.SECRET, token, "simulator")


def _set_phase(cluster: client.Client, pod: trees.Tree, phase: str) -> None:
    running = phase == "Running"
    # Long ago, so that the Job controller retries without backing off.
    finished = {"startedAt": watching.timestamp(3600), "finishedAt": watching.timestamp(3600)}

    def statuses(key: str, state: trees.Tree) -> list[trees.Tree]:
        restarts = trees.get(pod, ["status", key, 0, "restartCount"], 0)
        common = {"ready": running, "restartCount": restarts, "imageID": "", "state": state}
        return [{"name": c["name"], "image": c["image"], **common} for c in pod["spec"].get(key, [])]

    ended = {"terminated": {"exitCode": int(phase == "Failed"), **finished}}
    status = {
        "phase": phase,
        "podIP": "192.0.2.100",
        "conditions": [
            *map(watching.condition, ("PodScheduled", "Initialized")),
            *(watching.condition(kind, running) for kind in ("ContainersReady", "Ready")),
        ],
        "initContainerStatuses": statuses("initContainers", {"terminated": {"exitCode": 0, **finished}}),
        "containerStatuses": statuses(
            "containers", {"running": {"startedAt": watching.timestamp()}} if running else ended
        ),
    }
    # The UID keeps a stale event from touching a StatefulSet's next pod of the same name.
    cluster.patch(kinds.POD, pod, {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status}, "status")
