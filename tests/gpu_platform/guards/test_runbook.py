import dataclasses

import pytest

from gpu_platform.cluster import observed
from gpu_platform.data import trees
from gpu_platform.guards import verdict
from tests.support import configs, situations

HA, MODE = "nvcf.environment.highAvailability.mode", "nvcf.environment.openbao.jwtPluginLifecycle.mode"
IDS = {"nvcf-runbook", "plane-order", "manual-step", "nats-drain", "openbao-bridge", "held-data", "nvcf-downgrade"}
EMPTY = observed.Queues({"requests": 0})


def at(control, compute, step=None, **more):
    """During a step, `control` is the goal."""
    start = {"1.0.4": "1.0.1", "1.1.1": "1.0.4"}.get(control)
    stepping = {"nvcf.step": step, "nvcf.previous.version": start} if step else {}
    mode = {MODE: "versioned"} if control != "1.0.1" and step not in ("ingress", "bridge") else {}
    return {"nvcf.version": control, "nvca.version": compute, **stepping, **mode, **more}


WALK = [
    at("1.0.1", "1.0.1"),
    at("1.0.4", "1.0.1", "ingress"),
    at("1.0.4", "1.0.4", "ingress"),
    at("1.0.4", "1.0.4", "bridge"),
    at("1.0.4", "1.0.4", "versioned"),
    at("1.0.4", "1.0.4"),
    at("1.1.1", "1.0.4", "dependencies"),
    at("1.1.1", "1.0.4", "services"),
    at("1.1.1", "1.0.4"),
    at("1.1.1", "1.1.1"),
]


def refusals(now):
    return {finding.id for finding in verdict.judge(now) if finding.severity == "error"} & IDS


def live(earlier, settings, paused=True, **cluster):
    now = situations.of(settings, earlier)
    consent = {"consent.callersPaused": now.product_before("control")} if paused else {}
    return situations.on_cluster(settings | consent, earlier, **cluster)


@pytest.mark.parametrize("index", range(len(WALK) - 1))
def test_each_step_passes_and_none_can_be_skipped(index):
    assert not refusals(live(WALK[index], WALK[index + 1], queues=EMPTY))
    for later in WALK[index + 2 : index + 3]:
        assert refusals(situations.of(later, WALK[index])) & {"nvcf-runbook", "plane-order"}


def test_a_step_moves_its_own_releases_alone():
    def charts(settings):
        return {release.name: release.chart.version for release in configs.plan(settings, situations.BASE).releases}

    assert dict(charts(WALK[3]).items() - charts(WALK[2]).items()) == {"openbao-server": "0.32.9"}
    assert "event-ledger" in charts(WALK[7]).keys() - charts(WALK[6]).keys()
    assert charts(WALK[7])["otel-collector"] == charts(WALK[5])["otel-collector"] != charts(WALK[8])["otel-collector"]


@pytest.mark.parametrize(
    ("earlier", "settings", "cluster", "expected"),
    [
        (2, WALK[3], {"queues": observed.Queues({"requests": 2})}, {"nats-drain"}),
        (2, WALK[3], {"queues": observed.Queues({}, "no answer")}, {"nats-drain"}),
        (2, WALK[3], {"paused": False}, {"nats-drain"}),
        (2, WALK[3], {"openbao": observed.OpenBao(members=1)}, {"manual-step"}),
        (2, WALK[3], {"openbao": observed.OpenBao(has_root_token=False)}, {"manual-step"}),
        (2, WALK[3] | {"nvca": None}, {}, {"manual-step"}),
        (3, WALK[4], {"openbao": observed.OpenBao(outdated=1)}, {"nvcf-runbook"}),
        (0, WALK[0] | {MODE: "versioned"}, {}, {"openbao-bridge"}),
        (5, WALK[5] | {MODE: "bridge"}, {}, {"openbao-bridge"}),
        (7, WALK[8] | {HA: "preferred"}, {}, {"manual-step"}),
        (8, WALK[7], {}, {"nvcf-runbook"}),
        (8, WALK[5], {}, {"nvcf-downgrade"}),
        (8, WALK[5] | {"nvcf.hold.version": "1.1.1"}, {}, set()),
        (5, WALK[5] | {"nvcf.hold.version": "1.1.1"}, {}, {"held-data"}),
    ],
)
def test_preconditions(earlier, settings, cluster, expected):
    assert refusals(live(WALK[earlier], settings, **cluster)) == expected


def test_a_one_member_cassandra_is_grown_by_hand():
    one = {"nvcf.environment.cassandra.replicaCount": 1}
    (finding,) = situations.found("manual-step", situations.of(WALK[6] | one | {HA: "preferred"}, WALK[5] | one))
    assert "nodetool repair" in finding.message


def test_a_step_that_only_the_memo_has_taken_does_not_count():
    now = situations.of(WALK[7], WALK[5])
    claimed = trees.merge(now.memo, {"nvcf": {"upgrade": {"to": "1.1.1", "step": "dependencies"}}})
    assert refusals(dataclasses.replace(now, memo=claimed)) == {"nvcf-runbook"}


@pytest.mark.parametrize(("step", "expected"), [(None, {"plane-order"}), ("ingress", set())])
def test_a_gpu_cluster_waits_for_the_other_stacks_step(step, expected):
    alone = {"nvcf": None, "gateway": None, "nvca.controlPlane": "control"}
    remote = {"version": "1.0.1", "upgrade": step and {"to": "1.0.4", "step": step}}
    now = situations.of(alone | {"nvca.version": "1.0.4"}, alone | {"nvca.version": "1.0.1"}, remote=remote)
    assert refusals(now) == expected


def test_an_unknown_step_is_refused_with_the_known_ones():
    assert "did you mean bridge?" in configs.refusal(at("1.0.4", "1.0.4", "brige"), situations.BASE).message


@pytest.mark.parametrize(
    ("pin", "severity"),
    [
        ({"nvcf.releases.api.version": "1.27.6"}, "error"),
        ({"nvcf.releases.api.version": "1.35.1"}, None),
        ({"nvcf.environment.sis.image.tag": "0.7.7"}, "warning"),
    ],
)
def test_pins_from_the_old_version(pin, severity):
    assert situations.severity("old-pin", situations.of(WALK[6] | pin, WALK[5] | pin)) == severity
