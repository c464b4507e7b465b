"""ClusterRoles whose rules Kubernetes gathers from other roles.

Its controller applies such a role whenever a member goes, and so makes it again if Helm has just deleted both.
The uninstall then waits until its timeout, and the new role, which lacks Helm's marks, blocks the next install.
"""

from . import _helm_marks, client

_CLUSTER_ROLE = client.Kind("rbac.authorization.k8s.io/v1", "clusterroles")


def freeze(cluster: client.Client, release: str) -> None:
    """Stop aggregating the roles of the release `namespace/name`. They keep the rules that they have."""
    for role in cluster.items(_CLUSTER_ROLE):
        if role.get("aggregationRule") and _helm_marks.are_on(role, release):
            cluster.patch(_CLUSTER_ROLE, role, {"aggregationRule": None})
