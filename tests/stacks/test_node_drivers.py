"""Ascend and cGPU rollouts, with the real engine, provider and API server, a simulated operator and a mock of ACK."""

import pytest

from gpu_platform.cluster import kinds
from gpu_platform.files import archives
from gpu_platform.rollouts import ascend, cgpu_journal, driver_pods
from gpuctl.sandbox import fleets
from gpuctl.sandbox.simulator import npu_operator, services
from gpuctl.sandbox.standins import charts
from tests.support import ack, leaks, rollouts, servers

pytestmark = pytest.mark.tools


@pytest.mark.slow
def test_ascend(site):
    *window, outside = site.gpuctl("sandbox", "add-nodes", "ascend", "--count", 4).split()
    site.keep_only()
    site.configure(
        {"ascend": {"version": "25.3.RC1", "rollout": {"batchSize": 2, "maxUnavailable": "50%", "timeout": 60}}}
    )
    rollouts.ready_drivers(site, ascend.PODS, 4)
    site.configure({"ascend.name": "another"})
    assert "0 NPUOperatorCtl that fit" in site.gpuctl("nodes", status=1)
    site.configure({"ascend.name": None})
    site.up()

    control = site.cluster.get(npu_operator.CONTROL, npu_operator.NAME, npu_operator.NAMESPACE)
    site.cluster.patch(npu_operator.CONTROL, control, {"spec": {"driver": {"installMode": "host"}}})
    driver_pods.mark(site.cluster, outside, annotations={ascend.APPROVAL: "true"})
    lists = charts.crd_of(
        {"kind": "ImageWhiteList", "plural": "imagewhitelists", "group": "app.alauda.io", "version": "v1alpha1"},
        "0.0.0",
    )
    site.cluster.apply(kinds.CRD, lists)
    site.run("kubectl", "create", "namespace", "cpaas-system")
    listed = (
        "{apiVersion: app.alauda.io/v1alpha1, kind: ImageWhiteList, metadata: {name: a}, spec: {repoList: [other]}}"
    )
    site.run("kubectl", "create", "-n", "cpaas-system", "-f", "-", stdin=f"---\n{listed}")
    site.configure({"ascend.version": "25.5.0"})
    assert site.errors() == {"ascend-mode", "ascend-approval", "ascend-image"}
    site.cluster.patch(npu_operator.CONTROL, control, {"spec": control["spec"]})
    driver_pods.mark(site.cluster, outside, annotations={ascend.APPROVAL: None})
    site.run("kubectl", "delete", "imagewhitelists", "a", "-n", "cpaas-system")

    rollouts.fail_kill_resume_and_roll_back(site, ascend.PODS, "ascend.version", "25.3.RC1", "25.5.0", window)
    assert "approve" not in str([node["metadata"].get("annotations") for node in site.cluster.items(kinds.NODE)])
    copies = list(site.cluster.items(kinds.CONFIG_MAP, npu_operator.NAMESPACE, labelSelector="gpu-platform/copy-of"))
    assert '"version": "25.3.RC1"' in copies[0]["data"]["npuoperatorctl.json"]
    spec = site.cluster.get(npu_operator.CONTROL, npu_operator.NAME, npu_operator.NAMESPACE)["spec"]
    assert spec["driver"]["upgradePolicy"]["autoUpgrade"] is False

    before = rollouts.ready_drivers(site, ascend.PODS, 4)
    site.configure({"ascend.version": "25.5.0", "ascend.rollout.smokeTest": rollouts.SMOKE_TEST})
    rollouts.smoke_test_fails(site, window[0], npu_operator.NAMESPACE, "huawei.com/Ascend910")
    assert rollouts.changed(site, ascend.PODS, before) == {window[0]: "25.5.0"}


def hosts(site):
    nodes = site.cluster.items(kinds.NODE, labelSelector="ack.node.gpu.schedule")
    return {node["metadata"]["name"]: node["metadata"]["annotations"][services.HOST_CGPU] for node in nodes}


def cycles(*names):
    return [f"{action} i-{name}" for name in names for action in ("remove", "attach")]


