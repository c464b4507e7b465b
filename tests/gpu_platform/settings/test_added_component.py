"""A new single-chart component is one file, added/toy.py, and one row."""

import dataclasses
import json
import pathlib

import pytest

from gpu_platform import plans
from gpu_platform.adoption import proposal
from gpu_platform.operations import inventory, promotion, updates, verification
from gpu_platform.plans import whole
from gpu_platform.runs import workspace
from gpu_platform.settings import _table, parsing, reference
from gpuctl.history import rollback
from gpuctl.sandbox import layout
from tests.support import configs, situations

ROW = _table.Row(
    key="toy",
    name="toy",
    kind="Toy",
    model="plans.toy:Toy",
    planner="plans.toy:plan",
    chart="plans.toy:CHART",
    checks="plans.toy:checks",
)


@pytest.fixture(autouse=True)
def _added(monkeypatch):
    monkeypatch.setattr(plans, "__path__", [*plans.__path__, str(pathlib.Path(__file__).with_name("added"))])
    monkeypatch.setattr(_table, "ROWS", (*_table.ROWS, ROW))


def test_it_is_parsed_and_documented():
    assert configs.refusal({"toy": {"version": "1.0.0", "replica": 2}}).next_step == "did you mean replicas?"
    assert "| `toy` | [Toy](#toy) |  | A web server to play with. |" in reference.markdown()
    assert (
        json.loads(reference.schema())["$defs"]["Toy"]["properties"]["replicas"]["description"] == "Of its Deployment."
    )


def test_it_is_planned_and_mirrored():
    release = configs.release("toy", {"toy": {"version": "v1.0.0", "replicas": 2}, "mirror": "mirror.example.com"})
    assert (release.id, release.chart.version) == ("toys/toy", "1.0.0")
    assert release.chart.repository == "oci://mirror.example.com/charts"
    assert release.values == {"image": {"repository": "mirror.example.com/library/nginx"}, "replicaCount": 2}


def test_it_is_guarded_waited_for_and_rolled_back():
    old, new = {"toy": {"version": "1.0.0"}}, {"toy": {"version": "3.0.0", "namespace": "other"}}
    assert [each.key for each in situations.found("namespace-change", situations.of(new, old))] == ["toy.namespace"]
    assert configs.release("lws", old | {"addons.lws": {"version": "0.7.0", "needs": ["toy"]}}).needs == ("toys/toy",)
    assert rollback.restored(new, old, "toy") == old


@pytest.mark.tools
def test_it_is_adopted_verified_listed_and_promoted(site):
    site.run("helm", "create", "toy")
    for version in ("0.1.0", "0.2.0"):
        site.run("helm", "package", "toy", f"--version={version}", "--destination=charts")
    site.run("helm", "install", "mine", "charts/toy-0.1.0.tgz", "--set=service.port=81", "--wait")
    cluster = {"context": layout.CONTEXT, "kubeconfig": str(site.sandbox.kubeconfig)}
    config = {"cluster": cluster, "charts": {"folder": "charts"}}

    def space_of(given):
        return workspace.Workspace(parsing.parse(given), {}, site.root, "dev")

    made = proposal.Proposal(space_of(config), config, proposal.Given(), ())
    values = {"service": {"port": 81}}
    assert made.config["toy"] == {"version": "0.1.0", "namespace": "default", "releaseName": "mine", "values": values}

    space = made.space()
    results = {result.check: (result.outcome, result.detail) for result in verification.verify(space, only="toy")}
    assert results == {"releases": ("passed", "1 deployed and ready"), "plays": ("passed", "in default")}
    (available,) = updates.available(space, whole.plan(space.settings, site.root))
    assert (available.component, available.path) == ("toy", ["0.2.0"])
    listed = inventory.take(space_of(made.config | {"mirror": "mirror.example.com"}), ["ubuntu24.04"], "1.34.0")
    assert [each.mirror for each in listed.artifacts] == [
        "mirror.example.com/charts/toy:0.1.0",
        "mirror.example.com/library/nginx:1.16.0",
    ]

    record = dataclasses.replace(made.records["default/mine"], description="gpu-platform chart=abc revision=2")
    promoted = promotion.promoted({"toy": {"version": "0.0.1"}}, made.config, {"toy": record})
    assert promoted == {"toy": {"version": "0.1.0"}, "chartDigests": {"toy@0.1.0": "sha256:abc"}}
