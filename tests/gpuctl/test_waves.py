"""The decisions of `gpuctl promote`: the order of waves, how far a stack has got, and when a soak ends."""

import datetime

import pytest

from gpu_platform.problems import errors
from gpuctl import _fleet, project
from gpuctl._promotion import gates, targets
from gpuctl.history import _soak, updates

AFTER = {"staging": [], "canary": ["staging"], "east": ["canary"], "west": ["canary"], "last": ["east"], "lab": []}
NOW = datetime.datetime(2026, 12, 2, tzinfo=datetime.UTC)


@pytest.fixture
def members(tmp_path, monkeypatch):
    (tmp_path / "Pulumi.yaml").write_text("name: gpu-platform\nruntime: python\n")
    for name, after in AFTER.items():
        (tmp_path / f"Pulumi.{name}.yaml").write_text(f"config: {{promotion: {{after: {after}}}}}")
    (tmp_path / "Pulumi.gpus.yaml").write_text("config: {nvca: {controlPlane: acme/gpu-platform/west}}")
    monkeypatch.chdir(tmp_path)
    return _fleet.in_order(project._required())


def test_all_is_every_stack_that_follows_the_source(members):
    followers = _fleet.followers(members, "acme/staging")
    assert _fleet.waves(members, [followers]) == [["canary"], ["east", "west"], ["last", "gpus"]]


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ([["west"], ["east"]], [["west"], ["east"]]),
        ([["lab"], ["west", "east", "no-file"]], [["lab"], ["west", "east", "no-file"]]),
        ([["acme/last", "acme/canary"]], [["acme/canary"], ["acme/last"]]),
    ],
)
def test_each_to_is_a_wave_that_is_split_where_the_files_ask_for_it(members, groups, expected):
    assert _fleet.waves(members, groups) == expected


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--to", "last,east", "--to", "canary"], 1, "puts east before canary"),
        (["--to", "east", "--to", "west,east"], 2, "east is named twice"),
        (["--to", "east,staging"], 2, "the same stack"),
        (["--to", "east,"], 2, "name is empty"),
        (["--to", "east", "--all"], 2, "either --to or --all"),
        ([], 2, "either --to or --all"),
        (["--all", "--allow-rolled-back", "lab"], 2, "lab is not among canary"),
        (["--all", "--from", "lab"], 1, "No stack follows lab"),
    ],
)
def test_bad_targets_are_refused_before_any_stack_is_read(members, gpuctl, arguments, status, words):
    found, _, err = gpuctl("promote", "--from", "staging", *arguments)
    assert (found, words in err) == (status, True), err


def config(version):
    return {"ascend": {"version": version}, "chartDigests": {}}


@pytest.mark.parametrize(
    ("file", "last", "expected"),
    [
        pytest.param("1", {"config": config("1")}, "pending", id="untouched"),
        pytest.param("1", {"config": config("2")}, "pending", id="the edit was never committed"),
        pytest.param("2", None, "written", id="never deployed"),
        pytest.param("2", {"config": config("1")}, "written", id="the pull request is open"),
        pytest.param("2", {"config": {"chartDigests": {}}}, "written", id="the component is new"),
        pytest.param("2", {"config": config("2"), "result": "failed"}, "written", id="it failed"),
        pytest.param("2", {"config": config("2"), "partial": True}, "written", id="it was targeted"),
        pytest.param("2", {"config": config("2"), "kind": "destroy"}, "written", id="it was destroyed"),
        pytest.param("2", {"config": config("2")}, "deployed", id="done"),
    ],
)
def test_progress_follows_from_the_file_and_the_history(file, last, expected):
    history = [updates.Update(number=1, **last)] if last else []
    history.append(updates.Update(number=2, kind="refresh", config=config("2")))
    assert targets.progress(config(file), history, config("2"), {}) == expected


def test_a_soak_ends_when_the_stack_that_changed_last_has_had_it():
    def changed(name, hours_ago):
        return gates.Verified(name, {}, {}, _soak.Change(NOW - datetime.timedelta(hours=hours_ago), "a release"))

    wave = [changed("east", 5), changed("west", 2), changed("north", 30)]
    gates.require_soaked(wave, datetime.timedelta(hours=2), NOW)
    with pytest.raises(errors.PlatformError, match=r"west has not run unchanged.*2026-12-02 04:00:00 UTC") as refusal:
        gates.require_soaked(wave, datetime.timedelta(hours=6), NOW)
    assert refusal.value.until == NOW + datetime.timedelta(hours=4)
