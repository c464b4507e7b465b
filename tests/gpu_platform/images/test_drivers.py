import json

import pytest

from gpu_platform.data import documents, trees
from gpu_platform.images import _drivers
from gpu_platform.tools import programs
from tests.support.gpu_nodes import AMAZON, DRIVER, NFD, UBUNTU, node, policy

DIGEST = "sha256:" + "0" * 64


def images(objects, *nodes, operator="v26.3.3"):
    return [pull.image.removeprefix("nvcr.io/nvidia/") for pull in _drivers.pulls(objects, operator, nodes)]


@pytest.mark.parametrize(
    ("os_image", "operator", "tag"),
    [
        (UBUNTU, "v26.3.3", "ubuntu24.04"),
        (AMAZON, "v26.3.3", "amzn2023"),
        ("Red Hat Enterprise Linux 9.6 (Plow)", "v26.3.3", "rhel9.6"),
        ("Red Hat Enterprise Linux 9.6 (Plow)", "v26.7.0", "rhel9"),
        ("Red Hat Enterprise Linux 10.0 (Coughlan)", "v25.10.1", "rhel10.0"),
        ("Red Hat Enterprise Linux 10.0 (Coughlan)", "v26.3.0", "rhel10"),
        ("Rocky Linux 9.7 (Blue Onyx)", "v26.3.3", "rocky9"),
        ("Red Hat Enterprise Linux CoreOS 418.94.202501221327-0", "v26.3.3", "{os}"),
        ("", "v26.3.3", "{os}"),
    ],
)
def test_the_tag_before_any_node_has_been_labelled(os_image, operator, tag):
    assert images([policy()], node(os_image), operator=operator) == [f"driver:580.126.20-{tag}"]


def test_labels_win_since_the_operator_goes_by_them():
    labels = {f"{NFD}system-os_release.ID": "rhcos", f"{NFD}system-os_release.VERSION_ID": "4.18"}
    assert images([policy()], node(UBUNTU, labels)) == ["driver:580.126.20-rhcos4.18"]


MACHINES = {"sandboxWorkloads.enabled": True, "vgpuManager": DRIVER | {"image": "vgpu-manager"}}


@pytest.mark.parametrize(
    ("settings", "labels", "expected"),
    [
        ({"driver.enabled": False, "gds": DRIVER}, {}, []),
        ({"driver.useNvidiaDriverCRD": True}, {}, []),
        ({}, {"nvidia.com/gpu.deploy.driver": "pre-installed"}, []),
        ({}, {"nvidia.com/gpu.deploy.operands": "false"}, []),
        ({"driver.version": DIGEST}, {}, [f"driver@{DIGEST}"]),
        ({"driver.version": "580", "driver.usePrecompiled": True}, {}, ["driver:580-6.8.0-1040-aws-ubuntu24.04"]),
        ({"gds": DRIVER | {"image": "fs", "version": "2"}}, {}, ["driver:580.126.20-ubuntu24.04", "fs:2-ubuntu24.04"]),
        (MACHINES, {}, ["driver:580.126.20-ubuntu24.04"]),
        (MACHINES, {"nvidia.com/gpu.workload.config": "vm-vgpu"}, ["vgpu-manager:580.126.20-ubuntu24.04"]),
        (MACHINES | {"sandboxWorkloads.defaultWorkload": "vm-passthrough"}, {}, []),
    ],
)
def test_what_a_node_pulls(settings, labels, expected):
    assert images([policy(settings)], node(UBUNTU, labels, kernel="6.8.0-1040-aws")) == expected


def test_an_nvidia_driver_reaches_the_nodes_that_it_selects():
    resource = {"kind": "NVIDIADriver", "spec": DRIVER | {"nodeSelector": {"pool": "a"}}}
    assert images([resource], node(UBUNTU, {"pool": "a"}), node(AMAZON)) == ["driver:580.126.20-ubuntu24.04"]
    # The API server's answer reports this one.
    assert images([{"kind": "NVIDIADriver", "spec": DRIVER | {"nodeSelector": ["a"]}}], node(UBUNTU)) == []


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        *(({"node.kubernetes.io/instance-type": size}, True) for size in ("g4dn.xlarge", "g5g.metal", "gr6.4xlarge", "p6-b200.48xlarge")),
        *(({"node.kubernetes.io/instance-type": size}, False) for size in ("g4ad.xlarge", "m7g.xlarge", "g6-standard-8", "g3.large")),
        ({"cloud.google.com/gke-accelerator": "nvidia-l4"}, True),
        ({"kubernetes.azure.com/accelerator": "nvidia"}, True),
        ({"kubernetes.azure.com/accelerator": "nvidia", "kubernetes.io/os": "windows"}, False),
        ({f"{NFD}pci-10de.present": "true"}, True),
        ({"nvidia.com/gpu.present": "false"}, False),
    ],
)  # fmt: skip
def test_which_nodes_have_gpus(labels, expected):
    assert _drivers.has_gpus(node(AMAZON, labels)) == expected


@pytest.mark.real
@pytest.mark.parametrize("version", ["v25.10.0", "v26.3.3", "v26.7.0"])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, ["driver:580-ubuntu24.04"]),
        ({"driver.enabled": False}, []),
        ({"driver.usePrecompiled": True}, ["driver:580-6.8.0-ubuntu24.04"]),
        ({"driver.nvidiaDriverCRD.enabled": True}, ["driver:580-ubuntu24.04"]),
        ({"driver.nvidiaDriverCRD.enabled": True, "driver.nvidiaDriverCRD.deployDefaultCR": False}, []),
        ({"driver.repository": "registry.example.com/own"}, ["registry.example.com/own/driver:580-ubuntu24.04"]),
        ({"gdrcopy.enabled": True, "gdrcopy.version": "v2"}, ["driver:580-ubuntu24.04", "cloud-native/gdrdrv:v2-ubuntu24.04"]),
    ],
)  # fmt: skip
def test_on_nvidia_s_charts(real_charts, version, values, expected):
    given = json.dumps(trees.nest({"driver.version": "580", **values}))
    rendered = programs.run(
        "helm", ["template", real_charts / f"gpu-operator-{version}.tgz", "--values=-"], stdin=given
    )
    assert images(documents.load_manifests(rendered), node(UBUNTU, kernel="6.8.0"), operator=version) == expected
