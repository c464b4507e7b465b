import json

import pytest

from gpu_platform._pools import layouts, offers
from gpu_platform.rollouts import _driver_owners, _partition_nodes, _pool_objections, model
from gpu_platform.settings import drivers
from tests.support import pools
from tests.support.pools import GPU, H100, MIG, PLUGIN, STATE

SLICE = "nvidia.com/mig-"
HALVES = [
    {"devices": [0, 1, 2, 3], "mig-enabled": False},
    {"devices": [4, 5, 6, 7], "mig-enabled": True, "mig-devices": {"3g.40gb": 2}},
]
DIVIDED = {"labels": {MIG: "all-1g.10gb"}, "product": f"{H100}-MIG-1g.10gb-SHARED", "count": 56}


@pytest.mark.parametrize(
    ("pool", "node", "resources"),
    [
        ({"sharing": {"timeSlicing": 4}}, {}, {GPU: 32}),
        ({"sharing": {"mps": 2, "renameByDefault": True}}, {}, {f"{GPU}.shared": 16}),
        ({"mig": "all-3g.40gb"}, {}, {GPU: 16}),
        ({"mig": "all-1g.10gb"}, {}, {GPU: 56}),
        ({"mig": "all-1g.10gb"}, {"product": "NVIDIA-A100-SXM4-40GB"}, {GPU: 32}),
        ({"mig": {"layout": "all-1g.10gb.me", "strategy": "mixed"}}, {}, {f"{SLICE}1g.10gb.me": 8}),
        ({"mig": "all-balanced"}, {"product": "NVIDIA-A30", "count": 1}, {f"{SLICE}1g.6gb": 2, f"{SLICE}2g.12gb": 1}),
        ({"mig": {"layout": HALVES}, "sharing": {"timeSlicing": 2}}, {}, {GPU: 8, f"{SLICE}3g.40gb": 16}),
        ({"mig": "all-3g.40gb"}, DIVIDED, {GPU: 16}),
        ({"mig": "all-disabled"}, DIVIDED, {GPU: 8}),
        ({"sharing": {"timeSlicing": 4}}, {"labels": {f"{GPU}.count": None, f"{GPU}.product": None}}, {GPU: 32}),
        ({"mig": "all-1g.99gb"}, {"product": "NVIDIA-X1"}, None),
    ],
)
def test_what_a_node_would_offer(pool, node, resources):
    seen = pools.seen(pools.settings(**pool), pools.node(**node))
    assert (seen.offer and seen.offer.resources, seen.unfit) == (resources, None)


@pytest.mark.parametrize(
    ("mig", "node", "words"),
    [
        ("all-3g.20gb", {}, "its profiles are 1g.10gb"),
        ("all-1g.99gb", {}, "no layout of that name"),
        ("all-1g.10gb", {"product": "NVIDIA-L40S", "labels": {"nvidia.com/mig.capable": "false"}}, "it has no MIG"),
        ({"layout": {"1g.5gb": 1}}, {}, "no profile 1g.5gb"),
        ({"layout": {"4g.40gb": 1, "2g.20gb": 2}}, {}, "do not fit"),
        ({"layout": {"3g.40gb": 2, "1g.10gb": 1}}, {}, "do not fit"),
        ({"layout": HALVES[1:]}, {}, "does not name GPU 0, 1, 2, 3"),
    ],
)
def test_a_layout_that_the_gpus_cannot_have(mig, node, words):
    (finding,) = _pool_objections.of_gpus([pools.seen(pools.settings(mig=mig), pools.node(**node))])
    assert (finding.id, finding.key, finding.severity) == ("pool-unfit", "gpuOperator.pools.a.mig", "error")
    assert words in finding.message


def test_kernel_modules_that_do_not_drive_the_gpus():
    given = pools.settings(driver={"version": "580.126.20", "kernelModuleType": "open"})
    nodes = [pools.node(family, {f"{GPU}.family": family}) for family in ("volta", "hopper")]
    (finding,) = _pool_objections.of_gpus(pools.seen(given, node) for node in nodes)
    assert "of volta: those kernel modules do not drive" in finding.found


def recorded(**record):
    return {"annotations": {_partition_nodes.RECORD: json.dumps(record)}}


HALVED = {"product": f"{H100}-MIG-3g.40gb", "count": 16}
TARGET = {MIG: "all-3g.40gb"}


@pytest.mark.parametrize(
    ("node", "state", "words"),
    [
        ({}, "pending", f"MIG all-disabled -> all-3g.40gb; {GPU}: 8 -> 16"),
        (HALVED | {"labels": TARGET}, "done", ""),
        ({"labels": {f"{GPU}.product": None}}, "unknown", "has not said"),
        ({"labels": TARGET | {STATE: "failed"}}, "failed", "could not apply all-3g.40gb"),
        ({"labels": {MIG: "all-1g.5gb", STATE: "failed"}}, "pending", "all-1g.5gb -> all-3g.40gb"),
        ({"labels": TARGET | {STATE: "rebooting"}} | recorded(stage="applying"), "working", "says rebooting"),
        ({"labels": TARGET} | recorded(stage="applying", gpus=8), "working", f"advertises {GPU}: 8, not {GPU}: 16"),
        (HALVED | {"labels": TARGET, "offered": {}}, "unknown", "advertises no GPU"),
        (recorded(stage="evicting", failure="a pod stays"), "failed", "a pod stays"),
        ({"annotations": {_partition_nodes.RECORD: "{"}}, "pending", ""),
    ],
)
def test_the_state_of_a_node(node, state, words):
    judged = _partition_nodes.judge(pools.seen(pools.settings(mig="all-3g.40gb"), pools.node(**node)))
    assert judged.state == state
    assert words in judged.detail


