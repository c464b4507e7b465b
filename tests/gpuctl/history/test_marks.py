"""Which updates count as rollbacks, and who ran each."""

import datetime

import pytest

from gpu_platform._ledger import run_log
from gpuctl.history import _people, _rollbacks, updates

START = datetime.datetime(2026, 12, 1, tzinfo=datetime.UTC)
FAILED, UNCHANGED = {"result": "failed"}, {"_changed_resources": False}


def operator(version):
    return {"gpuOperator": {"version": version}}


def history(*steps):
    """Each step is a version of the GPU Operator or a whole config, alone or with the update's other fields."""
    made = []
    for number, step in enumerate(steps, start=1):
        config, fields = step if isinstance(step, tuple) else (step, {})
        made.append(
            updates.Update(number=number, config=operator(config) if isinstance(config, str) else config, **fields)
        )
    return made


def driver(version, place="driver"):
    settings = {"driver": {"version": version}}
    return {"gpuOperator": {"version": "v26.3.3", **(settings if place == "driver" else {"values": settings})}}


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        pytest.param(["v1.0.0", "v2.0.0", ("v1.0.0", {"message": "Roll back to update 1"})], {3: 1}, id="gpuctl"),
        pytest.param(["v1.0.0", ("v1.0.0", {"message": "Roll gpuOperator back"})], {2: None}, id="on failure"),
        pytest.param(["v1.0.0", "v2.0.0", "1.0.0"], {3: 1}, id="a revert in git"),
        pytest.param(["v1.0.0", ("v2.0.0", FAILED), "v1.0.0"], {3: 1}, id="a revert after a failure"),
        pytest.param(["v1.0.0", ("v2.0.0", FAILED), ("v1.0.0", UNCHANGED)], {}, id="a refused edit taken back"),
        pytest.param(["v1.0.0", "v2.0.0", "v1.0.0", "v2.0.0"], {3: 1}, id="going forward again"),
        pytest.param(["v2.0.0", "v1.0.0"], {}, id="a downgrade to a new version"),
        pytest.param(["v1.0.0", "v2.0.0", ("v2.0.0", {"kind": "destroy"}), "v1.0.0"], {}, id="a new install"),
        pytest.param(
            [driver("580.126.20"), driver("595.91.07", "values"), driver("580.126.20")], {3: 1}, id="a driver"
        ),
    ],
)
def test_which_updates_are_rollbacks(steps, expected):
    assert {number: each.to for number, each in _rollbacks.find(history(*steps)).items()} == expected


@pytest.mark.parametrize(
    ("steps", "wanted", "is_held"),
    [
        pytest.param(["v1.0.0", "v2.0.0", "v1.0.0"], "2.0.0", True, id="the same version"),
        pytest.param(["v1.0.0", "v2.0.0", "v1.0.0"], "v2.0.1", False, id="a newer one"),
        pytest.param(["v1.0.0", "v2.0.0", "v1.0.0", "v1.0.1"], "v2.0.0", True, id="after other updates"),
        pytest.param(["v1.0.0", "v2.0.0", "v1.0.0", "v2.0.0"], "v2.0.0", False, id="it has run since"),
        pytest.param(["v1.0.0", "v2.0.0", "v1.0.0", ("v2.0.0", FAILED)], "v2.0.0", True, id="it has failed since"),
        pytest.param(["v1.0.0", "v2.0.0", ("v1.0.0", FAILED)], "v2.0.0", True, id="the rollback failed"),
        pytest.param(["v1.0.0", ("v2.0.0", FAILED)], "v2.0.0", False, id="a failure alone"),
        pytest.param(["v1.0.0", "v1.0.0", ("v1.0.0", {"message": "Roll back to update 1"})], "v1.0.0", False, id="only settings went back"),
    ],
)  # fmt: skip
def test_which_versions_a_stack_went_back_from(steps, wanted, is_held):
    assert bool(_rollbacks.abandoned(history(*steps), operator(wanted))) == is_held


def test_the_versions_of_a_config_are_those_that_promotion_moves():
    config = {
        "gpuOperator": {"version": "v26.3.3", "pools": {"train": {"driver": {"version": 580}}}},
        "nvcf": {"version": "1.1.1", "previous": {"version": "1.0.4"}, "releases": {"api": {"version": "2.0.0"}}},
        "addons": {"lws": {"version": "0.7.0", "values": {"version": "other"}}},
        "consent": {"version": "none"},
    }
    assert _rollbacks.versions_of(config) == {
        "gpuOperator.version": "26.3.3",
        "gpuOperator.pools.train.driver.version": "580",
        "nvcf.version": "1.1.1",
        "nvcf.releases.api.version": "2.0.0",
        "addons.lws.version": "0.7.0",
    }


def at(seconds):
    return START + datetime.timedelta(seconds=seconds)


def test_an_update_gets_only_a_name_that_was_logged_while_it_ran():
    spans = [(0, 10), (10, 20), (30, 32), (40, 50)]
    past = history(*(("v1", {"started": at(start).isoformat(), "ended": at(end).isoformat()}) for start, end in spans))
    # The third was refused, and a run that was killed at 35 is in no history.
    log = {at(10): "ada", at(15): "grace", at(35): "killed", at(44): "ada"}
    assert _people.matched(past, log) == {1: "ada", 2: "grace", 4: "ada"}


def test_a_name_survives_pulumis_history_and_stays_one_line(monkeypatch):
    monkeypatch.setenv("GITHUB_TRIGGERING_ACTOR", "ada")
    monkeypatch.delenv("GPU_PLATFORM_USER", raising=False)
    assert run_log.current_user() == "ada (GitHub Actions)"
    monkeypatch.setenv("GPU_PLATFORM_USER", "Zoë 100%\n")
    agent = updates._agent(run_log.current_user())
    (update,) = updates._parsed([{"kind": "destroy", "environment": {"exec.agent": agent}}])
    assert (agent.isascii(), update._gpuctl_user) == (True, "Zoë 100%")
