"""The versions that a stack runs beyond its charts, and which stacks of a fleet lag behind."""

import collections
from collections.abc import Mapping

from ..cluster import client, kinds
from ..data import _version_order, trees
from ..rollouts import _nvidia_operator, driver_pods


def nvidia_drivers(cluster: client.Client, namespace: str) -> dict[str, int]:
    """For each driver version, the number of nodes on which its pod is ready."""
    pods = driver_pods.by_node(cluster, namespace, _nvidia_operator.DRIVER).values()
    return dict(sorted(collections.Counter(pod.version for pod in pods if pod.ready).items()))


def nim_images(cluster: client.Client) -> list[str]:
    """The image of every NIMService as REPOSITORY:TAG, each once. A pipeline's services are among them."""
    images = (trees.get(service, "spec.image", {}) for service in cluster.items(kinds.NIM_SERVICE))
    return sorted({f"{image.get('repository')}:{image.get('tag')}" for image in images if image})


def lagging(fleet: Mapping[str, Mapping[str, list[str]]]) -> dict[str, dict[str, str]]:
    """For each stack, what it has in an older version than another stack, with the newest version.

    `fleet` holds each stack's versions, by what they are versions of. A stack with several counts by its newest.
    """
    newest: dict[str, str] = {}
    for stack in fleet.values():
        for item, versions in stack.items():
            for version in filter(_version_order.is_ordered, versions):
                if item not in newest or _version_order.is_older(newest[item], version):
                    newest[item] = version

    def is_behind(item: str, versions: list[str]) -> bool:
        return bool(versions) and item in newest and all(_version_order.is_older(v, newest[item]) for v in versions)

    return {
        name: {item: newest[item] for item, versions in stack.items() if is_behind(item, versions)}
        for name, stack in fleet.items()
    }
