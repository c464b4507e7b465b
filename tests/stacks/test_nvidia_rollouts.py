"""NVIDIA's driver rollouts, with the real engine, provider and API server. No GPU takes part.

The GPU Operator is simulated, and under `make test-operators` it is NVIDIA's own.
"""

import json
import re

import pytest

from gpu_platform.cluster import client, kinds
from gpu_platform.data import trees
from gpu_platform.diffs import fields, releases
from gpu_platform.rollouts import _driver_pod_inputs, _nvidia_operator, nvidia
from tests.support import rollouts

pytestmark = pytest.mark.tools
DRIVERS, STATE = "app.kubernetes.io/component=nvidia-driver", "nvidia.com/gpu-driver-upgrade-state"
OLD, NEW = "580.126.20", "595.91.07"
# The operator sleeps for two minutes at a time, so a batch that waits for it runs out of this timeout.
PACE = {"batchSize": 2, "maxUnavailable": 2, "timeout": 60}


def under_nims(site, version="v26.3.3"):
    window = site.gpuctl("sandbox", "add-nodes", "nvidia").split()
    site.keep_only("gpuOperator", "nimOperator")
    site.configure({"gpuOperator.version": version, "gpuOperator.rollout": PACE, "nimOperator.version": "3.1.2"})
    storage = {"storage": {"emptyDir": {}}}
    site.configure({"nim.services.llm": {"image": "nvcr.io/nim/llm:1", "replicas": 4, "gpus": 5, "spec": storage}})
    site.up()
    rollouts.ready_drivers(site, DRIVERS, 4)
    good = site.file.read_bytes()
    site.configure({"gpuOperator.driver.version": "595.91.07", "consent.nodes": window})
    site.run("kubectl", "cordon", window[2])
    refusal = site.up(fails=True)
    for words in ("evicts nim-service/llm-", "consent.deleteEmptyDir true", f"{window[2]} of the window is cordoned"):
        assert words in refusal
    site.run("kubectl", "uncordon", window[2])
    site.file.write_bytes(good)
    site.configure({"consent.deleteEmptyDir": True, "nim.services.llm.replicas": 2})
    site.up()

    rollouts.fail_kill_resume_and_roll_back(
        site, DRIVERS, "gpuOperator.driver.version", "580.126.20", "595.91.07", window
    )

    # Either of these changes the driver's pod and not its image, and is paced all the same.
    before = rollouts.ready_drivers(site, DRIVERS, 4)
    change = (
        {"gpuOperator.version": "v26.7.0"} if version == "v26.3.3" else {"gpuOperator.values.hostPaths.rootFS": "/a"}
    )
    site.configure(change | {"consent.nodes": None})
    assert "outside the window: gpu-node-1, nvidia-1" in site.up()
    assert not rollouts.changed(site, DRIVERS, before)
    assert site.report("nodes", "--approve", "--yes")["window"] == ["gpu-node-1"]
    assert rollouts.changed(site, DRIVERS, before) == {"gpu-node-1": "580.126.20"}
    assert [node["state"] for node in site.report("nodes")["nodes"]] == ["done", "pending", "pending", "pending"]
    assert "nvidia-1 is pending" in site.gpuctl("verify", "--only", "gpuOperator", status=1)

    site.configure({"gpuOperator.rollout": None})
    assert "[rollout-unpaced]" in site.up()
    assert not list(site.cluster.items(kinds.NODE, labelSelector="nvidia.com/gpu-driver-upgrade.skip"))


@pytest.mark.slow
@pytest.mark.operators
def test_a_rollout_under_nims(operated_site, gpu_operator):
    under_nims(operated_site, gpu_operator)


@pytest.mark.real
def test_a_rollout_on_the_real_charts(new_site, real_charts):
    under_nims(new_site("site", "--charts", real_charts))


def until(look, what):
    return client.wait(look, seconds=60, failure=lambda: what)


def stages(site):
    nodes = site.cluster.items(kinds.NODE, labelSelector="nvidia.com/gpu.present=true")
    return {node["metadata"]["name"]: node["metadata"]["labels"].get(STATE) for node in nodes}


@pytest.mark.slow
@pytest.mark.operators
def test_the_operators_habits(operated_site, gpu_operator):
    site = operated_site
    window = site.gpuctl("sandbox", "add-nodes", "nvidia").split()
    site.keep_only("gpuOperator")
    site.configure({"gpuOperator.version": gpu_operator, "gpuOperator.rollout": PACE})
    site.configure({"verify": {"afterUpdate": True, "timeout": 60}})
    assert re.search(r"gpuOperator gpus\b", site.up())
    assert len(list(site.cluster.items(kinds.NODE, labelSelector=f"{nvidia.SKIP}=true"))) == 4
    site.gpuctl("verify")
    site.configure({"verify": None})

    a_canary_fails_the_validator(site, window)
    the_operator_is_late_and_a_node_was_cordoned(site, window)
    a_smoke_test_runs_in_a_full_cluster(site, window)
    the_driver_mode_changes(site)
    the_plan_goes_by_what_the_operator_puts_into_the_pod(site)


