"""The status that operators would write."""

from gpu_platform import trees
from gpu_platform.cluster import client, kinds


def cluster_policy(cluster: client.Client, policy: trees.Tree) -> None:
    if trees.get(policy, "status.state") != "ready":
        cluster.patch(kinds.CLUSTER_POLICY, policy, {"status": {"state": "ready"}}, "status")
