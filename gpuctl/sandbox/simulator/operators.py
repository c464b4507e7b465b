"""The status that operators would write."""

from gpu_platform.cluster import client, conditions, kinds
from gpu_platform.data import trees

from .. import faults
from . import _gpu_operands, watching

GATEWAY_ADDRESS = "gateway.sandbox.invalid"


def cluster_policy(cluster: client.Client, policy: trees.Tree) -> float:
    is_ready = "cluster-policy" not in faults.get(cluster).unhealthy and _gpu_operands.are_ready(cluster)
    state = "ready" if is_ready else "notReady"
    if trees.get(policy, "status.state") != state:
        cluster.patch(kinds.CLUSTER_POLICY, policy, {"status": {"state": state}}, "status")
    return 1


def _gpu_cluster(cluster: client.Client, found: trees.Tree) -> None:
    """Report a GPUCluster as ready. Its operands are not simulated."""
    if trees.get(found, "status.state") != "ready":
        cluster.patch(kinds.GPU_CLUSTER, found, {"status": {"state": "ready"}}, "status")


def route(kind: client.Kind, cluster: client.Client, found: trees.Tree) -> float:
    accepted = "routes" not in faults.get(cluster).unhealthy
    parents = trees.get(found, "status.parents", [])
    if not parents or conditions.holds({"status": parents[0]}, "Accepted") != accepted:
        verdict = {
            "controllerName": "sandbox.invalid/gateway",
            "conditions": [watching.condition("Accepted", accepted)],
        }
        status = {"parents": [{"parentRef": parent, **verdict} for parent in found["spec"]["parentRefs"]]}
        cluster.patch(kind, found, {"status": status}, "status")
    return 2


def gateway_class(cluster: client.Client, found: trees.Tree) -> None:
    if not conditions.holds(found, "Accepted"):
        status = {"conditions": [watching.condition("Accepted")]}
        cluster.patch(kinds.GATEWAY_CLASS, found, {"status": status}, "status")


def gateway(cluster: client.Client, found: trees.Tree) -> None:
    if not trees.get(found, "status.addresses"):
        status = {
            "addresses": [{"type": "Hostname", "value": GATEWAY_ADDRESS}],
            "conditions": [watching.condition("Accepted"), watching.condition("Programmed")],
        }
        cluster.patch(kinds.GATEWAY, found, {"status": status}, "status")