def a_canary_fails_the_validator(site, window):
    before, canary = rollouts.ready_drivers(site, DRIVERS, 4), window[0]
    site.configure({"gpuOperator.driver.version": NEW, "consent.nodes": window})
    site.inject(invalid_drivers=[NEW])
    output = site.up(fails=True)
    assert f"{canary} failed (NVIDIA's validator fails on it" in output
    assert "The log of gpu-operator/nvidia-operator-validator-" in output
    until(lambda: stages(site)[canary] == "upgrade-done", "the operator did not call the canary done")
    assert f"{canary} is failed (NVIDIA's validator" in site.gpuctl("verify", status=1)
    assert f"{canary} failed (NVIDIA's validator fails on it" in site.up(fails=True)
    assert rollouts.changed(site, DRIVERS, before) == {canary: NEW}

    site.gpuctl(*rollouts.ROLL_BACK)
    assert rollouts.changed(site, DRIVERS, before) == {canary: OLD}
    assert set(stages(site).values()) == {"upgrade-done"}
    assert rollouts.all_schedulable(site)
    site.inject()


def the_operator_is_late_and_a_node_was_cordoned(site, window):
    before, revisions = rollouts.ready_drivers(site, DRIVERS, 4), site.revisions()
    site.run("kubectl", "cordon", window[1])
    site.configure({"gpuOperator.values.driver.env": [{"name": "A", "value": "b"}], "consent.nodes": window[:1]})
    site.inject(unhealthy=["gpu-operator-lease"])
    with site.start_up() as run:
        until(lambda: "spoilt" in json.dumps(daemon_set(site)) or run.poll() is not None, "nothing asked the operator")
        assert site.upgraded_since(revisions)
        site.inject()
        assert run.wait(timeout=120) == 0, run.stdout.read()
    assert rollouts.changed(site, DRIVERS, before) == {window[0]: OLD}

    noted = "nvidia.com/gpu-driver-upgrade.node-initial-state.unschedulable"
    assert noted in site.cluster.get(kinds.NODE, window[1])["metadata"]["annotations"]
    site.run("kubectl", "uncordon", window[1])
    site.configure({"consent.nodes": window[:2]})
    site.up()
    assert rollouts.changed(site, DRIVERS, before) == dict.fromkeys(window[:2], OLD)
    assert rollouts.all_schedulable(site)


def daemon_set(site):
    (found,) = site.cluster.items(kinds.DAEMON_SET, labelSelector=DRIVERS)
    return found


def a_smoke_test_runs_in_a_full_cluster(site, window):
    site.run("kubectl", "create", "deployment", "train", "--image=registry.invalid/train:1", "--replicas=0")
    site.run("kubectl", "set", "resources", "deployment/train", "--limits=nvidia.com/gpu=8")
    site.run("kubectl", "scale", "deployment/train", "--replicas=5")
    until(lambda: len(site.pods("default", fieldSelector="status.phase=Running")) == 4, "the GPUs were not taken")
    before = rollouts.ready_drivers(site, DRIVERS, 4)
    site.configure({"gpuOperator.values.hostPaths.rootFS": "/a", "gpuOperator.rollout.smokeTest": rollouts.SMOKE_TEST})
    rollouts.smoke_test_fails(site, window[0], "gpu-operator", "nvidia.com/gpu")
    assert f"{window[0]} ({OLD}, pending): evicts default/train-" in site.transcript
    assert rollouts.changed(site, DRIVERS, before) == {window[0]: OLD}

    canary = rollouts.ready_drivers(site, DRIVERS, 4)[window[0]]
    site.up()
    assert rollouts.changed(site, DRIVERS, before) == dict.fromkeys(window[:2], OLD)
    assert rollouts.ready_drivers(site, DRIVERS, 4)[window[0]].uid == canary.uid
    assert not site.cluster.get(kinds.CONFIG_MAP, "gpu-platform-smoke-tests-gpuoperator", "kube-system").get("data")


def the_driver_mode_changes(site):
    before = rollouts.ready_drivers(site, DRIVERS, 4)
    site.configure({"gpuOperator.values.driver.usePrecompiled": True, "gpuOperator.driver.version": "580"})
    assert "[driver-replaced] gpuOperator.values.driver.usePrecompiled" in site.up(fails=True)
    assert not rollouts.changed(site, DRIVERS, before)
    site.configure({"allow": ["driver-replaced:driver.usePrecompiled:false..true"]})
    site.up()
    until(lambda: len(rollouts.changed(site, DRIVERS, before)) == 4, "the operator kept some driver pods")


def the_plan_goes_by_what_the_operator_puts_into_the_pod(site):
    edits = {
        "daemonsets.annotations": {"a": "b"},
        "daemonsets.tolerations": [{"operator": "Exists"}],
        "daemonsets.updateStrategy": "OnDelete",
        "driver.upgradePolicy.maxParallelUpgrades": 3,
        "hostPaths.rootFS": "/b",
        "toolkit.enabled": False,
    }
    predicted, seen, name = {}, {}, "ClusterPolicy cluster-policy"
    for field, value in edits.items():
        template, old = daemon_set(site)["spec"]["template"], site.cluster.get(kinds.CLUSTER_POLICY, "cluster-policy")
        new = site.cluster.patch(kinds.CLUSTER_POLICY, old, trees.nest({f"spec.{field}": value}))
        _nvidia_operator.await_daemon_sets(site.cluster, "gpu-operator", 60)
        seen[field] = daemon_set(site)["spec"]["template"] != template
        changes = {name: list(fields.compare({"spec": old["spec"]}, {"spec": new["spec"]}))}
        diff = releases.Diff(release="a/b", action="upgrade", chart="gpu-operator")
        predicted[field] = _driver_pod_inputs.changes_the_pod(
            releases.Evidence(diff, {name: old}, {name: new}, changes)
        )
    assert predicted == seen
    assert set(seen.values()) == {True, False}
