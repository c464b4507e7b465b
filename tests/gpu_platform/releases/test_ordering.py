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
