"""Which checks an update makes, and how it judges a state that is unfinished on purpose. No cluster is asked."""

import types

import pytest

from gpu_platform._after_update import reports, rounds
from gpu_platform.cluster import kinds
from gpu_platform.operations import checks, status
from gpu_platform.problems import errors
from gpu_platform.rollouts import backends, model
from tests.support import configs

OLD, NEW = "570.1.1", "580.126.20"
PACED = {"gpuOperator.rollout.canary": 1, "consent.nodes": ["a"]}


@pytest.fixture
def judge(monkeypatch):
    """Runs a round over a cluster that has these nodes, a ClusterPolicy in this state, and these unready releases."""

    def run(plan, due, *, nodes=(), policy="ready", holds=False, unready=(), **answers):
        def rows(_space, plan, _listed):
            return [
                status.Row(release=each.id, desired="1.0.0", deployed="1.0.0", status="deployed", problems=("not ready",) * (each.name in unready))
                for each in plan.releases
            ]  # fmt: skip

        def answer(name):
            def check(*_):
                if isinstance(given := answers.get(name, "well"), Exception):
                    raise given
                return given

            return check

        def cluster_policy(_self):
            if policy != "ready":
                raise checks.FailedError(f"the ClusterPolicy is {policy}")
            return "ready"

        for name in ("gpus", "openbao", "routes", "nvcf_api", "cert_manager_webhook"):
            monkeypatch.setattr(checks.Checks, name, answer(name))
        monkeypatch.setattr(checks.Checks, "cluster_policy", cluster_policy)
        monkeypatch.setattr(status, "rows", rows)
        monkeypatch.setattr(backends, "of", lambda *_: types.SimpleNamespace(nodes=lambda: nodes))
        objects = {
            kinds.CLUSTER_POLICY: [{"status": {"state": policy}}] * (policy != "missing"),
            kinds.NODE: [{"metadata": {"name": "a"}}] * holds,
        }
        cluster = types.SimpleNamespace(items=lambda kind, **_: iter(objects[kind]))
        made = rounds.run(types.SimpleNamespace(cluster=cluster, forget_histories=lambda: None), plan, due)
        return made, {each.check: each.outcome for each in made.results} | {name: "left" for _, name in made.left}

    return run


@pytest.mark.parametrize(
    ("inside", "outside", "policy", "outcomes"),
    [
        pytest.param("done", ("done", NEW), "ready", ("passed", "passed"), id="a finished rollout"),
        pytest.param("done", ("done", NEW), "notReady", ("passed", "failed"), id="no node explains the policy"),
        pytest.param("done", ("pending", OLD), "notReady", ("passed", "left"), id="a window of some nodes"),
        pytest.param("done", ("failed", NEW), "notReady", ("passed", "left"), id="a failed node out of the window"),
        pytest.param("done", ("idle", OLD), "notReady", ("passed", "left"), id="someone else's hold"),
        pytest.param("done", ("idle", NEW), "notReady", ("passed", "failed"), id="a cordoned node explains nothing"),
        pytest.param("done", ("working", NEW), "notReady", ("passed", "failed"), id="a starting driver is awaited"),
        pytest.param("done", ("pending", OLD), "missing", ("passed", "failed"), id="no policy at all"),
        pytest.param("failed", ("pending", OLD), "notReady", ("failed", "left"), id="a relapse in the window"),
        pytest.param("pending", ("pending", OLD), "notReady", ("unchecked", "left"), id="--target left the rollout out"),
        pytest.param("unknown", ("done", NEW), "ready", ("unchecked", "passed"), id="a version that cannot be read"),
        pytest.param(None, ("pending", OLD), "notReady", ("left", "left"), id="no node in the window"),
    ],
)  # fmt: skip
def test_only_the_window_is_judged(judge, inside, outside, policy, outcomes):
    nodes = [*[model.Node("a", inside, NEW)] * bool(inside), model.Node("b", *outside)]
    _, seen = judge(configs.plan(PACED), {"gpuOperator": {"node a"}}, nodes=nodes, policy=policy)
    assert (seen["drivers"], seen["cluster-policy"]) == outcomes


@pytest.mark.parametrize(("holds", "outcome"), [(True, "unchecked"), (False, "failed")])
def test_the_holds_of_a_pacing_that_ends_are_lifted_only_after_the_checks(judge, holds, outcome):
    _, seen = judge(configs.plan(), {"gpuOperator": {"gpu"}}, policy="notReady", holds=holds)
    assert seen == {"releases": "passed", "cluster-policy": outcome, "gpus": "passed"}


def test_a_step_of_a_runbook_judges_what_it_has_moved_or_changed(judge):
    step = {"nvcf.previous.version": "1.0.4", "nvcf.step": "dependencies", "nvca": None}
    plan, sick = configs.plan(step, configs.PLATFORM), checks.FailedError("sick")
    _, seen = judge(plan, {"nvcf": {"nats-system/nats"}}, unready=["api"], nvcf_api=sick, openbao=sick)
    assert (seen["nvcf-api"], seen["routes"], seen["openbao"]) == ("left", "left", "failed")
    assert seen["releases"] != "failed"

    _, seen = judge(plan, {"nvcf": {"nvcf/api"}}, unready=["api"], nvcf_api=sick)
    assert (seen["nvcf-api"], seen["releases"]) == ("failed", "failed")


def test_a_check_that_could_not_be_made_is_not_reported_as_passed(judge):
    made, seen = judge(configs.plan(), {"certManager": {"cm"}}, cert_manager_webhook=errors.ClusterError("no", 403))
    assert seen == {"releases": "passed", "cert-manager-webhook": "unchecked"}
    assert "webhook" not in reports.seen(made)
    assert "certManager cert-manager-webhook unchecked: no" in reports.unchecked(made.having("unchecked"), "dev")
