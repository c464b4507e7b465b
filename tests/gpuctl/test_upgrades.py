"""The configs that a walk writes. Stacks here are only their files and memos."""

import json
import types

import pytest

from gpu_platform._ledger import model
from gpu_platform.problems import errors
from gpu_platform.settings import parsing
from gpuctl import upgrades
from tests.support import configs


def in_file(file):
    """What a stack that inherits nothing has."""
    return {"file": file, "_config": types.SimpleNamespace(raw=lambda: parsing.read_raw(file))}


OLD = {"version": "1.0.4", "bundle": "old", "bundleSha256": "a" * 64}


@pytest.fixture
def walk(tmp_path, monkeypatch):
    monkeypatch.setattr(upgrades.stack, "every", list)

    def moves(nvcf, memo, bundle=None):
        config, file = {"nvcf": nvcf, "nvca": {"version": "1.0.4"}}, tmp_path / "Pulumi.s.yaml"
        file.write_text(json.dumps({"config": config}))
        facts = model.Facts.model_validate({"nvcf": memo, "nvca": {"version": "1.0.4"}})
        chosen = types.SimpleNamespace(name="s", **in_file(file), _memo=lambda: facts, last_good_config=lambda: config)
        for move in upgrades.moves(chosen, "nvcf", memo["version"], ["1.1.1"] * (memo["version"] != "1.1.1"), bundle):
            file.write_text(json.dumps({"config": move.config}))
            yield f"{move.key} {move.label}", move.config[move.key]

    return lambda *arguments: dict(moves(*arguments))


def test_a_bundle_of_one_version_stays_on_as_the_previous_one(walk):
    moves = walk(OLD, {"version": "1.0.4"}, upgrades.Bundle("new"))
    assert list(moves) == ["nvcf 1.1.1 (dependencies)", "nvcf 1.1.1 (services)", "nvcf 1.1.1", "nvca 1.1.1"]
    assert moves["nvcf 1.1.1 (services)"] == {"version": "1.1.1", "bundle": "new", "step": "services", "previous": OLD}
    assert moves["nvcf 1.1.1"] == moves["nvca 1.1.1"] == {"version": "1.1.1", "bundle": "new"}


def test_a_walk_resumes_after_the_last_step_that_succeeded(walk):
    midway = {"version": "1.0.4", "upgrade": {"to": "1.1.1", "step": "services"}}
    assert list(walk({"version": "1.1.1"}, midway)) == ["nvcf 1.1.1", "nvca 1.1.1"]
    assert list(walk({"version": "1.1.1"}, {"version": "1.1.1"})) == ["nvca 1.1.1"]


def test_the_last_step_ends_a_hold(walk):
    moves = walk({"version": "1.0.4", "hold": {"version": "1.1.1"}}, {"version": "1.0.4"})
    assert ("hold" in moves["nvcf 1.1.1 (services)"], "hold" in moves["nvcf 1.1.1"]) == (True, False)


def test_the_other_pending_edits():
    edits = {"gpuOperator.version": "v26.7.0", "gpuOperator.driver.version": "595.91.07", "nimOperator.replicas": 2}
    edits |= {"secrets.key.secure": "x", "allow": ["a"], "consent": {"volumesBackedUp": "1.0.4", "nodes": ["n"]}}
    pending = upgrades._pending(configs.OPERATORS, configs.edited(configs.OPERATORS, edits), "gpuOperator")
    assert [edit.key for edit in pending] == ["consent.nodes", "gpuOperator.driver.version", "nimOperator.replicas"]


@pytest.fixture
def stacks(tmp_path, monkeypatch):
    """Makes stacks by the names that Pulumi lists for a user whose default organization is `acme`."""
    listed = []

    def named(name):
        *given, alone = name.split("/")
        full = "/".join([*given, *["acme", "gpu-platform"][len(given) :], alone])
        facts = {"nvca": {"version": "1.0.4"}} if alone != "control" else {}
        memos = dict.fromkeys(("_memo", "_exported_memo"), lambda: model.Facts.model_validate(facts))
        return types.SimpleNamespace(name=name, _full_name=full, **in_file(tmp_path / alone), **memos)

    def make(name, config):
        listed.append(made := named(name))
        made.file.write_text(json.dumps({"config": config}))
        return made

    monkeypatch.setattr(upgrades.stack, "every", lambda: listed)
    monkeypatch.setattr(upgrades.stack, "Stack", named)
    return make


def moved(control):
    return [move.stack._full_name for move in upgrades.moves(control, "nvcf", "1.1.1", [], None)]


@pytest.mark.parametrize(
    ("control", "name", "names", "is_ours"),
    [
        ("control", "gpu", "control", True),
        ("control", "gpu", "acme/control", True),
        ("control", "gpu", "acme/gpu-platform/control", True),
        ("control", "other/gpu", "acme/control", True),
        ("other/control", "other/gpu", "control", True),
        ("other/control", "gpu", "other/control", True),
        ("control", "gpu", "other/control", False),
        ("control", "gpu", "acme/elsewhere/control", False),
        ("control", "other/gpu", "control", False),
    ],
)
def test_a_gpu_stack_is_ours_by_the_full_name_of_its_control_plane(stacks, control, name, names, is_ours):
    gpu = stacks(name, {"nvca": {"controlPlane": names}})
    assert moved(stacks(control, {"nvcf": {}})) == [gpu._full_name] * is_ours


def test_a_stack_that_is_listed_by_another_spelling_moves_once(stacks):
    gpu = stacks("gpu", {"nvca": {"controlPlane": "control"}})
    assert moved(stacks("control", {"nvcf": {"gpuStacks": ["acme/gpu-platform/gpu"]}})) == [gpu._full_name]


def test_another_projects_stack_is_not_updated_from_the_file_of_its_namesake(stacks):
    stacks("gpu", {"nvca": {}})
    with pytest.raises(errors.PlatformError, match="not in this project"):
        moved(stacks("control", {"nvcf": {"gpuStacks": ["acme/elsewhere/gpu"]}}))


@pytest.mark.parametrize(
    ("last", "failed", "edits", "labels"),
    [
        pytest.param({}, {"nvcf"}, {}, ["1.1.1 (services)"], id="a step that failed its checks"),
        pytest.param({"message": "Upgrade nvca to 1.1.1"}, {"nvca"}, {}, ["1.1.1 (services)"], id="in another component"),
        pytest.param({}, {"certManager"}, {}, [], id="an update that was no part of this walk"),
        pytest.param({"message": "Upgrade nvcf to 1.1.1"}, set(), {}, [], id="a step that failed to deploy"),
        pytest.param({"result": "succeeded"}, {"nvcf"}, {}, [], id="checks that only warned"),
        pytest.param({}, {"nvcf"}, {"nvcf.step": None}, [], id="a file that has moved on"),
    ],
)  # fmt: skip
def test_a_walk_takes_an_unverified_step_again(tmp_path, last, failed, edits, labels):
    config = {"verify": {"afterUpdate": True}, "nvcf": {"version": "1.1.1", "step": "services"}}
    (file := tmp_path / "Pulumi.s.yaml").write_text(json.dumps({"config": configs.edited(config, edits)}))
    chosen = types.SimpleNamespace(**in_file(file), _unverified=lambda: failed)
    past = [upgrades.updates.Update(number=1, config=config, **{"result": "failed"} | last)]
    assert [move.label for move in upgrades._unverified_move(chosen, "nvcf", past)] == labels
