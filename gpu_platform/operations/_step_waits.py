"""What each kind of step is waiting for, as seen from outside it. These functions change nothing."""

import dataclasses
import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from .._manifests import bodies, writing
from ..cluster import _awaited, _replies, client, conditions, discovery, kinds, observed
from ..cluster import _wait_reasons as reasons
from ..data import trees
from ..desired import _manifests
from ..nim import readiness
from ..nvcf import openbao
from ..problems import errors
from ..registration import health
from ..rollouts import _nvidia_operator, _smoke_tests, ascend, cgpu, nvidia

_NO_ANSWER = "the control plane has not answered yet"
# Where the NVCA operator runs the agent.
_AGENT_NAMESPACE = "nvca-system"
# By back end, the label selectors of the pods that a node's change waits for, in the order in which they start.
_NODE_PODS = {
    "gpuOperator": (_nvidia_operator.DRIVER, nvidia._VALIDATORS),
    "ascend": (ascend.PODS,),
    "cgpu": (cgpu.PODS,),
}


def of_step(cluster: client.Client, step: str, props: Mapping[str, Any]) -> reasons.Reason | None:
    """`step` is the name in a step's type token, and `props` are its inputs. Other steps have no long wait."""
    match step:
        case "NimReadiness" if props["cache"]:
            return readiness._cache_wait(cluster, *props["cache"])
        case "NimReadiness":
            return readiness._services_wait(cluster, props["services"])
        case "NodeRollout" | "PoolRollout" | "Pools":
            return _of_rollout(cluster, props)
        case "Restarts":
            return _of_restarts(cluster, props["revisions"])
        case "OpenBaoPods":
            return _of_openbao(cluster)
        case "BackendHealth":
            return _of_backend(cluster, props["clusterName"], props["version"])
        case "Registration":
            return reasons.Reason("in progress", f"the registration of {props['clusterName']}", _NO_ANSWER)
        case "Manifest":
            return _of_manifest(cluster, bodies.Body(json.loads(props["object"]), props["stack"], {}))
    return None


def _of_rollout(cluster: client.Client, props: Mapping[str, Any]) -> reasons.Reason | None:
    """The pod that holds a node up. The rollout itself reports the stage that each node is at."""
    backend, window = props["backend"], set(props["window"])

    def is_in_window(pod: trees.Tree) -> bool:
        node = pod["spec"].get("nodeName")
        return not window or not node or node in window

    for selector in (f"{_smoke_tests.LABEL}={backend}", *_NODE_PODS.get(backend, ())):
        pods = _awaited.pods(cluster, props.get("namespace") if backend == "gpuOperator" else None, selector)
        pod = reasons.worst_pod(filter(is_in_window, pods))
        if pod and (reason := _awaited.of_pods(cluster, "a node", [pod])):
            node = pod["spec"].get("nodeName")
            return dataclasses.replace(reason, subject=f"node {node}") if node else reason
    return None


def _of_restarts(cluster: client.Client, releases: Collection[str]) -> reasons.Reason | None:
    def deployments() -> Iterator[tuple[str, trees.Tree]]:
        for namespace in sorted({release.partition("/")[0] for release in releases}):
            for item in cluster.items(kinds.DEPLOYMENT, namespace):
                if observed.resource("Deployment", item).release in releases:
                    yield "Deployment", item

    return _awaited.of_objects(cluster, deployments())


def _of_openbao(cluster: client.Client) -> reasons.Reason | None:
    if not (servers := cluster.get(kinds.STATEFUL_SET, openbao.NAME, openbao.NAMESPACE)):
        return None
    if reason := _awaited.of_objects(cluster, [("StatefulSet", servers)]):
        return reason
    subject = reasons.label("StatefulSet", servers)
    # A sealed server is Ready all the same.
    try:
        openbao.members(cluster)
    except errors.ClusterError as error:
        return reasons.Reason("not ready", subject, str(error))
    updated, wanted = trees.get(servers, "status.updatedReplicas", 0), servers["spec"]["replicas"]
    return reasons.Reason("in progress", subject, f"{updated} of {wanted} pods are replaced, one at a time")


def _of_backend(cluster: client.Client, name: str, version: str | None) -> reasons.Reason | None:
    if not (trouble := health.trouble(cluster, name, version)):
        return None
    deployments = cluster.items(kinds.DEPLOYMENT, _AGENT_NAMESPACE)
    agent = _awaited.of_objects(cluster, (("Deployment", each) for each in deployments))
    return agent or reasons.Reason("not ready", f"NVCFBackend {health.NAMESPACE}/{name}", trouble)


def _of_manifest(cluster: client.Client, body: bodies.Body) -> reasons.Reason | None:
    item = body.item
    place = next(bodies.places(discovery.served(cluster), item), None)
    if not place or place.kind.api_version != item["apiVersion"]:
        detail = f"the cluster does not serve {item['kind']} of {item['apiVersion']} yet"
        return reasons.Reason("not ready", reasons.label(item["kind"], item), detail)
    subject, live = reasons.label(item["kind"], item), place.read(cluster)
    if trees.get(live, "metadata.deletionTimestamp"):
        finalizers = ", ".join(trees.get(live, "metadata.finalizers", ["none"]))
        return reasons.Reason("terminating", subject, f"the old object is being deleted (finalizers: {finalizers})")
    if live and _manifests.kind_of(item) == _manifests.CRD and not conditions.holds(live, "Established"):
        return reasons.Reason("not ready", subject, "it is not established yet")
    # A dry run gets the answer that the step gets. Its secrets are still tokens, so the answer cannot quote them.
    reply = _replies.dry_run(cluster, "PATCH", place.path, body.sent(place.namespace), bodies.APPLY, bodies.FORCED)
    if reply.outcome in ("unknown", "absent") or writing._NO_ACCOUNT_YET in reply.message:
        return reasons.Reason("not ready", subject, f"the API server does not accept it yet: {reply.message}")
    return None
