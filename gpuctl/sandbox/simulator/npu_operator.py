"""Ascend's NPU operator at v26.6.0. Its API group is made up, since no public source gives the real one."""

from gpu_platform.cluster import client, conditions, kinds
from gpu_platform.data import trees

from . import daemons

CONTROL = client.Kind("npu.sandbox.invalid/v1alpha1", "npuoperatorctls")
NAMESPACE, NAME = "npu-operator", "npuoperatorctl-sample"
_PRESENT = "openfuyao.com/npu.present"
_APPROVAL, _REBOOTING = "npu.openfuyao.com/approve-reboot", "npu.openfuyao.com/reboot-required"
_TARGET = "npu.openfuyao.com/target-driver-id"


def reconcile(cluster: client.Client) -> None:
    driver = cluster.get(CONTROL, NAME, NAMESPACE)["spec"]["driver"]
    image = f"sandbox.invalid/mlops/ascend-driver:{driver['version']}-910b-5.10.0-openeuler22.03"
    daemons.ensure(cluster, NAMESPACE, "npu-driver", {"app": "npu-driver-daemonset"}, {_PRESENT: "true"}, image)
    pods = daemons._by_node(cluster, NAMESPACE, "app=npu-driver-daemonset")
    for node in cluster.items(kinds.NODE, labelSelector=_PRESENT):
        name, notes = node["metadata"]["name"], node["metadata"].get("annotations", {})
        if not (pod := pods.get(name)):
            continue
        is_current = pod["spec"]["containers"][0]["image"] == image
        approved = _APPROVAL in notes or trees.get(driver, "upgradePolicy.autoUpgrade")
        if not is_current and approved and notes.get(_TARGET) != image:
            # The approval is consumed first. One with nothing to replace lingers.
            daemons._mark(cluster, node, annotations={_APPROVAL: None, _TARGET: image})
        elif notes.get(_TARGET) == image and not is_current:
            daemons._mark(cluster, node, labels={_REBOOTING: "true"})
            daemons.cordon(cluster, node, True)
            empty_dirs = trees.get(driver, "upgradePolicy.podDeletion.deleteEmptyDir", False)
            if daemons.evict(cluster, name, "huawei.com/Ascend", empty_dirs=empty_dirs):
                daemons._delete(cluster, pod)
        elif _TARGET in notes and is_current and conditions.holds(pod, "Ready"):
            daemons.cordon(cluster, node, False)
            daemons._mark(cluster, node, labels={_REBOOTING: None}, annotations={_TARGET: None})
