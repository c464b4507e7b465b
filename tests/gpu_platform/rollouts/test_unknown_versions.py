"""A version that cannot be read is neither pending nor done, in all three back ends. The cluster is in memory."""

import dataclasses
import json

import pytest

from gpu_platform.cluster import kinds, tunnels
from gpu_platform.data import trees
from gpu_platform.problems import errors
from gpu_platform.rollouts import ascend, cgpu, cgpu_journal, engine, model, nvidia, reports
from gpu_platform.settings import consent, drivers
from gpuctl.commands import nodes as command

OLD, NEW = "1.5.16", "1.5.20"
READY = {"conditions": [{"type": "Ready", "status": "True"}]}
AT_ONCE = drivers.Rollout.model_construct(timeout=0)


class Cluster:
    """One node, `a`, with its driver pod. It stands in for ACK too."""

    def __init__(self, host=NEW, image="r/driver:1-os", ready=True):
        self.host, self.image, self.ready = host, image, ready
        self.node = {
            "metadata": {"name": "a", "labels": {cgpu.POOL: "p"}},
            "spec": {"providerID": "region.i-a"},
            "status": READY,
        }
        self.journal, self.writes, self.listed = {}, [], True

    def items(self, kind, namespace=None, **selectors):
        metadata = {"name": "p", "namespace": "n", "uid": str(len(self.writes)), "labels": {}}
        spec = {"nodeName": "a", "containers": [{"image": self.image}]}
        pods = [{"metadata": metadata, "spec": spec, "status": READY if self.ready else {}}] if self.image else []
        return iter({kinds.NODE: [self.node], kinds.POD: pods}.get(kind, []))

    def get(self, kind, name, namespace=None):
        return self.node if kind == kinds.NODE else {"data": self.journal}

    def patch(self, kind, target, change):
        if kind == kinds.NODE:
            self.node = trees.merge(self.node, change)
        else:
            self.journal = {name: text for name, text in (self.journal | change["data"]).items() if text}
        return True

    def execute(self, namespace, name, words):
        if isinstance(self.host, Exception):
            raise self.host
        return self.host

    def cluster_type(self):
        return "pro"

    def addon(self, name):
        return "1", "active"

    def membership(self, pool, instance):
        return "running" if self.listed else None

    def remove(self, pool, instance):
        self.writes.append("remove")
        self.listed = False
        return "task"

    def attach(self, pool, instance):
        """The pool's list never catches up."""
        self.writes.append("attach")
        self.host = NEW
        return "task"

    def outcome(self, task):
        return ""


@pytest.fixture(autouse=True)
def _exec(monkeypatch):
    monkeypatch.setattr(tunnels, "execute", Cluster.execute)


def backend(cluster, entry=None, window="a", wipe=(f"a@{NEW}",)):
    if entry is not None:
        cgpu_journal.write(cluster, "a", cgpu_journal.Entry(instance="i-a", pool="p", **entry))
    made = cgpu.Cgpu(
        cluster, {"version": NEW, "window": window, "wipe": wipe, "clusterType": "pro", "addonVersion": "1"}
    )
    made._api = cluster
    return made


JOURNALS = [
    pytest.param(None, id="no entry"),
    pytest.param({}, id="killed before the removal"),
    pytest.param({"error": "ACK said no"}, id="the removal failed"),
    pytest.param({"phase": "verify", "error": "exec was forbidden"}, id="verifying failed"),
]


@pytest.mark.parametrize("entry", JOURNALS)
@pytest.mark.parametrize(
    "unread", [{"ready": False}, {"image": None}, {"host": ""}, {"host": errors.ClusterError("Cannot exec.")}]
)
def test_a_node_whose_version_is_unread_is_never_wiped_and_never_done(unread, entry):
    cluster = Cluster(**unread)
    assert engine.has_work(backend(cluster, entry), "a")
    with pytest.raises(errors.PlatformError, match=r"is not known on a \(|a did not finish"):
        engine.run(backend(cluster), "a", AT_ONCE)
    assert not cluster.writes


@pytest.mark.parametrize("entry", JOURNALS)
def test_a_node_that_has_the_target_is_not_wiped_whatever_the_journal_says(entry):
    cluster = Cluster()
    engine.run(backend(cluster, entry), "a", drivers.Rollout(timeout=10))
    assert (cluster.writes, cluster.journal) == ([], {})


@pytest.mark.parametrize("entry", JOURNALS)
def test_a_node_with_another_version_is_wiped_once(entry):
    cluster = Cluster(OLD)
    engine.run(backend(cluster, entry), "a", drivers.Rollout(timeout=10))
    assert (cluster.writes, cluster.journal) == (["remove", "attach"], {})


def test_a_removal_that_never_began_needs_its_consent_still():
    cluster = Cluster(OLD)
    with pytest.raises(errors.PlatformError, match="wipeSystemDisks lacks"):
        engine.run(backend(cluster, {}, wipe=()), "a", AT_ONCE)
    assert not cluster.writes


def test_an_installer_that_comes_back_is_waited_for():
    cluster = Cluster(ready=False)
    engine.run(backend(cluster), "a", drivers.Rollout(timeout=10), lambda _: setattr(cluster, "ready", True))
    assert (cluster.ready, cluster.writes) == (True, [])


def test_the_preview_asks_for_no_consent_to_wipe_an_unknown_node():
    made = backend(Cluster(ready=False), wipe=())
    (finding,) = made.objections(made.nodes())
    assert (finding.id, finding.found) == (
        "cgpu-node",
        "the version of cGPU on a is not known: its installer pod is not ready",
    )


def test_a_node_that_was_never_asked_is_unknown_and_can_be_approved():
    fleet = model.Fleet(key="cgpu", target=NEW, policy=drivers.Rollout(), nodes=backend(Cluster(), window="").nodes())
    assert "of unknown version: a" in reports.text(fleet, [])
    assert command._next_window([fleet], consent.Consent(), wipe=False) == {"nodes": ["a"]}
    with pytest.raises(errors.PlatformError, match="No node can go next"):
        command._next_window([dataclasses.replace(fleet, key="ascend")], consent.Consent(), wipe=False)


@pytest.mark.parametrize(
    "text",
    ["", "[]", *(json.dumps({"instance": "i-a", "pool": "p", **phase}) for phase in ({}, {"phase": "done"}))],
)
def test_a_damaged_journal_is_named(text):
    cluster = Cluster()
    cluster.journal = {"a": text}
    with pytest.raises(errors.PlatformError, match=f"entry a of the ConfigMap kube-system/{cgpu_journal.NAME}"):
        backend(cluster).nodes()


@pytest.mark.parametrize(
    ("kind", "image", "state"),
    [
        (nvidia.Nvidia, None, "unknown"),
        (nvidia.Nvidia, "r/driver:2-os", "unknown"),
        (nvidia.Nvidia, "r/driver:1-os", "pending"),
        (ascend.Ascend, None, "unknown"),
        (ascend.Ascend, "r:5000/driver@sha256:0123", "unknown"),
        (ascend.Ascend, "r:5000/driver:2-os@sha256:0123", "done"),
        (ascend.Ascend, "r:5000/driver:1-os", "pending"),
    ],
)
def test_what_a_driver_pod_tells(kind, image, state):
    """The DaemonSet has no revision yet."""
    made = kind(Cluster(image=image), {"namespace": "n", "version": "2"})
    assert [node.state for node in made.nodes()] == [state]
    assert len(model.waiting(made.nodes(), "a")) == (state != "done")
    assert len(model.next_batch(made.nodes(), "a", drivers.Rollout())) == (state == "pending")
