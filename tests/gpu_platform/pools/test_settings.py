import pytest

from gpu_platform.data import trees
from tests.support import configs, pools, situations

A, VALUES = "gpuOperator.pools.a", "gpuOperator.values"
DRIVER, SHARED = {"version": "595.91.07"}, {"timeSlicing": 4}
ENTRY = {"devices": "all", "mig-enabled": True, "mig-devices": {"1g.10gb": 7}}


@pytest.mark.parametrize(
    ("pool", "more", "key", "words"),
    [
        ({"nodeSelector": {}}, {}, f"{A}.nodeSelector", "is empty"),
        ({"nodeSelector": {"a b": "c"}}, {}, f'{A}.nodeSelector["a b"]', "Kubernetes label"),
        ({"nodeSelector": {"a": "{{ b }}"}}, {}, f"{A}.nodeSelector.a", "Kubernetes label"),
        ({"nodeSelector": {pools.MIG: "all-1g.10gb"}}, {}, f'{A}.nodeSelector["{pools.MIG}"]', "would leave the pool"),
        ({"nodeSelector": {"nvidia.com/gpu.product": "a"}, "sharing": SHARED}, {}, f'{A}.nodeSelector["nvidia.com/gpu.product"]', "would leave the pool"),
        ({}, {"gpuOperator.pools.b.nodeSelector": {"pool": "a", "zone": "x"}}, "gpuOperator.pools.b.nodeSelector", "a node with pool=a,zone=x is in both"),
        ({"driver": DRIVER | {"usePrecompiled": True}}, {}, f"{A}.driver.version", 'set it to "595"'),
        ({"driver": DRIVER | {"precompiled": True}}, {}, f"{A}.driver.precompiled", "did you mean usePrecompiled?"),
        ({"driver": {"version": 595.91}}, {}, f"{A}.driver.version", "in quotes"),
        ({"driver": DRIVER | {"spec": {"version": "1"}}}, {}, f"{A}.driver.spec.version", "move it out of spec"),
        ({"driver": DRIVER | {"name": "default"}}, {}, f"{A}.driver", "would be named default"),
        ({"driver": DRIVER}, {"gpuOperator.driver.enabled": False}, f"{A}.driver", "driver is off"),
        ({"driver": DRIVER}, {"gpuOperator.version": "v25.10.1"}, f"{A}.driver", "from v26.3.0"),
        ({"driver": {"version": 595, "usePrecompiled": True}}, {f"{VALUES}.gds.enabled": True}, f"{A}.driver.usePrecompiled", "does not support gds"),
        ({"driver": DRIVER | {"kernelModuleType": "proprietary"}}, {f"{VALUES}.gds.enabled": True}, f"{A}.driver.kernelModuleType", "needs the open"),
        ({"driver": DRIVER}, {f"{VALUES}.driver.nvidiaDriverCRD.enabled": False}, f"{VALUES}.driver.nvidiaDriverCRD.enabled", "sets the same"),
        ({"mig": "all-balancd"}, {}, f"{A}.mig", "did you mean all-balanced?"),
        ({"mig": "all-enabled"}, {}, f"{A}.mig", "makes no device"),
        ({"mig": 3}, {}, f"{A}.mig", "a mapping"),
        ({"mig": {"layout": {"1g": 7}}}, {}, f"{A}.mig.layout", "a MIG profile"),
        ({"mig": {"layout": {"1g.10gb": 0}}}, {}, f"{A}.mig.layout", "at least 1"),
        ({"mig": {"layout": [ENTRY | {"devices": "some"}]}}, {}, f"{A}.mig.layout[0]", "GPU indexes"),
        ({"mig": {"layout": [ENTRY | {"mig-enabled": False}]}}, {}, f"{A}.mig.layout[0]", "disagree"),
        ({"mig": {"layout": [ENTRY | {"device-filter": 0x233010DE}]}}, {}, f"{A}.mig.layout[0]", "in quotes"),
        ({"mig": {"layout": "all-balanced", "strategy": "single"}}, {}, f"{A}.mig.strategy", "set it to mixed"),
        ({"mig": {"layout": "all-1g.10gb", "strategy": "mixed"}}, {f"{VALUES}.mig.strategy": "single"}, f"{VALUES}.mig.strategy", "sets the same"),
        ({"mig": {"layout": [ENTRY]}}, {f"{VALUES}.migManager.config.name": "own"}, f"{VALUES}.migManager.config", "sets the same"),
        ({"mig": "all-1g.10gb"}, {f"{VALUES}.migManager.enabled": False}, f"{VALUES}.migManager.enabled", "nothing would carry out"),
        ({"mig": "all-1g.10gb", "sharing": {"mps": 2}}, {}, f"{A}.sharing.mps", "does not support MPS with MIG"),
        ({"sharing": SHARED | {"mps": 2}}, {}, f"{A}.sharing", "timeSlicing and mps"),
        ({"sharing": {"timeSlicing": 1}}, {}, f"{A}.sharing.timeSlicing", "2"),
        ({"sharing": {"mps": 49}}, {}, f"{A}.sharing.mps", "48"),
        ({"sharing": {"config": "own"}}, {}, f"{A}.sharing.config", "lacks"),
        ({"sharing": SHARED}, {f"{VALUES}.devicePlugin.config.name": "own"}, f"{VALUES}.devicePlugin.config", "sets the same"),
        ({"sharing": SHARED}, {f"{VALUES}.gpuCluster.deployCR": True}, f"{VALUES}.gpuCluster.deployCR", "nothing would carry out"),
        ({}, {"gpuOperator.external": True}, "gpuOperator.pools", "external"),
    ],
)  # fmt: skip
def test_what_is_refused_with_no_cluster(pool, more, key, words):
    finding = configs.refusal(pools.settings(more, **pool))
    assert finding.key == key
    assert words in finding.message


