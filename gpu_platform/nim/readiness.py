"""Whether a NIM workload works. A service's status does not say which spec it is about, so its Deployment decides."""

import json
from collections.abc import Sequence

from .. import errors, trees
from ..cluster import client, conditions, kinds, tunnels
from . import workloads


def await_cache(cluster: client.Client, namespace: str, name: str, *, seconds: float) -> None:
    def state() -> str:
        return str(trees.get(cluster.get(kinds.NIM_CACHE, name, namespace), "status.state", "not started"))

    advice = f"See `kubectl describe nimcache {name} -n {namespace}`, and its Job's log."
    client.wait(
        lambda: state() in ("Ready", "Failed"),
        seconds=seconds,
        failure=lambda: f"NIMCache {name} is {state()}. {advice}",
    )
    if state() == "Failed":
        raise errors.PlatformError(f"NIMCache {name} has failed. {advice}")


def essentials(service: workloads.Service) -> trees.Tree:
    """What `await_services` needs of a service. It holds no secret."""
    return {
        "namespace": service.namespace,
        "name": service.name,
        "revision": service.revision if service.has_deployment else None,
        "replicas": None if service.autoscaled else service.spec.get("replicas"),
    }


def await_services(cluster: client.Client, services: Sequence[trees.Tree], seconds: float) -> None:
    def first_trouble() -> str | None:
        return next(filter(None, (_trouble(cluster, service) for service in services)), None)

    client.wait(lambda: not first_trouble(), seconds=seconds, failure=lambda: f"{first_trouble()}")


def _trouble(cluster: client.Client, service: trees.Tree) -> str | None:
    namespace, name, reason = service["namespace"], service["name"], None
    if not service.get("revision"):
        state = trees.get(cluster.get(kinds.NIM_SERVICE, name, namespace), "status.state", "not started")
        reason = None if state == "Ready" else f"it is {state}"
    elif not (deployment := cluster.get(kinds.DEPLOYMENT, name, namespace)):
        reason = "it has no Deployment"
    elif trees.get(deployment, ["metadata", "annotations", workloads.REVISION]) != service["revision"] or (
        service.get("replicas") not in (None, deployment["spec"]["replicas"])
    ):
        reason = "the operator has not taken up its new spec"
    else:
        reason = conditions.rolling(deployment)
    return reason and f"NIMService {name}: {reason}. See `kubectl describe nimservice {name} -n {namespace}`."


def probe(cluster: client.Client, service: workloads.Service, pod: trees.Tree | None, *, complete: bool) -> str:
    """Ask one of its ready pods. Return what was seen, or raise."""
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
    """One for each service, by its name. Of a service on several nodes, only leaders carry the label."""
    return {
        pod["metadata"]["labels"]["app"].removesuffix("-lws"): pod
        for pod in cluster.items(kinds.POD, namespace, labelSelector="app")
        if conditions.holds(pod, "Ready") and not pod["metadata"].get("deletionTimestamp")
    }
