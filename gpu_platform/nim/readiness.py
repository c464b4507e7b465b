"""Whether a NIM workload works. A service's status does not say which spec it is about, so its Deployment decides."""

import dataclasses
import functools
import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

from ..cluster import _awaited, _pods, _wait_reasons, client, conditions, kinds, tunnels
from ..data import trees
from ..problems import errors
from . import _specs, _troubles, workloads

# Kind, namespace and name.
_Key = tuple[str, str, str]


def await_cache(cluster: client.Client, namespace: str, name: str, *, seconds: float) -> None:
    """Wait until a NIMCache has downloaded its model. Raise PlatformError if it fails or the time runs out."""
    pods = functools.partial(_cache_pods, cluster, namespace, name)

    def delete_job() -> None:
        cluster.delete(kinds.JOB, f"{name}-job", namespace, propagationPolicy="Foreground")

    def trouble() -> _troubles.Trouble | None:
        job, cache = cluster.get(kinds.JOB, f"{name}-job", namespace), cluster.get(kinds.NIM_CACHE, name, namespace)
        if trees.get(job, "metadata.deletionTimestamp"):
            return _troubles.Trouble("its previous Job is still being deleted")
        # Kubernetes would delete the Job in ten minutes. Until then the cache's state flips, and services fail with it.
        if conditions.holds(job, "Complete") and trees.get(job, "status.failed"):
            delete_job()
        if not (found := _troubles.of_cache(cache, job)):
            return None
        if conditions.holds(job, "Failed"):
            last = max(pods(), key=lambda pod: pod["metadata"]["creationTimestamp"], default=None)
            return dataclasses.replace(found, pod=last)
        return _troubles.of_pods(pods()) or found

    # The operator makes another Job, which finds what is on the volume already.
    if conditions.holds(cluster.get(kinds.JOB, f"{name}-job", namespace), "Failed"):
        delete_job()
    _start_anew(cluster, pods())
    _await(cluster, {("NIMCache", namespace, name): trouble}, seconds)


def _cache_pods(cluster: client.Client, namespace: str, name: str) -> list[trees.Tree]:
    # The operator reads the model's manifest in a pod of its own, before it makes the Job.
    reader = cluster.get(kinds.POD, f"{name}-pod", namespace)
    tries = list(cluster.items(kinds.POD, namespace, labelSelector=f"job-name={name}-job"))
    return [reader, *tries] if reader else tries


def _cache_wait(cluster: client.Client, namespace: str, name: str) -> _wait_reasons.Reason | None:
    """What `await_cache` is waiting for. It only reads."""
    job, cache = cluster.get(kinds.JOB, f"{name}-job", namespace), cluster.get(kinds.NIM_CACHE, name, namespace)
    if not (trouble := _troubles.of_cache(cache, job)):
        return None
    subject = f"NIMCache {namespace}/{name}"
    reason = _awaited.of_pods(cluster, subject, _cache_pods(cluster, namespace, name))
    if reason and reason.cause == "running":
        return dataclasses.replace(reason, detail=trouble.reason)
    return reason or _wait_reasons.Reason("in progress", subject, trouble.reason)


def _services_wait(cluster: client.Client, services: Sequence[trees.Tree]) -> _wait_reasons.Reason | None:
    """What `await_services` is waiting for. It only reads."""
    found = []
    for wanted in services:
        if trouble := _service_trouble(cluster, wanted):
            subject = "NIMService {namespace}/{name}".format(**wanted)
            of_pod = _awaited.of_pods(cluster, subject, _new_pods(cluster, wanted))
            cause: _wait_reasons.Problem | _wait_reasons.Progress = "in progress" if trouble.may_last else "failed"
            found.append(of_pod or _wait_reasons.Reason(cause, subject, trouble.reason))
    return min(found, key=lambda reason: reason.rank, default=None)


def essentials(service: workloads.Service) -> trees.Tree:
    """Return what `await_services` needs to know of a service. The result holds no secret."""
    return {
        "namespace": service.namespace,
        "name": service.name,
        "revision": service.revision if service.has_deployment else None,
        "replicas": None if service.autoscaled else service.spec.get("replicas"),
        "shape": _specs.shape(service.spec),
    }


def await_services(cluster: client.Client, services: Sequence[trees.Tree], seconds: float) -> None:
    """Wait until each service runs its new spec. Raise PlatformError if one fails or the time runs out."""
    unmended = {wanted["name"] for wanted in services}

    def trouble(wanted: trees.Tree) -> _troubles.Trouble | None:
        if wanted["name"] in unmended and not _specs.mend(cluster, wanted):
            return _troubles.Trouble("the operator has not created it")
        unmended.discard(wanted["name"])
        return _trouble(cluster, wanted)

    for wanted in services:
        _start_anew(cluster, _new_pods(cluster, wanted))
    looks = {("NIMService", each["namespace"], each["name"]): functools.partial(trouble, each) for each in services}
    _await(cluster, looks, seconds)


