import pytest

from gpu_platform.cluster import observed
from gpu_platform.data import trees
from gpu_platform.diffs import fields, releases
from gpu_platform.rollouts import fleets
from tests.support import situations

POLICY, OPERATOR = "ClusterPolicy cluster-policy", "Deployment gpu-operator"
PRECOMPILED = {"gpuOperator.values.driver.usePrecompiled": True, "gpuOperator.driver.version": "580"}


def is_paced(after, before, name=POLICY):
    """A field that only `after` names had another value before."""
    old = dict.fromkeys(after, "") | before
    old, new = ({"spec": trees.nest(side)} for side in (old, old | after))
    diff = releases.Diff(release="a/b", action="upgrade", chart="gpu-operator")
    changes = {name: list(fields.compare(old, new))}
    return fleets.driver_changes({"a/b": releases.Evidence(diff, {name: old}, {name: new}, changes)})


@pytest.mark.parametrize(
    ("after", "before", "expected"),
    [
        ({"driver.env": [{"name": "A"}]}, {}, True),
        ({"hostPaths.rootFS": "/a"}, {}, True),
        ({"daemonsets.priorityClassName": "a"}, {}, True),
        ({"partOfALaterRelease.enabled": True}, {}, True),
        ({"gds.enabled": True}, {}, True),
        ({"gds.enabled": False}, {"gds.enabled": True}, True),
        ({"gds.version": "2"}, {"gds.enabled": True}, True),
        ({"gds.version": "2"}, {"gds.enabled": False}, False),
        ({"driver.upgradePolicy.maxParallelUpgrades": 2}, {}, False),
        ({"daemonsets.updateStrategy": "OnDelete"}, {}, False),
        ({"dcgmExporter.enabled": False, "toolkit.version": "2"}, {}, False),
    ],
)
def test_what_goes_into_the_pod_is_paced(after, before, expected):
    assert is_paced(after, before) == expected


def test_another_build_of_the_operator_is_paced():
    assert is_paced({"template.image": "a:2"}, {}, OPERATOR)
    assert not is_paced({"template.priority": 2}, {}, OPERATOR)


@pytest.mark.parametrize(
    ("earlier", "settings", "key"),
    [
        ({}, PRECOMPILED, "gpuOperator.values.driver.usePrecompiled"),
        (PRECOMPILED, {"gpuOperator.version": "v26.7.0"}, "gpuOperator.values.driver.usePrecompiled"),
        ({}, {"gpuOperator.values.driver.nvidiaDriverCRD.enabled": True}, "gpuOperator.values.driver.nvidiaDriverCRD.enabled"),
        ({}, {"gpuOperator.driver.enabled": False, "gpuOperator.driver.version": None}, "gpuOperator.driver.enabled"),
        ({}, {"gpuOperator.values.driver.usePrecompiled": False}, None),
        ({"gpuOperator.driver.enabled": False, "gpuOperator.driver.version": None}, PRECOMPILED, None),
        (None, PRECOMPILED, None),
    ],
)  # fmt: skip
def test_what_replaces_the_daemon_set_is_refused_by_its_key(earlier, settings, key):
    found = situations.found("driver-replaced", situations.of(settings, earlier))
    assert [(each.key, each.severity) for each in found] == [(key, "error")] * bool(key)


@pytest.mark.parametrize(("labels", "severity"), [({}, None), ({"nvidia.com/gpu.deploy.driver": "true"}, "error")])
def test_with_no_driver_pod_none_is_lost(labels, severity):
    now = situations.on_cluster(PRECOMPILED, {}, nodes=[observed.Node(name="a", labels=labels)])
    assert situations.severity("driver-replaced", now) == severity
