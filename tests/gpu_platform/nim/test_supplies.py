import collections

import pytest

from gpu_platform.cluster import client, discovery, observed
from gpu_platform.nim import _supplies
from tests.support import configs

SERVICE = {"image": "nvcr.io/nim/a:1", "spec": {"storage": {"emptyDir": {}}}}
FEATURES = {
    "multiNode": {"parallelism": {"pipeline": 2}},
    "draResources": [{"resourceClaimTemplateName": "gpu"}],
    "scale": {"enabled": True, "hpa": {"metrics": [{"type": "Pods"}]}},
    "expose": {"router": {"gateway": {"name": "door", "namespace": "edge"}}},
}
DEVICE_CLASS = discovery.Served(client.Kind("resource.k8s.io/v1", "deviceclasses"), "DeviceClass", namespaced=False)


class Cluster:
    def __init__(self, **items):
        self.stored, self.calls = items, collections.Counter()

    def get(self, kind, name):
        self.calls[kind.plural] += 1
        return {"metadata": {"name": name}}

    def items(self, kind, namespace=None, **_):
        self.calls[kind.plural] += 1
        return iter(self.stored.get(kind.plural, []))


def read(cluster, services, **live):
    declared = configs.plan({"nim.services": services}).workloads
    served = {"resource.k8s.io/v1/DeviceClass": DEVICE_CLASS}
    return _supplies.added(observed.Cluster(**live), cluster, declared, served)._supplies


def test_nothing_is_read_without_a_workload():
    assert read(cluster := Cluster(), {}) is None
    assert not cluster.calls


def test_no_kind_is_read_twice_however_many_services_ask():
    spec = FEATURES | {"storage": {"pvc": {"create": True}}}
    read(cluster := Cluster(), {f"s{n}": SERVICE | {"spec": spec} for n in range(20)})
    assert {"nodes", "secrets", "gateways", "apiservices", "deviceclasses", "pods"} < cluster.calls.keys()
    assert set(cluster.calls.values()) == {1}


@pytest.mark.parametrize(
    ("state", "nodes", "lists"), [(None, [], 1), ("Ready", [], 0), (None, [observed.Node(labels={})], 0)]
)
def test_nodes_are_listed_only_if_they_are_needed_and_not_at_hand(state, nodes, lists):
    (workload,) = configs.plan({"nim.services.a": SERVICE}).workloads
    nim = observed.Nim([observed.resource("NIMService", workload.manifest | {"status": {"state": state}})])
    assert list(read(cluster := Cluster(), {"a": SERVICE}, nim=nim, nodes=nodes).nodes) == nodes
    assert cluster.calls["nodes"] == lists


def test_only_the_names_of_a_secrets_keys_are_kept():
    supplies = read(Cluster(secrets=[{"metadata": {"name": "a"}, "data": {"KEY": "bWFya2Vy"}}]), {"a": SERVICE})
    assert supplies.secrets == {"a": {"KEY"}}
    assert "bWFya2Vy" not in repr(supplies)
