import dataclasses

import pytest

from gpu_platform.diffs import fields, releases
from gpu_platform.rollouts import evictions, model
from gpu_platform.settings import drivers
from tests.support import configs, situations

ERROR, WARNING = "error", "warning"
PACED = {"gpuOperator.rollout.canary": 1}
PENDING = [model.Node(name, "pending") for name in "abcd"]


def blocked(nodes=PENDING, pod=None, on="a", **consent):
    pods = {on: [model.Pod(name="n/p", **pod)]} if pod is not None else {}
    fleet = model.Fleet(key="gpuOperator", target="1", policy=drivers.Rollout(), nodes=nodes, pods=pods)
    now = situations.on_cluster(PACED | {"consent": {"nodes": ["a"], **consent}})
    return situations.severity("rollout-blocked", dataclasses.replace(now, fleets=[fleet]))


@pytest.mark.parametrize(
    ("case", "severity"),
    [
        ({"pod": {}}, None),
        ({"pod": {"has_empty_dir": True}}, ERROR),
        ({"pod": {"has_empty_dir": True}, "on": "b"}, None),
        ({"pod": {"has_empty_dir": True}, "deleteEmptyDir": True}, None),
        ({"pod": {"has_controller": False}}, ERROR),
        ({"pod": {"budget": "b", "budget_can_allow": False}}, ERROR),
        ({"pod": {"budget": "b"}}, WARNING),
        ({"pod": {"evicted": False}}, WARNING),
        ({"nodes": [PENDING[0], model.Node("b", "done", available=False)]}, ERROR),
        ({"nodes": [PENDING[0], model.Node("b", "failed")]}, ERROR),
        ({"nodes": [model.Node("a", "failed", available=False), PENDING[1]]}, None),
    ],
)
def test_what_would_block_the_window(case, severity):
    assert blocked(**case) == severity


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"gpuOperator.driver": None}, "gpuOperator.driver.version"),
        ({"gpuOperator.values.sandboxWorkloads.enabled": True}, "gpuOperator.values.sandboxWorkloads.enabled"),
        (
            {"gpuOperator.values.driver.upgradePolicy.drain.deleteEmptyDir": True},
            "gpuOperator.values.driver.upgradePolicy.drain.deleteEmptyDir",
        ),
        ({"gpuOperator.rollout.maxUnavailable": 0}, "gpuOperator.rollout.maxUnavailable"),
    ],
)
def test_settings_that_cannot_be_paced(settings, key):
    assert configs.refusal(PACED | settings).key == key


def driver_objects(version, pools=None, **driver):
    spec = {"version": version, "useNvidiaDriverCRD": bool(pools), **driver}
    objects = {"ClusterPolicy cluster-policy": {"kind": "ClusterPolicy", "spec": {"driver": spec}}}
    for name, own in (pools or {}).items():
        objects[f"NVIDIADriver {name}"] = {"kind": "NVIDIADriver", "spec": {"version": own}}
    return objects


def unpaced(after, chart, before=None, settings=None):
    before = before or driver_objects("580.126.20")
    changes = {name: list(fields.compare(before[name], after[name])) for name in before.keys() & after.keys()}
    diff = releases.Diff(
        release="gpu-operator/gpu-operator",
        action="upgrade",
        chart="gpu-operator",
        version_before="v26.3.3",
        version_after=chart,
    )
    situation = situations.on_cluster(settings, evidence=[releases.Evidence(diff, before, after, changes, ())])
    return [finding.found for finding in situations.found("rollout-unpaced", situation)]


def test_a_chart_bump_with_a_pinned_driver_is_not_called_a_new_driver():
    (found,) = unpaced(driver_objects("580.126.20"), "v26.7.0")
    assert found.startswith("the driver stays at 580.126.20, but the chart goes from v26.3.3 to v26.7.0")
    assert "restart the same driver" in found
    assert "new driver" not in found


@pytest.mark.parametrize("chart", ["v26.3.3", "v26.7.0"])
def test_a_new_driver_is_named_whether_or_not_the_chart_moves(chart):
    (found,) = unpaced(driver_objects("595.91.07"), chart)
    assert found.startswith("the driver goes from 580.126.20 to 595.91.07")
    assert "will evict GPU pods and install the new driver" in found


def test_a_setting_of_the_drivers_pod_is_not_called_a_new_driver():
    (found,) = unpaced(driver_objects("580.126.20", env=[{"name": "A"}]), "v26.3.3")
    assert found.startswith("the driver stays at 580.126.20, but a changed setting replaces the driver's pods")


def test_a_pools_new_driver_is_named():
    before, after = (driver_objects("580.126.20", {"default": "580.126.20", "a": each}) for each in ("570.1", "595.1"))
    (found,) = unpaced(after, "v26.3.3", before)
    assert found.startswith("the driver goes from 570.1 to 595.1.")


