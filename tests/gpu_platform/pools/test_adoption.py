from gpu_platform.adoption import _pools
from tests.support import configs, pools
from tests.support.pools import MIG, PLUGIN

GROUP, RELEASE = "eks.amazonaws.com/nodegroup", "gpu-operator/gpu-operator"


def propose(values=None, earlier=None, **objects):
    config = configs.edited(configs.OPERATORS, {"gpuOperator.version": "v26.7.0", "gpuOperator.values": values})
    return _pools.propose(pools.Cluster(**objects), config, RELEASE, earlier or {})


def test_nodes_that_are_alike_are_selected_by_their_node_group():
    layouts = {"n1": ("Small_1", "all-1g.10gb"), "n2": ("Small_1", "all-1g.10gb"), "n3": ("whole", "all-disabled")}
    nodes = [pools.node(name, {GROUP: group, MIG: layout}) for name, (group, layout) in layouts.items()]
    assert propose(nodes=nodes) == ({"small-1": {"nodeSelector": {GROUP: "Small_1"}, "mig": "all-1g.10gb"}}, [])


def test_nodes_that_no_label_tells_apart_are_left_alone_until_the_config_names_one():
    nodes = [pools.node("n1", {MIG: "all-1g.10gb", "kubernetes.io/hostname": "n1"}), pools.node("n2")]
    made, (note,) = propose(nodes=nodes)
    assert not made
    assert "on n1 are left alone" in note
    own = {"nodeSelector": {"kubernetes.io/hostname": "n1"}}
    assert propose(earlier={"one": own}, nodes=nodes) == ({"one": own | {"mig": "all-1g.10gb"}}, [])


def test_a_label_that_no_config_map_backs_is_no_sharing():
    assert propose(nodes=[pools.node(labels={PLUGIN: "stray"})]) == ({}, [])


def test_a_pool_that_would_restart_the_device_plugin_is_not_made():
    made, (note,) = propose({"mig": {"strategy": "none"}}, nodes=[pools.node(labels={MIG: "all-1g.10gb"})])
    assert not made
    assert "would restart" in note


def test_a_precompiled_driver_keeps_its_name_and_one_for_all_nodes_is_left():
    spec = {"version": "580", "usePrecompiled": True, "default": False, "image": "driver"}
    items = [
        {"metadata": {"name": "gold"}, "spec": spec | {"nodeSelector": {"pool": "a"}}},
        {"metadata": {"name": "rest"}, "spec": spec | {"default": True}},
    ]
    made, notes = propose({"driver": {"nvidiaDriverCRD": {"enabled": True}}}, nvidiadrivers=items)
    driver = {"version": "580", "usePrecompiled": True, "name": "gold", "inherit": False, "spec": {"image": "driver"}}
    assert made == {"gold": {"nodeSelector": {"pool": "a"}, "driver": driver}}
    assert notes == ["the NVIDIADriver rest is left alone: it has no nodeSelector"]
