"""The GPU Operator's driver DaemonSets: one for the ClusterPolicy, or one for each NVIDIADriver.

A DaemonSet that goes, or that stops selecting a node, takes its pods along. No hold is asked.
"""

import itertools

from gpu_platform.cluster import client, kinds
from gpu_platform.data import trees, versions

from . import _gpu_operands, _nvidia_nodes, daemons

OWNER = "nvidia.com/gpu-operator.driver.owner"
_FOR_DRIVER = {f"{_gpu_operands.DEPLOY}driver": "true"}
_MANAGER = {"repository": "nvcr.io/nvidia/cloud-native", "image": "k8s-driver-manager", "version": "1"}
_COMPONENT = {"app.kubernetes.io/component": "nvidia-driver"}


def assigns_owners(policy: trees.Tree) -> bool:
    """Return whether the operator labels each node with its NVIDIADriver, as it does from 26.7."""
    return versions.line(policy["metadata"]["labels"]["app.kubernetes.io/version"]) >= (26, 7)


def reconcile(cluster: client.Client, policy: trees.Tree, namespace: str, resources: list[trees.Tree]) -> None:
    driver = policy["spec"]["driver"]
    listed = cluster.items(kinds.DAEMON_SET, namespace, labelSelector=_gpu_operands.DRIVERS)
    found = {each["metadata"]["name"]: each for each in listed}
    wanted = []
    if driver.get("useNvidiaDriverCRD"):
        selectors = _selectors(cluster, resources, assigns_owners(policy))
        if selectors is None:
            return
        for resource in resources:
            if (selector := selectors.get(resource["metadata"]["name"])) is not None:
                wanted.append((_of_resource(resource, selector, policy, namespace), resource))
    elif driver.get("enabled"):
        wanted.append((_of_policy(policy["spec"], namespace), policy))

    for name in found.keys() - {body["metadata"]["name"] for body, _ in wanted}:
        is_policys = trees.get(found[name], ["metadata", "ownerReferences", 0, "kind"]) == "ClusterPolicy"
        spares_pods = is_policys and driver.get("useNvidiaDriverCRD") and assigns_owners(policy)
        cluster.delete(kinds.DAEMON_SET, name, namespace, propagationPolicy="Orphan" if spares_pods else "Background")
    for body, owner in wanted:
        _gpu_operands.write(cluster, body, owner, found.get(body["metadata"]["name"]))
    for resource in resources:
        own = [found.get(body["metadata"]["name"]) for body, owner in wanted if owner is resource]
        state = "ready" if all(own) and _gpu_operands.are_current(filter(None, own)) else "notReady"
        if trees.get(resource, "status.state") != state:
            cluster.patch(kinds.NVIDIA_DRIVER, resource, {"status": {"state": state}}, "status")


def _selectors(cluster: client.Client, resources: list[trees.Tree], labels_owners: bool) -> trees.Tree | None:
    """Return the node selector of each NVIDIADriver that has a node, or None if two select the same node."""
    own = {r["metadata"]["name"]: r["spec"].get("nodeSelector") or {} for r in resources}
    fallback = [r["metadata"]["name"] for r in resources if r["spec"].get("default")]
    nodes = list(cluster.items(kinds.NODE, metadata_only=True, labelSelector="nvidia.com/gpu.present=true"))
    matches = [
        [name for name in own if name not in fallback and own[name].items() <= node["metadata"]["labels"].items()]
        or fallback
        for node in nodes
    ]
    if any(len(names) > 1 for names in matches):
        return None
    for node, names in zip(nodes, matches, strict=True):
        if labels_owners and node["metadata"]["labels"].get(OWNER) != (owner := next(iter(names), None)):
            daemons._mark(cluster, node, labels={OWNER: owner})
    if not labels_owners:
        return {name: own[name] for name in itertools.chain.from_iterable(matches)}
    # It goes by the labels as they were, so a new operator finds no node for any NVIDIADriver at first.
    owners = {node["metadata"]["labels"].get(OWNER) for node in nodes}
    return {name: own[name] | {OWNER: name} for name in own if name in owners}


def _of_policy(spec: trees.Tree, namespace: str) -> trees.Tree:
    inputs = [
        [trees.get(spec, ["daemonsets", key]) for key in ("labels", "annotations", "tolerations", "priorityClassName")],
        [spec[key] for key in ("gds", "gdrcopy") if trees.get(spec, [key, "enabled"])],
        trees.get(spec, "hostPaths.rootFS"),
    ]
    name = f"nvidia-driver-daemonset{_kernel(spec['driver'])}"
    return _daemon_set(namespace, name, _nvidia_nodes.DRIVER["app"], spec["driver"], {}, inputs)


def _of_resource(resource: trees.Tree, selector: trees.Tree, policy: trees.Tree, namespace: str) -> trees.Tree:
    name = f"nvidia-gpu-driver-ubuntu22.04-{resource['metadata']['uid'][:8]}"
    inputs = [selector, trees.get(policy, "spec.hostPaths.rootFS")]
    return _daemon_set(namespace, name, name, resource["spec"], selector, inputs)


def _kernel(driver: trees.Tree) -> str:
    return "-5.10.134" if driver.get("usePrecompiled") else ""


def _daemon_set(
    namespace: str, name: str, app: str, driver: trees.Tree, selector: trees.Tree, inputs: object
) -> trees.Tree:
    images = [f"{driver['repository']}/{driver['image']}:{driver['version']}{_kernel(driver)}-ubuntu22.04"]
    images += ["{repository}/{image}:{version}".format(**_MANAGER | driver.get("manager", {}))]
    body = daemons._daemon_set(namespace, name, {"app": app, **_COMPONENT}, _FOR_DRIVER | selector, *images)
    body["spec"]["selector"] = {"matchLabels": {"app": app}}
    template = body["spec"]["template"]
    # Far more than its images goes into the pod.
    own = {key: value for key, value in driver.items() if key != "upgradePolicy"}
    template["metadata"]["annotations"] = {_gpu_operands.HASH: _gpu_operands.digest([own, inputs])}
    alone = {"labelSelector": {"matchLabels": _COMPONENT}, "topologyKey": "kubernetes.io/hostname"}
    template["spec"]["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [alone]}}
    return body
