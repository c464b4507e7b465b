"""A new driver back end is one file, added/toy.py, and one row."""

import pathlib

import pytest

from gpu_platform import rollouts
from gpu_platform.data import late
from gpu_platform.operations import promotion, verification
from gpu_platform.problems import errors
from gpu_platform.reviews import review
from gpu_platform.rollouts import backends, driver_pods, engine, reports
from gpu_platform.runs import workspace
from gpu_platform.settings import _table, parsing
from gpuctl.history import _safety, _soak
from gpuctl.sandbox import fleets, layout

ROW = _table.Row(key="toy", name="toy", kind="NodeDriver", model="rollouts.toy:Settings", backend="rollouts.toy:Toy")


@pytest.fixture(autouse=True)
def _added(monkeypatch):
    monkeypatch.setattr(rollouts, "__path__", [*rollouts.__path__, str(pathlib.Path(__file__).with_name("added"))])
    monkeypatch.setattr(_table, "ROWS", (*_table.ROWS, ROW))


def test_its_settings_are_parsed_and_a_typo_in_them_is_named():
    (args,) = backends.configured(parsing.parse({"toy": {"version": "2.0.0", "rollout": {"canary": 2}}})).values()
    assert (backends.version(args), args.rollout.canary) == ("2.0.0", 2)
    with pytest.raises(errors.RefusedError, match=r"toy\.verison"):
        parsing.parse({"toy": {"version": "2.0.0", "verison": "2.0.0"}})


def test_its_secrets_are_tokens_that_state_encrypts(tmp_path):
    config = {"toy": {"version": "2.0.0", "licence": {"secretRef": "key"}}, "secrets": {"key": "hunter2"}}
    space = workspace.Workspace(parsing.parse(config), config["secrets"], tmp_path)
    assert [token.name for token in late.find(backends.describe(space.settings.toy, space))] == ["key"]
    assert "licence" in backends._secret_props("toy")


def test_its_version_is_promoted_and_restarts_a_soak_and_a_rollback_keeps_its_pace():
    old, new = {"toy": {"version": "1.0.0"}}, {"toy": {"version": "2.0.0", "rollout": {"canary": 2}}}
    assert promotion.promoted(old, new, {})["toy"] == {"version": "2.0.0"}
    assert list(_soak._differences(old, new)) == ["toy"]
    assert list(_soak._differences(old, {"toy": old["toy"] | {"licence": {"secretRef": "key"}}})) == []
    assert _safety.kept(old, new, new, None) == {"toy": {"version": "1.0.0", "rollout": {"canary": 2}}}


@pytest.mark.tools
def test_it_is_previewed_rolled_out_and_verified(site):
    cluster = site.cluster
    first, second = names = fleets.add(cluster, "nvidia", 2)
    for name in names:
        driver_pods.mark(cluster, name, labels={"toy.example/driver": "1.0.0"})
    place = {"context": layout.CONTEXT, "kubeconfig": str(site.sandbox.kubeconfig)}
    settings = parsing.parse({"cluster": place, "toy": {"version": "2.0.0"}, "consent": {"nodes": names}})
    space = workspace.Workspace(settings, {}, site.root, "dev")
    space._has_current_program = True

    reviewed = review.review(space, {})
    assert not [finding for finding in reviewed.findings if finding.severity == "error"]
    (fleet,) = reviewed.fleets
    assert reports.text(fleet, names).startswith("toy driver 2.0.0: 2 of 2 nodes change, 1 first, then 1 at a time")

    assert [(each.component, each.outcome) for each in verification.verify(space)] == [("toy", "failed")]

    said = []
    engine.run(backends.of(space.settings.toy, space), names, fleet.policy, said.append)
    assert said == [f"Changing the driver on {first}", f"Changing the driver on {second}"]
    assert verification.verify(space) == [verification.Result("toy", "drivers", "passed", "2 nodes done")]
