import pytest

from gpu_platform.data import trees
from gpu_platform.problems import errors
from gpuctl.history import rollback
from tests.support import configs

BASE = configs.PLATFORM | {
    "nim": {"namespace": "nim"},
    "ascend": {"version": "25.5.0"},
    "cgpu": {"version": "1.5.20", "addonVersion": "1.1.0", "clusterId": "c", "clusterType": "pro", "region": "r"},
}
PACE, FAST = {"canary": 2}, {"batchSize": 50, "maxUnavailable": "100%"}
# Each setting, with a careful value and a careless one. None is unset.
SETTINGS = [
    ("gpuOperator.rollout", PACE, None),
    ("gpuOperator.rollout", {}, None),
    ("gpuOperator.values.driver.upgradePolicy", {"autoUpgrade": False}, None),
    ("gpuOperator.upgradeCRD", False, None),
    ("nimOperator.upgradeCRD", False, True),
    ("gateway.upgradeCRD", False, None),
    ("nim.protect", None, False),
    ("nim.parallel", 1, None),
    ("ascend.autoUpgrade", None, True),
    ("ascend.rollout", PACE, None),
    ("cgpu.rollout", PACE, None),
    ("nvcf.protect", True, False),
    ("nvcf.replaceOpenBaoPods", None, True),
    ("nvcf.gpuStacks", ["east"], None),
]


def config(settings):
    return configs.edited(BASE, settings)


@pytest.mark.parametrize(("key", "careful", "careless"), [*SETTINGS, ("gpuOperator.rollout", PACE, FAST)])
def test_todays_safety_settings_are_kept_either_way_and_named(key, careful, careless):
    for today, then in ((careful, careless), (careless, careful)):
        now, earlier = config({key: today}), config({key: then})
        for only in (None, key.partition(".")[0]):
            wanted = rollback.restored(now, earlier, only, in_force=now)
            assert wanted == now
            assert {edit.key[: len(key)] for edit in rollback._kept(wanted, earlier, only)} == {key}


@pytest.mark.parametrize(("key", "careful", "careless"), SETTINGS)
def test_a_safeguard_that_only_the_file_has_lost_stays(key, careful, careless):
    deployed = config({key: careful})
    assert rollback.restored(config({key: careless}), deployed, in_force=deployed) == deployed


def test_a_component_that_comes_back_has_its_old_pace_and_no_lifted_safeguard():
    paced = {"gpuOperator.rollout": PACE, "ascend.rollout": PACE}
    earlier = config(paced | {"nim.protect": False, "ascend.autoUpgrade": True})
    assert rollback.restored({"cluster": BASE["cluster"]}, earlier) == config(paced)


def test_a_component_that_goes_leaves_no_setting_behind():
    now = config({"gpuOperator.rollout": PACE, "nim.protect": True, "nvcf.hold": {"version": "1.1.1"}})
    assert rollback.restored(now, {}) == {"cluster": BASE["cluster"]}


def test_only_leaves_the_other_components_edits_alone():
    now = config({"nim.protect": False})
    assert rollback.restored(now, BASE, "certManager", in_force=BASE) == now


@pytest.mark.parametrize(("version", "is_held"), [("1.0.4", True), ("1.0.1", True), ("1.1.1", False)])
def test_a_hold_lasts_until_the_services_are_at_its_version(version, is_held):
    now = config({"nvcf.version": "1.0.4", "nvcf.hold": {"version": "1.1.1"}})
    assert ("hold" in rollback.restored(now, config({"nvcf.version": version}))["nvcf"]) == is_held


def test_a_kept_rollout_gets_the_exact_driver_that_it_needs():
    now = config({"gpuOperator.rollout": PACE})
    wanted = rollback.restored(now, config({"gpuOperator.driver": None, "gpuOperator.version": "v26.3.1"}))
    values = configs.release("gpu-operator", base={"gpuOperator": wanted["gpuOperator"]}).values
    assert (values["driver"]["version"], trees.get(wanted, "gpuOperator.version")) == ("580.126.20", "v26.3.1")


@pytest.mark.parametrize("then", [{"driver.enabled": False}, {"values.driver.nvidiaDriverCRD.enabled": True}])
def test_settings_that_cannot_be_paced_are_refused_and_lift_no_hold(then):
    earlier = config({f"gpuOperator.{key}": value for key, value in then.items()})
    with pytest.raises(errors.RefusedError, match="is kept by a rollback"):
        rollback.restored(config({"gpuOperator.rollout": PACE}), earlier)


def test_a_rollout_of_pools_on_the_hosts_drivers_is_kept_to_take_the_last_pool_back():
    hosts = {"gpuOperator.driver.enabled": False, "gpuOperator.driver.version": None}
    pool = {"nodeSelector": {"pool": "a"}, "mig": "all-1g.10gb"}
    wanted = rollback.restored(
        config(hosts | {"gpuOperator.rollout": PACE, "gpuOperator.pools.a": pool}), config(hosts)
    )
    assert (wanted["gpuOperator"]["rollout"], wanted["gpuOperator"]["pools"]) == (PACE, {})
