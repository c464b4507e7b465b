import dataclasses

import pytest

from gpu_platform.desired import specs
from gpu_platform.problems import errors
from gpu_platform.releases import ordering, preparation

MONITOR = {"group": "monitoring.coreos.com", "kind": "ServiceMonitor"}
USES = ["monitoring.coreos.com/ServiceMonitor"]


def prepared(name, ships=(), uses=(), probes=(), **order):
    chart = specs.Chart(name=name, version="1.0.0")
    release = specs.Release(name=name, namespace="n", chart=chart, group=None, key=name, values={}, **order)
    return preparation.Prepared(release, None, {}, {"ships": ships, "uses": uses, "probes": probes})


def test_a_crds_release_comes_before_its_users():
    releases = [
        prepared("user", uses=USES),
        prepared("maybe", probes=[MONITOR["group"]]),
        prepared("crds", [MONITOR], USES),
    ]
    assert ordering.predecessors(releases) == {"n/user": ["n/crds"], "n/maybe": ["n/crds"], "n/crds": []}


def test_barriers_win_and_absent_releases_do_not_count():
    releases = [prepared("user", uses=USES, needs=("n/absent",)), prepared("crds", [MONITOR], after=("n/user",))]
    assert ordering.predecessors(releases) == {"n/user": [], "n/crds": ["n/user"]}


def test_a_cycle_is_an_error_and_not_a_hang():
    with pytest.raises(errors.PlatformError, match="wait for each other"):
        ordering.predecessors([prepared("a", needs=("n/b",)), prepared("b", needs=("n/a",))])


def stages(*layout, **changed):
    """A control plane whose stages have these releases. `changed` has the values, needs or survey of some."""
    made, barrier = [], ()
    for stage in layout:
        for name in stage:
            own = changed.get(name, {})
            release = prepared(name, after=barrier, needs=own.get("needs", ())).release
            release = dataclasses.replace(release, key=f"nvcf.releases.{name}")
            ships = [MONITOR] if name == "prometheus-operator-crds" else []
            survey = {"ships": ships, "uses": [], "probes": [], "rendered": True} | own.get("survey", {})
            made.append(preparation.Prepared(release, None, own.get("values", {}), survey))
        barrier = tuple(f"n/{name}" for name in stage)
    return {name[2:]: {each[2:] for each in waits} for name, waits in ordering.predecessors(made).items()}


MONITORING = ["prometheus-operator-crds", "opentelemetry-operator"]


def test_the_data_stores_start_beside_monitoring_and_the_services_wait_for_both():
    stores = ["nats", "openbao-server", "cassandra"]
    waits = stages(MONITORING, stores, ["api"], ["state-metrics"], **{"openbao-server": {"needs": ("n/nats",)}})
    assert [waits[name] for name in stores] == [set(), {"nats"}, set()]
    assert waits["api"] == {*MONITORING, *stores}
    assert waits["state-metrics"] == {"api"}


@pytest.mark.parametrize(
    ("nats", "expected"),
    [
        ({"survey": {"uses": USES}}, {"prometheus-operator-crds"}),
        ({"needs": ("n/opentelemetry-operator",)}, {"opentelemetry-operator"}),
        ({"survey": {"rendered": False}}, set(MONITORING)),
        ({"values": {"podAnnotations": {"sidecar.opentelemetry.io/inject": "true"}}}, set(MONITORING)),
    ],
    ids=["a monitor", "the bundle's needs", "a chart that did not render", "an injected sidecar"],
)
def test_a_data_store_waits_for_the_monitoring_that_it_may_use(nats, expected):
    assert stages(MONITORING, ["nats"], nats=nats)["nats"] == expected


def test_what_the_catalog_does_not_know_keeps_its_barrier():
    waits = stages(["first"], [*MONITORING, "own-agent"], ["nats", "own-store"])
    assert waits["nats"] == {"first", "own-agent"}
    assert waits["own-store"] == {*MONITORING, "own-agent"}
