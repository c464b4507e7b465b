"""The GPU Operator's labels on nodes, and its DaemonSets beside those of the driver."""

import hashlib
import json
from collections.abc import Iterable

from gpu_platform.cluster import client, kinds
from gpu_platform.data import trees

from . import _device_plugin, _mig_manager, _nvidia_nodes, daemons

DRIVERS = "app.kubernetes.io/component=nvidia-driver"
HASH = "nvidia.com/last-applied-hash"
DEPLOY = "nvidia.com/gpu.deploy."
_DISCOVERED = "feature.node.kubernetes.io/pci-10de.present=true"


def reconcile(cluster: client.Client, policy: trees.Tree, namespace: str) -> None:
    spec = policy["spec"]
    for node in cluster.items(kinds.NODE, metadata_only=True, labelSelector=_DISCOVERED):
        labels = node["metadata"]["labels"]
        wanted = {f"{DEPLOY}{name}": "true" for name in ("driver", "operator-validator", "device-plugin")}
        if labels.get("nvidia.com/mig.capable") == "true":
            wanted |= {f"{DEPLOY}mig-manager": "true", "nvidia.com/mig.config": "all-disabled"}
        wanted["nvidia.com/gpu.present"] = "true"
        if missing := {key: value for key, value in wanted.items() if key not in labels}:
            daemons._mark(cluster, node, labels=missing)
    plugin, layouts = trees.get(spec, "devicePlugin.config", {}), trees.get(spec, "migManager.config.name")
    variables = {"MIG_STRATEGY": trees.get(spec, "mig.strategy"), "DEFAULT_CONFIG": plugin.get("default")}
    operands = [
        _operand(namespace, _nvidia_nodes.VALIDATOR["app"], "operator-validator", {}, {}),
        _operand(namespace, _device_plugin.APP, "device-plugin", variables, {"/available-configs": plugin.get("name")}),
        _operand(
            namespace,
            _mig_manager.APP,
            "mig-manager",
            {"CONFIG_FILE": layouts and "/mig-parted-config/config.yaml"},
            {"/mig-parted-config": layouts},
        ),
    ]
    found = {each["metadata"]["name"]: each for each in cluster.items(kinds.DAEMON_SET, namespace, metadata_only=True)}
    for body in operands:
        write(cluster, body, policy, found.get(body["metadata"]["name"]))


def _operand(namespace: str, app: str, switch: str, variables: trees.Tree, mounts: trees.Tree) -> trees.Tree:
    """Return an operand's DaemonSet. `mounts` maps folders to ConfigMaps. Unset mounts and variables are left out."""
    image = f"nvcr.io/nvidia/{switch.removeprefix('operator-')}:1"
    body = daemons._daemon_set(namespace, app, {"app": app}, {f"{DEPLOY}{switch}": "true"}, image)
    body["spec"]["updateStrategy"] = {"type": "RollingUpdate"}
    pod = body["spec"]["template"]["spec"]
    pod["volumes"] = [{"name": name, "configMap": {"name": name}} for name in mounts.values() if name]
    pod["containers"][0] |= {
        "env": [{"name": name, "value": value} for name, value in variables.items() if value],
        "volumeMounts": [{"name": name, "mountPath": folder} for folder, name in mounts.items() if name],
    }
    return body


def digest(inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()


def write(cluster: client.Client, body: trees.Tree, owner: trees.Tree, current: trees.Tree | None) -> None:
    """Apply the DaemonSet if its hash changed. Like the real operator, this never compares the object itself."""
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    body = trees.merge(body, {"metadata": {"ownerReferences": [reference]}})
    if trees.get(current, ["metadata", "annotations", HASH]) != (wanted := digest(body)):
        cluster.apply(kinds.DAEMON_SET, trees.merge(body, {"metadata": {"annotations": {HASH: wanted}}}), "simulator")


def are_ready(cluster: client.Client) -> bool:
    """Return whether the ClusterPolicy is ready. A node held at an old driver, or a failing validator, prevents it."""
    apps = f"app in ({_nvidia_nodes.DRIVER['app']},{_nvidia_nodes.VALIDATOR['app']})"
    is_upgrading = "nvidia.com/gpu-operator.driver.owner,nvidia.com/gpu-driver-upgrade-state notin (upgrade-done)"
    is_upgrading += ",nvidia.com/gpu-driver-upgrade-state"
    if any(cluster.items(kinds.NODE, metadata_only=True, labelSelector=is_upgrading)):
        return False
    return are_current(cluster.items(kinds.DAEMON_SET, labelSelector=apps))


def are_current(daemon_sets: Iterable[trees.Tree]) -> bool:
    return all(
        status["desiredNumberScheduled"] == status["numberReady"] == status.get("updatedNumberScheduled", 0)
        for status in (each["status"] for each in daemon_sets)
    )
