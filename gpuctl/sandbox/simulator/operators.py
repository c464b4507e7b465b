"""The status that operators would write."""

from gpu_platform import trees
from gpu_platform.cluster import client, conditions, kinds

from . import watching

GATEWAY_ADDRESS = "gateway.sandbox.invalid"


def cluster_policy(cluster: client.Client, policy: trees.Tree) -> None:
    if trees.get(policy, "status.state") != "ready":
        cluster.patch(kinds.CLUSTER_POLICY, policy, {"status": {"state": "ready"}}, "status")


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
