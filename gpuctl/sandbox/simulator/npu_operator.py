"""Ascend's NPU operator at v26.6.0. Its API group is made up, since no public source gives the real one."""

from gpu_platform import trees
from gpu_platform.cluster import client, kinds
from gpu_platform.rollouts import ascend, driver_pods

from . import daemons

CONTROL = client.Kind("npu.sandbox.invalid/v1alpha1", "npuoperatorctls")
NAMESPACE, NAME = "npu-operator", "npuoperatorctl-sample"
_TARGET = "npu.openfuyao.com/target-driver-id"


def reconcile(cluster: client.Client) -> None:
    driver = cluster.get(CONTROL, NAME, NAMESPACE)["spec"]["driver"]
    image = f"sandbox.invalid/mlops/ascend-driver:{driver['version']}-910b-5.10.0-openeuler22.03"
    daemons.ensure(cluster, NAMESPACE, "npu-driver", {"app": "npu-driver-daemonset"}, {ascend.NODES: "true"}, image)
    pods = driver_pods.by_node(cluster, NAMESPACE, ascend.PODS)
    for node in cluster.items(kinds.NODE, labelSelector=ascend.NODES):
        name, notes = node["metadata"]["name"], node["metadata"].get("annotations", {})
        if not (pod := pods.get(name)):
            continue
        approved = ascend.APPROVAL in notes or trees.get(driver, "upgradePolicy.autoUpgrade")
        if pod.image != image and approved and notes.get(_TARGET) != image:
            # The approval is consumed first. One with nothing to replace lingers.
            driver_pods.mark(cluster, name, annotations={ascend.APPROVAL: None, _TARGET: image})
        elif notes.get(_TARGET) == image and pod.image != image:
            driver_pods.mark(cluster, name, labels={ascend.REBOOTING: "true"})
            daemons.cordon(cluster, node, True)
            empty_dirs = trees.get(driver, "upgradePolicy.podDeletion.deleteEmptyDir", False)
            if daemons.evict(cluster, name, "huawei.com/Ascend", empty_dirs=empty_dirs):
                cluster.delete(kinds.POD, pod.name, NAMESPACE, preconditions={"uid": pod.uid})
        elif _TARGET in notes and pod.image == image and pod.ready:
            daemons.cordon(cluster, node, False)
            driver_pods.mark(cluster, name, labels={ascend.REBOOTING: None}, annotations={_TARGET: None})
