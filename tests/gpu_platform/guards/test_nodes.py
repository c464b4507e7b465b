import dataclasses

import pytest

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