def _trouble(cluster: client.Client, wanted: trees.Tree) -> _troubles.Trouble | None:
    found = _service_trouble(cluster, wanted)
    if found and found.may_last:
        return _troubles.of_pods(_new_pods(cluster, wanted)) or found
    return found


def _service_trouble(cluster: client.Client, wanted: trees.Tree) -> _troubles.Trouble | None:
    place = wanted["name"], wanted["namespace"]
    service, deployment, scaler = (
        cluster.get(kind, *place) for kind in (kinds.NIM_SERVICE, kinds.DEPLOYMENT, kinds.AUTOSCALER)
    )
    # Someone else may scale it, by an autoscaler of the same name.
    is_operators = trees.get(scaler, ["metadata", "ownerReferences", 0, "kind"]) == "NIMService"
    return _troubles.of_service(wanted, service, deployment, scaler if is_operators else None)


def _new_pods(cluster: client.Client, wanted: trees.Tree) -> list[trees.Tree]:
    """Return the pods of the new spec. Older ones may be failing too, and be the reason for this update."""
    pods = cluster.items(kinds.POD, wanted["namespace"], labelSelector=f"app={wanted['name']}")
    revision = ["metadata", "annotations", workloads.REVISION]
    return [pod for pod in pods if trees.get(pod, revision, "") == wanted.get("revision")]


def _start_anew(cluster: client.Client, pods: Iterable[trees.Tree]) -> None:
    """Delete the pods that an earlier update left failing, since the kubelet waits minutes between its own tries."""
    for pod in pods:
        if (found := _troubles.of_pods([pod])) and not found.patience:
            cluster.delete(kinds.POD, pod["metadata"]["name"], pod["metadata"]["namespace"])


def _await(
    cluster: client.Client, looks: Mapping[_Key, Callable[[], _troubles.Trouble | None]], seconds: float
) -> None:
    """Wait until no workload has a trouble. Raise PlatformError once a trouble outlasts its patience."""
    latest: dict[_Key, _troubles.Trouble] = {}
    since: dict[_Key, float] = {}

    def message(key: _Key) -> str:
        kind, namespace, name = key
        pod, command = latest[key].pod, f"kubectl describe {kind.lower()} {name} -n {namespace}"
        advice = f"See `{command}`. Fix the cause and run `pulumi up`, or run `gpuctl rollback`."
        return f"{kind} {name}: {latest[key].reason}. {advice}{_pods.last_words(cluster, pod) if pod else ''}"

    def is_well() -> bool:
        troubles = {key: found for key, look in looks.items() if (found := look())}
        for key, found in troubles.items():
            if key not in latest or latest[key].patience != found.patience:
                since[key] = time.monotonic()
        latest.clear()
        latest.update(troubles)
        for key, found in troubles.items():
            if time.monotonic() - since[key] >= found.patience:
                raise errors.PlatformError(message(key))
        return not troubles

    client.wait(is_well, seconds=seconds, failure=lambda: message(next(iter(latest))) if latest else "")


def probe(cluster: client.Client, service: workloads.Service, pod: trees.Tree | None, *, complete: bool) -> str:
    """Call the health endpoint of a service's ready pod. Return what was seen, or raise PlatformError."""
    if not pod:
        raise errors.PlatformError("it has no ready pod")
    where = (service.namespace, pod["metadata"]["name"], trees.get(service.spec, "expose.service.port", 8000))

    def call(method: str, path: str, body: trees.Tree | None = None) -> trees.Tree:
        sent, headers = json.dumps(body).encode() if body else None, {"Content-Type": "application/json"}
        status, answer = tunnels.to_pod(cluster, *where, method, path, headers=headers, body=sent)
        if status != 200:
            raise errors.PlatformError(f"{path} answered {status}")
        return json.loads(answer) if answer.startswith(b"{") else {}

    call("GET", "/v1/health/ready")
    if not complete:
        return "ready"
    model = trees.get(call("GET", "/v1/models"), ["data", 0, "id"])
    if not call("POST", "/v1/completions", {"model": model, "prompt": "Hello", "max_tokens": 1}).get("choices"):
        raise errors.PlatformError("/v1/completions answered with no completion")
    return f"ready, and {model} completes"


def ready_pods(cluster: client.Client, namespace: str) -> dict[str, trees.Tree]:
    """Return one ready pod for each service, by its name. In a multi-node service, only leaders carry the label."""
    return {
        pod["metadata"]["labels"]["app"].removesuffix("-lws"): pod
        for pod in cluster.items(kinds.POD, namespace, labelSelector="app")
        if conditions.holds(pod, "Ready") and not pod["metadata"].get("deletionTimestamp")
    }