@pytest.mark.slow
def test_cgpu(site):
    *window, outside = site.gpuctl("sandbox", "add-nodes", "cgpu").split()
    old, new = fleets.CGPU_VERSION, "1.5.20"
    with servers.running(ack.Ack(site.cluster, [*window, outside])) as cloud:
        site.keep_only()
        site.set_secret("ack", ack.SECRET)
        site.configure({"cgpu": cloud.settings | {"version": old, "addonVersion": "1.0.0", "rollout": {"timeout": 60}}})
        rollouts.ready_drivers(site, "name=cgpu-installer", 3)
        site.up()

        site.configure({"cgpu.version": new, "cgpu.addonVersion": "1.1.0", "consent.nodes": window})
        site.run(
            "kubectl", "label", "node", window[1], "--overwrite", "ack.aliyun.com/nvidia-driver-version=580.126.20"
        )
        assert site.errors() == {"cgpu-wipe", "cgpu-compatibility"}
        wipes = [f"{name}@{version}" for name in window for version in (old, new)]
        site.configure({"consent.wipeSystemDisks": wipes, "allow": [f"cgpu-compatibility:driver:580.126.20@{new}"]})
        assert not cloud.writes

        cloud.failing = {"attach"}
        assert f"instance i-{window[0]} may be out of the pool" in site.up(fails=True)
        assert cloud.writes == ["upgrade 1.1.0", *cycles(window[0])]
        assert hosts(site) == {window[1]: old, outside: old}
        assert site.report("nodes")["nodes"][0]["owed"]
        assert "may be out of the pool" in site.pulumi("destroy", "--yes", "--skip-preview", fails=True)

        cloud.failing, cloud.stalled = set(), {"attach"}
        site.kill_when(lambda: cgpu_journal.read(site.cluster)[window[0]].task)
        cloud.stalled = set()
        site.up()
        assert cloud.writes[3:] == [f"attach i-{window[0]}", *cycles(window[1])]
        assert hosts(site) == {window[0]: new, window[1]: new, outside: old}

        # A node whose smoke test is tried again is not wiped again.
        cloud.writes.clear()
        site.configure({"cgpu.version": old, "cgpu.addonVersion": "1.0.0"})
        site.configure({"cgpu.rollout.smokeTest": rollouts.SMOKE_TEST})
        rollouts.smoke_test_fails(site, window[0], "kube-system", "aliyun.com/gpu-mem")
        assert cloud.writes == ["upgrade 1.0.0", *cycles(window[0])]
        site.gpuctl(*rollouts.ROLL_BACK, "--to", 1)
        assert cloud.writes == ["upgrade 1.0.0", *cycles(*window)]
        assert set(hosts(site).values()) == {old}
        site.up("--expect-no-changes")

        finished_nodes_are_not_wiped_again(site, cloud, window[0])
        dedicated_cluster(site, cloud, window[0], new)
    assert not leaks.find(site, [ack.SECRET])


def finished_nodes_are_not_wiped_again(site, cloud, name):
    """Its consent is still in the config, and its installer restarts once the guards have passed."""

    def restart_installer():
        site.inject(slow_pods={"kube-system/cgpu-installer": 5})
        pod = driver_pods.by_node(site.cluster, None, "name=cgpu-installer")[name]
        site.cluster.delete(kinds.POD, pod.name, pod.namespace, gracePeriodSeconds=0)

    cloud.writes.clear()
    cloud.on_update = restart_installer
    site.configure({"cgpu.rollout.timeout": 61})
    assert f"Waiting to read the version on {name}" in site.up()
    assert not cloud.writes
    cloud.on_update = lambda: None
    site.inject()


def dedicated_cluster(site, cloud, canary, version):
    """Its add-on is a Helm release. This one does not bring the version that was asked for."""
    for number in ("1.0.0", "1.1.0"):
        archives.write(
            charts.files("ack-cgpu", number, {"key": "cgpu", "only": ["hooks"]}),
            site.sandbox.charts / f"ack-cgpu-{number}",
        )
    site.run("helm", "install", "ack-cgpu", site.sandbox.charts / "ack-cgpu-1.0.0", "-n", "kube-system", "--set=kept=1")
    site.configure({"cgpu.version": version, "cgpu.addonVersion": "1.1.0", "cgpu.clusterType": "dedicated"})
    assert site.errors() == {"cgpu-addon"}
    site.configure({"cgpu.repository": "https://charts.invalid"})
    cloud.writes.clear()
    cloud.detail = {"cluster_type": "Kubernetes"}
    assert f"it came back with cGPU {fleets.CGPU_VERSION}" in site.up(fails=True)
    assert cloud.writes == cycles(canary)
    record = site.records()["kube-system/ack-cgpu"]
    assert (record.version, record.values) == ("1.1.0", {"kept": 1})
