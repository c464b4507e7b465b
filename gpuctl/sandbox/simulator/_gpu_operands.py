"""The GPU Operator's labels on nodes, and its DaemonSets for the driver and the validator."""

import hashlib
import json

from gpu_platform.cluster import client, kinds
from gpu_platform.data import trees

from . import _nvidia_nodes, daemons

DRIVERS = "app.kubernetes.io/component=nvidia-driver"
_HASH = "nvidia.com/last-applied-hash"
_FOR_DRIVER = {"nvidia.com/gpu.deploy.driver": "true"}
_DISCOVERED = "feature.node.kubernetes.io/pci-10de.present=true"


def reconcile(cluster: client.Client, spec: trees.Tree, namespace: str) -> None:
    for node in cluster.items(
        kinds.NODE, metadata_only=True, labelSelector=f"{_DISCOVERED},!{next(iter(_FOR_DRIVER))}"
    ):
        daemons._mark(cluster, node, labels={"nvidia.com/gpu.present": "true", **_FOR_DRIVER})
    wanted = _driver(spec, namespace) if spec["driver"].get("enabled") else None
    current = None
    for found in cluster.items(kinds.DAEMON_SET, namespace, labelSelector=DRIVERS):
        if found["metadata"]["name"] == trees.get(wanted, "metadata.name"):
            current = found
        else:
            # Its pods go with it, and no hold is asked.
            cluster.delete(kinds.DAEMON_SET, found["metadata"]["name"], namespace)
    # It compares hashes, and never the DaemonSet itself.
    note = ["metadata", "annotations", _HASH]
    if wanted and trees.get(current, note) != trees.get(wanted, note):
        cluster.apply(kinds.DAEMON_SET, wanted, "simulator")
        name = _nvidia_nodes.VALIDATOR["app"]
        daemons.ensure(cluster, namespace, name, _nvidia_nodes.VALIDATOR, _FOR_DRIVER, "nvcr.io/nvidia/validator:1")


def _driver(spec: trees.Tree, namespace: str) -> trees.Tree:
    driver = spec["driver"]
    kernel = "-5.10.134" * bool(driver.get("usePrecompiled"))
    images = [f"{driver['repository']}/{driver['image']}:{driver['version']}{kernel}-ubuntu22.04"]
    images += ["{repository}/{image}:{version}".format(**driver["manager"])]
    body = daemons._daemon_set(
        namespace, f"nvidia-driver-daemonset{kernel}", _nvidia_nodes.DRIVER, _FOR_DRIVER, *images
    )
    # Far more than its images goes into the pod.
    inputs = [
        {key: value for key, value in driver.items() if key != "upgradePolicy"},
        [trees.get(spec, ["daemonsets", key]) for key in ("labels", "annotations", "tolerations", "priorityClassName")],
        [spec[key] for key in ("gds", "gdrcopy") if trees.get(spec, [key, "enabled"])],
        trees.get(spec, "hostPaths.rootFS"),
    ]
    notes = {_HASH: hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()}
    return trees.merge(body, trees.nest({"metadata.annotations": notes, "spec.template.metadata.annotations": notes}))


def are_ready(cluster: client.Client) -> bool:
    """A node that is held at an old driver keeps the ClusterPolicy from being ready, as a failing validator does."""
    apps = f"app in ({_nvidia_nodes.DRIVER['app']},{_nvidia_nodes.VALIDATOR['app']})"
    statuses = (each["status"] for each in cluster.items(kinds.DAEMON_SET, labelSelector=apps))
    return all(
        status["desiredNumberScheduled"] == status["numberReady"] == status.get("updatedNumberScheduled", 0)
        for status in statuses
    )