def test_a_paced_or_unchanged_driver_gets_no_such_warning():
    assert not unpaced(driver_objects("595.91.07"), "v26.7.0", settings=PACED)
    assert not unpaced(driver_objects("580.126.20"), "v26.3.3")


POLICY = "gpuOperator.values.driver.upgradePolicy"


@pytest.mark.parametrize(
    ("settings", "pod", "fleet", "warns"),
    [
        ({}, {}, {}, True),
        # With no rollout, the consent does not reach the operator.
        ({"consent.deleteEmptyDir": True}, {}, {}, True),
        ({f"{POLICY}.gpuPodDeletion.deleteEmptyDir": True}, {}, {}, False),
        ({f"{POLICY}.drain": {"enable": True, "deleteEmptyDir": True}}, {}, {}, False),
        ({f"{POLICY}.drain.deleteEmptyDir": True}, {}, {}, True),
        ({}, {"has_empty_dir": False}, {}, False),
        ({}, {"evicted": False}, {}, False),
        ({}, {}, {"nodes": [model.Node("a", "done")]}, False),
        ({}, {}, {"_outlook": model.Outlook(upgrades_itself=False)}, False),
        (PACED, {}, {"_is_paced": True}, False),
    ],
)
def test_an_unpaced_upgrade_that_an_empty_dir_would_stall(settings, pod, fleet, warns):
    pods = {"a": [model.Pod(name="nim/llm-1", **{"has_empty_dir": True} | pod)]}
    usual = model.Fleet(key="gpuOperator", target="1", policy=drivers.Rollout(), nodes=PENDING, pods=pods)
    fleets = [dataclasses.replace(usual, **{"_is_paced": False} | fleet)]
    found = situations.found("rollout-unpaced", dataclasses.replace(situations.on_cluster(settings), fleets=fleets))
    expected = [("consent.deleteEmptyDir", WARNING, "nim/llm-1")] if warns else []
    assert [(each.key, each.severity, each.found.rpartition(": ")[2]) for each in found] == expected


SMOKE = "gpuOperator.rollout.smokeTest"


@pytest.mark.parametrize(
    ("test", "key", "words"),
    [
        ({"image": "a:1"}, "command", "is missing"),
        ({"image": "a:1", "command": []}, "command", "is empty"),
        ({"image": "a:1", "command": "echo 'a"}, "command", "give it as a list"),
        ({"image": "a:1", "command": ["echo", {"secretRef": "a"}]}, "command", "secret"),
        ({"image": "a b", "command": "true"}, "image", "the name of an image"),
    ],
)
def test_a_smoke_test_that_could_not_run(test, key, words):
    finding = configs.refusal({SMOKE: test})
    assert finding.key.startswith(f"{SMOKE}.{key}")
    assert words in finding.message


@pytest.mark.parametrize("command", ["sh -c 'echo $A; ls' 10", ["sh", "-c", "echo $A; ls", 10]])
def test_a_smoke_tests_command_is_words(command):
    settings = configs.plan({SMOKE: {"image": "a:1", "command": command}}).settings
    assert settings.gpu_operator.rollout.smoke_test.command == ["sh", "-c", "echo $A; ls", "10"]


def test_without_a_policy_the_charts_values_are_left_alone():
    assert "upgradePolicy" not in configs.release("gpu-operator").values["driver"]


def test_which_pods_a_change_affects():
    def pod(name, owner="ReplicaSet", node="a", **container):
        metadata = {"name": name, "namespace": "n", "labels": {"app": name}, "ownerReferences": [{"kind": owner}]}
        return {"metadata": metadata, "spec": {"nodeName": node, "containers": [container]}}

    gpu = {"resources": {"limits": {"nvidia.com/gpu": 1}}}
    selector = {"matchExpressions": [{"key": "app", "operator": "In", "values": ["guarded"]}]}
    budget = {
        "metadata": {"name": "b", "namespace": "n"},
        "spec": {"selector": selector},
        "status": {"desiredHealthy": 1, "expectedPods": 1},
    }
    pods = [
        pod("cpu"),
        pod("user", **gpu),
        pod("guarded", **gpu),
        pod("plugin", "DaemonSet", **gpu),
        pod("far", node="b", **gpu),
    ]
    pods.append(pod("sly", env=[{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}]))

    class Cluster:
        def items(self, kind, **selectors):
            return pods if kind.plural == "pods" else [budget]

    assert evictions.affected(Cluster(), {"a"}, "nvidia.com/gpu") == {
        "a": [
            model.Pod(name="n/user"),
            model.Pod(name="n/guarded", budget="b", budget_can_allow=False),
            model.Pod(name="n/sly", evicted=False),
        ]
    }
