"""What simulated driver operators have in common."""

import contextlib
import logging
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence

from gpu_platform.cluster import capacity, client, kinds
from gpu_platform.data import trees
from gpu_platform.problems import errors

# Says which vendor's controllers are played for a node.
FLEET = "sandbox.invalid/fleet"
# NVIDIA's are in every sandbox, so they rest unless something that they watch has changed in this many seconds.
_ALERT = 1.5
_stirred = threading.Event()


def stir() -> None:
    _stirred.set()


def run(cluster: client.Client, operators: Sequence[tuple[str, Callable[[client.Client], None]]]) -> None:
    alert_until = 0.0
    while True:
        fleets, started = set(), time.monotonic()
        try:
            nodes = cluster.items(kinds.NODE, metadata_only=True, labelSelector=FLEET)
            fleets = {node["metadata"]["labels"][FLEET] for node in nodes}
            for fleet, reconcile in operators:
                if fleet in fleets:
                    reconcile(cluster)
        except errors.ClusterError as error:
            logging.warning("%s", error)
        except Exception:
            logging.exception("playing the controllers of accelerator nodes")
        # With a thousand nodes, it must leave time for their pods.
        time.sleep(max(0.1, time.monotonic() - started))
        is_busy = "ascend" in fleets or time.monotonic() < alert_until
        if _stirred.wait(0 if is_busy else 3):
            _stirred.clear()
            alert_until = time.monotonic() + _ALERT


def ensure(
    cluster: client.Client,
    namespace: str,
    name: str,
    labels: dict[str, str],
    nodes: dict[str, str],
    image: str,
    *first: str,
) -> None:
    """Apply an OnDelete DaemonSet for the nodes with those labels. `first` are its init containers' images."""
    cluster.apply(kinds.DAEMON_SET, _daemon_set(namespace, name, labels, nodes, image, *first), "simulator")


def _daemon_set(
    namespace: str, name: str, labels: dict[str, str], nodes: dict[str, str], image: str, *first: str
) -> trees.Tree:
    pod = {
        "nodeSelector": nodes,
        "initContainers": [{"name": f"first-{number}", "image": each} for number, each in enumerate(first)],
        "containers": [{"name": "driver", "image": image}],
    }
    spec = {
        "selector": {"matchLabels": labels},
        "updateStrategy": {"type": "OnDelete"},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": spec}


def _by_node(cluster: client.Client, namespace: str, selector: str) -> dict[str, trees.Tree]:
    pods = cluster.items(kinds.POD, namespace, labelSelector=selector)
    return {pod["spec"].get("nodeName"): pod for pod in pods if not pod["metadata"].get("deletionTimestamp")}


def _delete(cluster: client.Client, pod: trees.Tree) -> None:
    cluster.delete(kinds.POD, pod["metadata"]["name"], pod["metadata"]["namespace"])


def _mark(cluster: client.Client, node: trees.Tree, **metadata: Mapping[str, str | None]) -> None:
    cluster.patch(kinds.NODE, node, {"metadata": metadata})


def cordon(cluster: client.Client, node: trees.Tree, cordoned: bool) -> None:
    cluster.patch(kinds.NODE, node, {"spec": {"unschedulable": cordoned or None}})


def _has_empty_dir(pod: trees.Tree) -> bool:
    return any("emptyDir" in volume for volume in pod["spec"].get("volumes", []))


def evict(cluster: client.Client, node: str, resource: str, *, empty_dirs: bool) -> bool | None:
    """Evict the pods that use the resource. Return True once all are gone, False if one never will be, or else None."""
    pods = cluster.items(kinds.POD, fieldSelector=f"spec.nodeName={node},{capacity.UNFINISHED}")
    users = [pod for pod in pods if any(re.match(resource, name) for name in capacity.requests(pod["spec"]))]
    if not empty_dirs and any(map(_has_empty_dir, users)):
        return False
    for metadata in (pod["metadata"] for pod in users):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": metadata["name"]}}
        with contextlib.suppress(errors.ClusterError):  # a budget says not yet
            cluster.call("POST", f"{kinds.POD.path(metadata['namespace'], metadata['name'])}/eviction", eviction)
    return None if users else True
