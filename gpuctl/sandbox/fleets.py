"""Accelerator nodes for the sandbox, each kind with what its vendor would have installed."""

from gpu_platform.cluster import client, crds, kinds, namespaces
from gpu_platform.data import trees

from .simulator import _gpu_hardware, daemons, nodes, npu_operator, services
from .standins import charts

CGPU_VERSION = "1.5.16"


def add_nvidia(cluster: client.Client, name: str, model: str = "H100", pool: str | None = None) -> None:
    """Add a node with NVIDIA GPUs that the GPU Operator has not labelled yet."""
    labels = nodes._DISCOVERED | {daemons.FLEET: "nvidia"} | ({"pool": pool} if pool else {})
    hardware = {"metadata": {"annotations": {_gpu_hardware.MODEL: model}}}
    nodes.register(cluster, name, labels, {"nvidia.com/gpu": str(_gpu_hardware.COUNT)}, hardware)


def add_ascend(cluster: client.Client, name: str) -> None:
    if not cluster.get(npu_operator.CONTROL, npu_operator.NAME, npu_operator.NAMESPACE):
        group, version = npu_operator.CONTROL.api_version.split("/")
        traits = {"kind": "NPUOperatorCtl", "plural": npu_operator.CONTROL.plural, "group": group, "version": version}
        crds.apply(cluster, [charts.crd_of(traits, "0.0.0")], "0.0.0", upgrade=False)
        namespaces.ensure(cluster, npu_operator.NAMESPACE, {}, "simulator")
        control = {
            "apiVersion": npu_operator.CONTROL.api_version,
            "kind": "NPUOperatorCtl",
            "metadata": {"name": npu_operator.NAME, "namespace": npu_operator.NAMESPACE},
            "spec": {
                "driver": {
                    "enabled": True,
                    "installMode": "containerized",
                    "usePrecompiled": True,
                    "version": "25.3.RC1",
                }
            },
        }
        cluster.apply(npu_operator.CONTROL, control, "simulator")
    nodes.register(
        cluster, name, {npu_operator._PRESENT: "true", daemons.FLEET: "ascend"}, {"huawei.com/Ascend910": "8"}
    )


def add_cgpu(cluster: client.Client, name: str, version: str = CGPU_VERSION) -> None:
    sharing = {"ack.node.gpu.schedule": "cgpu"}
    labels = {
        "alibabacloud.com/nodepool-id": "np-sandbox",
        "ack.aliyun.com/nvidia-driver-version": "535.161.07",
        "node.kubernetes.io/instance-type": "ecs.gn7i-c8g1.2xlarge",
    }
    extra: trees.Tree = {
        "metadata": {"annotations": {services.HOST_CGPU: version}},
        "spec": {"providerID": f"cn-sandbox.i-{name}"},
    }
    nodes.register(cluster, name, sharing | labels, {"aliyun.com/gpu-mem": "22"}, extra)
    daemons.ensure(
        cluster, "kube-system", "cgpu-installer", {"name": "cgpu-installer"}, sharing, "sandbox.invalid/cgpu:1"
    )


def add(cluster: client.Client, kind: str, count: int, model: str = "H100", pool: str | None = None) -> list[str]:
    """Add `count` nodes of one kind, and return their names. `model` and `pool` apply only to NVIDIA nodes."""
    names = [f"{pool or kind}-{number}" for number in range(1, count + 1)]
    for name in names:
        if cluster.get(kinds.NODE, name):
            continue
        if kind == "nvidia":
            add_nvidia(cluster, name, model, pool)
        else:
            (add_ascend if kind == "ascend" else add_cgpu)(cluster, name)
    return names
