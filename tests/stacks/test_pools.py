"""GPU node pools, with the real engine, provider and API server. No GPU takes part.

The GPU Operator is simulated, and under `make test-operators` it is NVIDIA's own. Its MIG manager and device plugin are
always simulated.
"""

import json
import re

import pytest

from gpu_platform._pools import offers
from gpu_platform.cluster import client, conditions, kinds
from gpu_platform.data import documents
from tests.support import rollouts, sites

pytestmark = [pytest.mark.tools, pytest.mark.slow, pytest.mark.operators]
DRIVERS = "app.kubernetes.io/component=nvidia-driver"
OLD, NEW, NEWER = "580.126.20", "595.91.07", "595.99.01"
PACE = {"batchSize": 2, "maxUnavailable": 2, "timeout": 90}
TRAIN, SERVE = ["train-1", "train-2"], ["serve-1", "serve-2"]
GPU = "nvidia.com/gpu"


def until(look, what):
    return client.wait(look, seconds=60, failure=lambda: what)


def add_pools(site, version):
    for pool in ("train", "serve"):
        site.gpuctl("sandbox", "add-nodes", "nvidia", "--pool", pool, "--count", "2")
    site.keep_only("gpuOperator")
    site.configure({"gpuOperator.version": version, "gpuOperator.rollout": PACE})


def settled(site, count=5):
    """The driver pods, once each node has one, with the labels of GPU Feature Discovery."""
    drivers = rollouts.ready_drivers(site, DRIVERS, count)
    labelled = "nvidia.com/mig.config.state=success"
    until(lambda: len(list(site.cluster.items(kinds.NODE, labelSelector=labelled))) == count, "no MIG manager answered")
    return drivers


def capacity(site, *names):
    return [offers.of_node(site.cluster.get(kinds.NODE, name)["status"]["allocatable"]) for name in names]


def on_nodes(site, *names):
    """The UIDs of all pods there, the operator's among them."""
    pods = site.cluster.items(kinds.POD, fieldSelector="status.phase=Running")
    return {pod["metadata"]["uid"] for pod in pods if pod["spec"]["nodeName"] in names}


def run_on(site, pool, gpus, replicas):
    site.run("kubectl", "create", "deployment", pool, "--image=registry.invalid/work:1", "--replicas=0")
    site.run("kubectl", "set", "resources", f"deployment/{pool}", f"--limits={GPU}={gpus}")
    pod = {"spec": {"template": {"spec": {"nodeSelector": {"pool": pool}}}, "replicas": replicas}}
    site.run("kubectl", "patch", "deployment", pool, "--patch", json.dumps(pod))
    until(lambda: len(site.pods("default", labelSelector=f"app={pool}", fieldSelector="status.phase=Running")) == replicas, "no room")  # fmt: skip


def test_the_pages_pools(operated_site):
    site = operated_site
    add_pools(site, "v26.7.0")
    site.up()
    before = settled(site)
    run_on(site, "train", 8, 2)
    page = (sites.CHECKOUT / "docs/pools.md").read_text()
    example = documents.load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    site.configure({"gpuOperator.pools": example["gpu-platform:gpuOperator"]["pools"]})

    the_first_switch_is_paced_and_undone(site, before)
    all_three_reach_their_nodes(site, example)
    a_pool_changes_alone(site)
    a_node_joins(site)
    a_pool_gets_a_driver_of_its_own(site)


def the_first_switch_is_paced_and_undone(site, before):
    wanted = site.file.read_bytes()
    site.configure({"consent.nodes": TRAIN})
    site.inject(unpullable=[f":{NEW}-"])
    output = site.up(fails=True)
    for words in (
        f"train-1 (pool train, {OLD}, pending): driver {OLD} -> {NEW}; MIG all-disabled -> all-3g.40gb; {GPU}: 8 -> 16; evicts default/train-",
        f"capacity of the pool serve: {GPU}: 16 -> 64",
        "outside the window: gpu-node-1, serve-1, serve-2",
        "train-1 failed (",
    ):
        assert words in output
    assert rollouts.changed(site, DRIVERS, before) == {"train-1": NEW}
    site.gpuctl(*rollouts.ROLL_BACK)
    assert rollouts.changed(site, DRIVERS, before) == {"train-1": OLD}
    assert rollouts.all_schedulable(site)
    assert {node["state"] for node in site.report("nodes")["nodes"]} == {"done"}
    site.up("--expect-no-changes")
    site.inject()
    site.file.write_bytes(wanted)