def test_a_selector_takes_what_pulumi_config_set_makes_of_its_values():
    (pool,) = pools.targets(pools.settings(nodeSelector={"gpu": True, "size": 8})).pools
    assert pool.selector == {"gpu": "true", "size": "8"}


def values(more=None, **pool):
    return configs.release("gpu-operator", pools.settings(more, **pool)).values


def test_a_named_layout_under_the_charts_strategy_changes_no_value():
    assert values(mig="all-3g.40gb") == configs.release("gpu-operator", {"gpuOperator.version": "v26.7.0"}).values


def test_an_edit_of_sharing_changes_no_value_and_so_restarts_no_other_pool():
    assert values(sharing=SHARED) == values(sharing={"mps": 2}) == values(sharing={}) == values(mig="all-balanced")
    assert values(sharing=SHARED)["mig"] == {"strategy": ""}


def test_the_users_strategy_moves_into_the_default_entry():
    found = values({f"{VALUES}.mig.strategy": "mixed"}, sharing=SHARED)
    assert (found["mig"]["strategy"], found["devicePlugin"]["config"]["default"]) == ("", "platform-mixed")


def test_the_users_extra_objects_stay():
    own = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
    assert values({f"{VALUES}.extraObjects": [own]}, driver=DRIVER)["extraObjects"][0] == own


@pytest.mark.parametrize(("version", "has_default"), [("v26.3.3", False), ("v26.7.0", True)])
def test_only_an_operator_with_a_fallback_gets_the_default_driver(version, has_default):
    found = values({"gpuOperator.version": version}, driver=DRIVER)
    assert trees.get(found, "driver.nvidiaDriverCRD") == {"enabled": True, "deployDefaultCR": has_default}


def test_a_driver_that_inherits_nothing_is_paced_all_the_same():
    found = values({"gpuOperator.rollout.batchSize": 3}, driver=DRIVER | {"inherit": False})
    policy = found["gpuPlatform"]["drivers"]["a"]["spec"]["upgradePolicy"]
    assert (policy["maxParallelUpgrades"], policy["podDeletion"]) == (3, {"deleteEmptyDir": False})


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({}, {}, None),
        ({"gpuOperator.version": "v26.3.3"}, {}, "first upgrade to v26.7.0"),
        ({"gpuOperator.version": "v26.3.3"}, {"gpuOperator.version": "v26.3.3"}, "first upgrade to v26.7.0"),
        ({f"{VALUES}.daemonsets.priorityClassName": "low"}, {}, "would preempt"),
    ],
)
def test_the_first_switch_is_refused_where_it_cannot_be_paced(before, after, words):
    now = situations.of(pools.settings(after, driver=DRIVER), {"gpuOperator.version": "v26.7.0"} | before)
    assert [words in finding.message for finding in situations.found("driver-replaced", now)] == [True] * bool(words)


@pytest.mark.parametrize(("platform", "severity"), [("eks", None), ("openshift", "error")])
def test_the_way_back_to_the_cluster_policy(platform, severity):
    on = {"cluster.platform": platform, "gpuOperator.version": "v26.7.0"}
    assert situations.severity("driver-replaced", situations.of(on, pools.settings(on, driver=DRIVER))) == severity


@pytest.mark.parametrize(("version", "severity"), [("580.126.20", "error"), ("580", None)])
def test_the_charts_precompiled_driver_takes_a_branch(version, severity):
    now = situations.of({"gpuOperator.driver.version": version, f"{VALUES}.driver.usePrecompiled": True})
    assert situations.severity("precompiled-version", now) == severity


def test_an_edit_of_the_users_own_sharing_is_not_silent():
    def own(text):
        return {f"{VALUES}.devicePlugin.config": {"create": True, "name": "own", "data": {"any": text}}}

    assert situations.severity("sharing-not-reloaded", situations.of(own("a: 2"), own("a: 1"))) == "warning"
    assert not situations.severity("sharing-not-reloaded", situations.of(own("a: 1"), own("a: 1")))
