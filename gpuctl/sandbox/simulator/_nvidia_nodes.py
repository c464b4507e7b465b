"""What happens on a GPU node around NVIDIA's driver and validator pods, whichever operator made them."""

import time

from gpu_platform.cluster import client, conditions, kinds
from gpu_platform.data import trees

from .. import faults

DRIVER = {"app": "nvidia-driver-daemonset", "app.kubernetes.io/component": "nvidia-driver"}
VALIDATOR = {"app": "nvidia-operator-validator"}
VALIDATION_START = "nvidia.com/gpu-driver-upgrade-validation-start-time"
VALIDATION_SECONDS = 600


def is_driver(pod: trees.Tree) -> bool:
    return bool(trees.get(pod, ["metadata", "labels", "app.kubernetes.io/component"]) == "nvidia-driver")


def is_validator(pod: trees.Tree) -> bool:
    return bool(trees.get(pod, "metadata.labels.app") == VALIDATOR["app"])


def _beside(cluster: client.Client, pod: trees.Tree) -> list[trees.Tree]:
    """Return the pods on the same node. They come from the API server's cache, which is indexed by node."""
    here = f"spec.nodeName={pod['spec']['nodeName']}"
    pods = cluster.items(kinds.POD, pod["metadata"]["namespace"], fieldSelector=here, resourceVersion="0")
    return [each for each in pods if not each["metadata"].get("deletionTimestamp")]


def stop_validator(cluster: client.Client, driver: trees.Tree) -> None:
    """Delete the node's validator, as the driver manager does when a new driver pod starts."""
    for pod in filter(is_validator, _beside(cluster, driver)):
        cluster.delete(kinds.POD, pod["metadata"]["name"], pod["metadata"]["namespace"], gracePeriodSeconds=0)


def _expects_driver(cluster: client.Client, validator: trees.Tree) -> bool:
    """Return whether the validator's node gets its driver from the operator, and not from the host."""
    switch = ["metadata", "labels", "nvidia.com/gpu.deploy.driver"]
    is_wanted = trees.get(cluster.get(kinds.NODE, validator["spec"]["nodeName"]), switch) == "true"
    return is_wanted and any(trees.get(each, "spec.driver.enabled") for each in cluster.items(kinds.CLUSTER_POLICY))


def validate(cluster: client.Client, validator: trees.Tree, rules: faults.Faults) -> bool | None:
    """Return whether the node's driver passes validation, or None while there is no driver to test."""
    driver = next(filter(is_driver, _beside(cluster, validator)), None)
    if not driver and not _expects_driver(cluster, validator):
        return True
    if not conditions.holds(driver, "Ready"):
        return None
    assert driver
    if not any(part in driver["spec"]["containers"][0]["image"] for part in rules.invalid_drivers):
        return True
    # So that nobody has to sit through the operator's wait.
    node = cluster.get(kinds.NODE, validator["spec"]["nodeName"])
    long_ago = int(time.time()) - 2 * VALIDATION_SECONDS
    if int(trees.get(node, ["metadata", "annotations", VALIDATION_START], 0)) > long_ago:
        cluster.patch(kinds.NODE, node, {"metadata": {"annotations": {VALIDATION_START: str(long_ago)}}})
    return False