def all_three_reach_their_nodes(site, example):
    site.configure({"consent": example["gpu-platform:consent"]})
    output = site.up()
    batches = re.findall(r"Changing the driver(?: and MIG or sharing)? on ([\w, -]+\d)", output)
    assert list(dict.fromkeys(batches)) == ["gpu-node-1", "serve-1", "serve-2", "train-1", "train-2"]
    assert capacity(site, "gpu-node-1", *SERVE, *TRAIN) == [{GPU: count} for count in (8, 32, 32, 16, 16)]
    assert rollouts.all_schedulable(site)
    (row,) = (node for node in site.report("nodes")["nodes"] if node["name"] == "train-1")
    facts = [row[key] for key in ("pool", "model", "version", "layout", "capacity", "state")]
    assert facts == ["train", "NVIDIA-H100-80GB-HBM3", NEW, "all-3g.40gb", {GPU: 16}, "done"]
    site.gpuctl("verify", "--wait", "60")
    site.gpuctl("drift")
    site.up("--expect-no-changes")


def a_pool_changes_alone(site):
    others, before = on_nodes(site, "gpu-node-1", *SERVE), rollouts.ready_drivers(site, DRIVERS, 5)
    own = {"1g.10gb": 2, "3g.40gb": 1}
    site.configure({"gpuOperator.pools.train.driver.version": NEWER, "gpuOperator.pools.train.mig": "all-balanced"})
    output = site.up()
    assert "2 of 5 nodes change" in output
    assert "2 pods would fit nowhere, since no node that suits them offers that: default/train-" in output
    assert rollouts.changed(site, DRIVERS, before) == dict.fromkeys(TRAIN, NEWER)
    assert on_nodes(site, "gpu-node-1", *SERVE) == others

    balanced = capacity(site, *TRAIN)
    site.configure({"gpuOperator.pools.train.mig": {"layout": own}})
    site.inject(unhealthy=["mig"])
    assert "train-1 failed (the MIG manager could not apply platform-" in site.up(fails=True)
    assert not conditions.schedulable(site.cluster.get(kinds.NODE, "train-1"))
    assert capacity(site, "train-2") == balanced[1:]
    site.inject(slow_pods={"gpu-operator/nvidia-device-plugin": 600})
    site.kill_when(lambda: site.cluster.get(kinds.NODE, "train-1")["metadata"]["labels"].get("nvidia.com/mig.config.state") == "success")  # fmt: skip
    site.inject()
    site.up()
    assert capacity(site, *TRAIN) == [{"nvidia.com/mig-1g.10gb": 16, "nvidia.com/mig-3g.40gb": 8}] * 2
    assert rollouts.all_schedulable(site)


def a_node_joins(site):
    site.gpuctl("sandbox", "add-nodes", "nvidia", "--pool", "serve", "--count", "3")
    settled(site, 6)
    said = site.gpuctl("drift", status=1)
    assert "Node serve-3, of the pool serve" in said
    labels = re.search(r"node group the labels (\S+)\.", said)[1].split(",")
    site.run("kubectl", "label", "--overwrite", "node", "serve-3", *labels)
    until(lambda: capacity(site, "serve-3") == [{GPU: 32}], "the labels did not give the node its pool's sharing")
    site.run("kubectl", "delete", "configmap", "gpu-platform-device-plugin", "--namespace=gpu-operator")
    assert "Repaired." in site.gpuctl("drift", "--repair", "--yes")


def a_pool_gets_a_driver_of_its_own(site):
    """The operator by itself would replace the driver on all three of its nodes at once."""
    before = rollouts.ready_drivers(site, DRIVERS, 6)
    own = {"version": "595", "usePrecompiled": True}
    site.configure({"gpuOperator.pools.serve.driver": own, "consent.nodes": SERVE[:1]})
    assert "outside the window: serve-2, serve-3" in site.up()
    assert rollouts.changed(site, DRIVERS, before) == {"serve-1": "595"}
    site.gpuctl(*rollouts.ROLL_BACK)
    assert rollouts.changed(site, DRIVERS, before) == {"serve-1": OLD}
    assert {node["state"] for node in site.report("nodes")["nodes"]} == {"done"}