def test_a_sick_gpu_is_no_reason_to_evict_the_others_pods():
    node = pools.node(labels=TARGET, **HALVED)
    node["status"]["allocatable"] = {GPU: "14"}
    assert _partition_nodes.judge(pools.seen(pools.settings(mig="all-3g.40gb"), node)).state == "done"


@pytest.mark.parametrize(
    ("node", "wanted"),
    [
        ({"labels": TARGET}, {}),
        ({"labels": TARGET} | recorded(before={MIG: "all-1g.10gb"}), {MIG: "all-1g.10gb"}),
        ({"labels": TARGET} | recorded(before={MIG: None}), {MIG: "all-disabled"}),
        ({"labels": {PLUGIN: "platform-single-mps-2"}}, {PLUGIN: None}),
        ({"labels": {PLUGIN: "theirs"}}, {}),
    ],
)
def test_with_no_pool_a_node_gets_back_only_what_we_changed(node, wanted):
    assert pools.seen(pools.settings(), pools.node(**node)).wanted == wanted


@pytest.mark.parametrize(("devices", "names"), [("{1g.10gb: 7}", ["x"]), ("[a]", []), ("{1g.10gb: a}", []), ("{", [])])
def test_a_file_with_a_mistake_has_no_layouts(devices, names):
    assert (
        list(layouts.in_file(f"mig-configs: {{x: [{{devices: all, mig-enabled: true, mig-devices: {devices}}}]}}"))
        == names
    )


def test_the_api_servers_spelling_of_a_thousand():
    assert offers.of_node({GPU: "2k", f"{SLICE}1g.10gb": "0", "cpu": "64"}) == {GPU: 2000}


def test_selectors_against_the_nodes():
    others = {"gpuOperator.pools.b.nodeSelector.zone": "x", "gpuOperator.pools.c.nodeSelector.pool": "c"}
    wanted = pools.targets(pools.settings(others, driver={"version": "595.91.07"}))
    theirs = {"metadata": {"name": "theirs"}, "spec": {"nodeSelector": {"old": "yes"}}}
    owners = _driver_owners.Owners(pools.Cluster(nvidiadrivers=[theirs]), wanted)
    nodes = [pools.node("n1"), pools.node("n2", {"zone": "x"}), pools.node("n3", {"old": "yes"})]
    found = [(each.id, each.severity, each.found) for each in _pool_objections.of_selectors(wanted, nodes, owners)]
    assert found == [
        ("pool-overlap", "error", "the pool selects n2, and the pool b does too"),
        (
            "pool-overlap",
            "error",
            "the pool selects n3, and the NVIDIADriver theirs, which is not this stack's, does too",
        ),
        ("pool-empty", "warning", "the pool selects no node"),
    ]


@pytest.mark.parametrize(("version", "ids"), [("v26.3.3", ["pool-no-driver", "driver-replaced"]), ("v26.7.0", [])])
def test_nodes_that_an_older_operator_would_strand_or_move_at_once(version, ids):
    wanted = pools.targets(pools.settings({"gpuOperator.version": version}, driver={"version": "595.91.07"}))
    nodes, present = [pools.node("n1"), pools.node("n2", {"pool": None})], {"n1": "earlier", "n2": "earlier"}
    nodes.append(pools.node("n3", {"pool": None, f"{GPU}.deploy.driver": "pre-installed"}))
    found = list(_pool_objections.of_owners(wanted, nodes, _driver_owners.Owners(pools.Cluster(), wanted), present))
    assert [each.id for each in found] == ids
    assert not any("n3" in each.found for each in found)


def test_an_nvidia_driver_among_the_users_extra_objects_keeps_its_nodes():
    notes = {"meta.helm.sh/release-name": "gpu-operator", "meta.helm.sh/release-namespace": "gpu-operator"}
    theirs = {"metadata": {"name": "theirs", "annotations": notes}, "spec": {"nodeSelector": {"old": "yes"}}}
    removed = {"name": "removed", "annotations": notes, "labels": {"gpu-platform/pool-driver": "true"}}
    cluster = pools.Cluster(nvidiadrivers=[theirs, {"metadata": removed, "spec": {"nodeSelector": {"pool": "b"}}}])
    own = {"gpuOperator.values.extraObjects": [{"kind": "NVIDIADriver"}]}
    owners = _driver_owners.Owners(cluster, pools.targets(pools.settings(own, driver={"version": "595.91.07"})))
    assert [owners.wanted(labels) for labels in ({"pool": "a"}, {"old": "yes"}, {"pool": "b"})] == [
        "a",
        "theirs",
        "default",
    ]


def test_each_pool_has_its_own_canary():
    nodes = [model.Node(f"a{n}", "done", pool="a") for n in range(4)]
    nodes += [model.Node(f"{pool}{n}", "pending", pool=pool) for pool in "bc" for n in range(3)]
    window, policy, batches = [node.name for node in nodes], drivers.Rollout(batch_size=3, max_unavailable="9"), []
    while batch := model.next_batch(nodes, window, policy):
        batches.append([node.name for node in batch])
        nodes = [model.Node(node.name, "done", pool=node.pool) if node in batch else node for node in nodes]
    assert batches == [["b0"], ["b1", "b2"], ["c0"], ["c1", "c2"]]