def test_pools_with_no_rollout_and_their_removal(operated_site):
    site = operated_site
    add_pools(site, "v26.3.3")
    serve = {"nodeSelector": {"pool": "serve"}, "sharing": {"timeSlicing": 4}}
    site.configure({"gpuOperator.rollout": None})
    site.up()
    before = settled(site)
    site.run("kubectl", "label", "node", "gpu-node-1", "--overwrite", "nvidia.com/gpu.deploy.driver=pre-installed")
    good = site.file.read_bytes()

    rows = {node["name"]: (node["version"], node["state"], node["detail"]) for node in site.report("nodes")["nodes"]}
    assert (rows["train-1"], rows["gpu-node-1"]) == ((OLD, "done", ""), (None, "idle", "its host has a driver"))
    site.configure({"gpuOperator.driver.version": NEW})
    said = site.gpuctl("diff")
    assert f"driver {NEW}: 4 of 4 nodes change, with no canary and no window" in said
    assert "no driver change reaches gpu-node-1: its host has a driver" in said
    site.file.write_bytes(good)
    site.configure({"gpuOperator.pools.train": {"nodeSelector": {"pool": "train"}, "driver": {"version": NEW}}})
    site.configure({"gpuOperator.pools.serve": serve | {"mig": "all-3g.20gb"}})
    assert site.errors() == {"driver-replaced", "pool-no-driver", "pool-unfit"}

    site.file.write_bytes(good)
    site.configure({"gpuOperator.pools.serve": serve})
    assert "[rollout-unpaced]" in site.up()
    assert capacity(site, *SERVE, "train-1") == [{GPU: 32}, {GPU: 32}, {GPU: 8}]

    site.configure({"gpuOperator.rollout": PACE | {"smokeTest": rollouts.SMOKE_TEST}, "consent.nodes": SERVE[:1]})
    site.configure({"gpuOperator.pools.serve.sharing.timeSlicing": None, "gpuOperator.pools.serve.sharing.mps": 2})
    site.up()
    assert capacity(site, *SERVE) == [{GPU: 16}, {GPU: 32}]

    site.configure({"gpuOperator.pools.serve.sharing.mps": None})
    site.up()
    assert capacity(site, *SERVE) == [{GPU: 8}, {GPU: 32}]
    site.configure({"gpuOperator.pools": None})
    assert "serve-2 outside the window would change at once" in site.up(fails=True)
    site.configure({"consent.nodes": SERVE})
    site.up()
    assert capacity(site, *SERVE) == [{GPU: 8}] * 2
    assert not rollouts.changed(site, DRIVERS, before)
    assert rollouts.all_schedulable(site)
    assert not list(site.cluster.items(kinds.NODE, labelSelector="gpu-platform/partitioned"))
    site.up("--expect-no-changes")


def test_adoption_restarts_nothing(operated_site, gpu_operator, tmp_path):
    site = operated_site
    add_pools(site, gpu_operator)
    entry = "{version: v1, sharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: %d}]}}}"
    values = {
        "driver": {"nvidiaDriverCRD": {"enabled": True, "deployDefaultCR": False}},
        "devicePlugin": {"config": {"create": True, "name": "own", "data": {"shared": entry % 2}}},
    }
    (tmp_path / "values.json").write_text(json.dumps(values))
    chart, place = (
        site.sandbox.charts / f"gpu-operator-{gpu_operator}.tgz",
        ["-n", "gpu-operator", "--create-namespace"],
    )
    site.run("helm", "install", "gpu-operator", chart, "--values", tmp_path / "values.json", "--wait", *place)
    site.run("kubectl", "label", "node", "gpu-node-1", "pool=serve")
    for pool, version in {"train": NEW, "serve": OLD}.items():
        spec = {"driverType": "gpu", "repository": "nvcr.io/nvidia", "image": "driver", "version": version}
        item = {"apiVersion": "nvidia.com/v1alpha1", "kind": "NVIDIADriver", "metadata": {"name": pool}}
        site.run(
            "kubectl", "apply", "-f", "-", stdin=json.dumps(item | {"spec": spec | {"nodeSelector": {"pool": pool}}})
        )
    settled(site)
    site.run("kubectl", "label", "node", "-l", "pool=train", "--overwrite", "nvidia.com/mig.config=all-1g.10gb")
    site.run("kubectl", "label", "node", "-l", "pool=serve", "nvidia.com/device-plugin.config=shared")
    until(lambda: capacity(site, *TRAIN, *SERVE) == [{GPU: 56}] * 2 + [{GPU: 16}] * 2, "the labels had no effect")
    validators = "app=nvidia-operator-validator"
    rollouts.ready_drivers(site, validators, 5)
    before, pods = settled(site), on_nodes(site, *TRAIN, *SERVE)

    said = site.gpuctl("adopt", "--yes")
    assert "error" not in said
    site.configure({"consent.nodes": [*TRAIN, *SERVE]})
    site.up()
    assert on_nodes(site, *TRAIN, *SERVE) == pods
    rows = {(node["pool"], node["layout"], node["state"]) for node in site.report("nodes")["nodes"]}
    assert rows == {("train", "all-1g.10gb", "done"), ("serve", "all-disabled, shared", "done")}
    site.gpuctl("drift")

    site.configure({"gpuOperator.pools.train.driver.version": NEWER, "consent.nodes": ["train-1", "serve-1"]})
    site.configure({"gpuOperator.values.devicePlugin.config.data.shared": entry % 3})
    site.up()
    assert rollouts.changed(site, DRIVERS, before) == {"train-1": NEWER}
    assert capacity(site, *SERVE) == [{GPU: 24}, {GPU: 16}]
    if gpu_operator == "v26.3.3":
        the_operator_is_upgraded_under_its_pools(site)


def the_operator_is_upgraded_under_its_pools(site):
    before = rollouts.ready_drivers(site, DRIVERS, 5)
    site.configure({"gpuOperator.version": "v26.7.0", "consent.nodes": ["train-2"]})
    site.up()
    assert rollouts.changed(site, DRIVERS, before) == {"train-2": NEWER}


def test_a_first_install_on_the_hosts_own_drivers(operated_site):
    site = operated_site
    add_pools(site, "v26.7.0")
    site.gpuctl("sandbox", "add-nodes", "nvidia", "--pool", "small", "--model", "L40S", "--count", "1")
    train = {"nodeSelector": {"pool": "train"}, "mig": "all-1g.10gb", "sharing": {"timeSlicing": 2}}
    site.configure({"gpuOperator.driver": None, "consent.nodes": [*TRAIN, "small-1"]})
    site.configure({"gpuOperator.driver.enabled": False, "gpuOperator.pools.train": train})
    assert "[pool-unchecked]" in site.up()
    assert capacity(site, *TRAIN) == [{GPU: 112}] * 2

    good = site.file.read_bytes()
    site.configure({"gpuOperator.pools.small": {"nodeSelector": {"pool": "small"}, "mig": "all-1g.10gb"}})
    assert "does not suit the NVIDIA-L40S of small-1: it has no MIG" in site.up(fails=True)
    site.file.write_bytes(good)

    site.run("kubectl", "create", "poddisruptionbudget", "train", "--selector=app=train", "--min-available=1")
    run_on(site, "train", 1, 1)
    site.configure({"gpuOperator.pools.train.mig": "all-2g.20gb"})
    assert site.errors() == {"rollout-blocked"}
    site.run("kubectl", "delete", "poddisruptionbudget", "train")
    site.up()
    assert capacity(site, *TRAIN) == [{GPU: 48}] * 2
    site.gpuctl(*rollouts.ROLL_BACK)
    assert capacity(site, *TRAIN) == [{GPU: 112}] * 2
    assert rollouts.all_schedulable(site)


def test_a_gpu_cluster_is_verified(operated_site):
    site = operated_site
    site.keep_only("gpuOperator")
    values = {"clusterPolicy.deployCR": False, "gpuCluster.deployCR": True, "driver.nvidiaDriverCRD.enabled": True}
    site.configure({"gpuOperator.version": "v26.7.0"} | {f"gpuOperator.values.{k}": v for k, v in values.items()})
    site.up()
    none = {GPU: "0"}
    site.cluster.patch(kinds.NODE, {"metadata": {"name": "gpu-node-1"}}, {"status": {"capacity": none, "allocatable": none}}, "status")  # fmt: skip
    assert "no GPU is allocatable on gpu-node-1" in site.gpuctl("verify", status=1)
    pool = {"name": "gpu-node-1", "generation": 1, "resourceSliceCount": 1}
    device = {"name": "gpu-0", "attributes": {"type": {"string": "gpu"}}}
    spec = {"driver": "gpu.nvidia.com", "nodeName": "gpu-node-1", "pool": pool, "devices": [device]}
    published = {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceSlice",
        "metadata": {"name": "gpus"},
        "spec": spec,
    }
    site.run("kubectl", "create", "-f", "-", stdin=json.dumps(published))
    assert "1 allocatable on 1 nodes" in site.gpuctl("verify", "--wait", "90")
