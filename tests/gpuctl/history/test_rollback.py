import pytest

from gpu_platform.problems import errors
from gpuctl.history import _remarks, rollback, updates


def history(*entries):
    """Each entry is a GPU Operator version, or one with other fields."""
    made = []
    for number, entry in enumerate(entries, start=1):
        version, fields = entry if isinstance(entry, tuple) else (entry, {})
        made.append(updates.Update(number=number, **{"config": {"gpuOperator": {"version": version}}, **fields}))
    return made


FAILED, REFRESH, PARTIAL = {"result": "failed"}, {"kind": "refresh"}, {"partial": True}


@pytest.mark.parametrize(
    ("entries", "number"),
    [
        pytest.param(["a", "b"], 1, id="the one before"),
        pytest.param(["a", "b", "b", "b"], 1, id="past updates that changed nothing"),
        pytest.param(["a", "b", ("c", FAILED)], 2, id="after a failure, the last good one"),
        pytest.param(["a", "b", ("c", FAILED), ("c", REFRESH)], 2, id="a refresh hides no failure"),
        pytest.param(["a", ("c", REFRESH), "b", ("b", REFRESH)], 1, id="never a refresh"),
        pytest.param(["a", ("c", PARTIAL), "b"], 1, id="never a targeted update"),
    ],
)
def test_the_default_target(entries, number):
    assert rollback.choose(history(*entries), None, None).number == number


@pytest.mark.parametrize("entries", [["a"], ["a", "b"], ["a", "b", ("c", REFRESH)]])
def test_a_killed_update_is_undone_though_history_lacks_it(entries):
    past = history(*entries)
    target = rollback.choose(past, None, None, in_force=False)
    assert target.number == min(len(entries), 2)
    assert "killed" in "".join(_remarks.on_default(past, target, None, in_force=False))


def back(version, number, **fields):
    return version, {"message": f"Roll back to update {number}", **fields}


def paced(version):
    return version, {"config": {"gpuOperator": {"version": version, "rollout": {"canary": 1}}}}


@pytest.mark.parametrize(
    ("entries", "number", "words"),
    [
        pytest.param(["a", "b"], 1, [], id="the plain case"),
        pytest.param(["a", "b", ("c", FAILED)], 2, [], id="after a failure"),
        pytest.param(["a", "b", "c", back("b", 2)], 3, ["update 4 went back from", "--to 1"], id="a second rollback"),
        pytest.param(["a", "b", back("a", 1)], 2, ["update 3 went back from", "as --to"], id="nothing further back"),
        pytest.param(["a", "b", "c", "b"], 3, ["update 4 went back from", "--to 1"], id="a revert by hand"),
        pytest.param(["a", "b", ("x", {"message": "Roll gpuOperator back"})], 2, ["went back from"], id="an upgrade that undid itself"),
        pytest.param(["a", "c", back("b", 1)], 2, ["went back from", "--to"], id="halfway through a walk"),
        pytest.param(["a", "b", back("a", 1, **FAILED)], 2, ["failed to go back", "--to 1"], id="a rollback that failed"),
        pytest.param(["a", "b", "b"], 1, ["Update 3 changed nothing that a rollback restores", "update 2."], id="a rotated secret"),
        pytest.param(["a", "b", back("a", 1), "a"], 2, ["Update 4 changed nothing", "update 3 went back from"], id="both"),
        pytest.param(["a", "b", paced("b")], 2, ["only safety settings", "--to 1"], id="only the pace"),
    ],
)  # fmt: skip
def test_what_is_said_of_the_default_target(entries, number, words):
    past = history(*entries)
    target = rollback.choose(past, None, None)
    said = " ".join(_remarks.on_default(past, target, None))
    assert target.number == number
    assert [each for each in words if each not in said] == []
    assert bool(said) == bool(words)


@pytest.mark.parametrize(("to", "words"), [(2, "result failed"), (3, "a refresh"), (4, "--target"), (9, "not in")])
def test_unfit_targets_are_refused(to, words):
    with pytest.raises(errors.RefusedError, match=words):
        rollback.choose(history("a", ("b", FAILED), ("c", REFRESH), ("d", PARTIAL)), to, None)


@pytest.mark.parametrize(("entries", "only"), [([], None), (["a", "a"], None), (["a", "b"], "nimOperator")])
def test_nothing_to_go_back_to(entries, only):
    with pytest.raises(errors.PlatformError, match="nothing to roll back to"):
        rollback.choose(history(*entries), None, only)


def test_going_back_does_not_turn_the_check_of_images_off():
    now = {"gpuOperator": 2, "verify": {"images": True}}
    assert rollback.restored(now, {"gpuOperator": 1}) == now | {"gpuOperator": 1}


def test_what_is_restored():
    now = {"cluster": 2, "secrets": 2, "gpuOperator": 2, "nimOperator": 2}
    then = {"cluster": 1, "allow": 1, "consent": 1, "gpuOperator": 1, "mirror": 1}
    assert rollback.restored(now, then) == {"cluster": 2, "secrets": 2, "gpuOperator": 1, "mirror": 1}
    assert rollback.restored(now, then, "gpuOperator") == now | {"gpuOperator": 1}


def test_protection_is_never_lifted_or_restored():
    guarded, lifted = {"nvcf": {"version": 1}}, {"nvcf": {"version": 2, "protect": False}}
    assert rollback.restored(guarded, lifted) == {"nvcf": {"version": 2}}
    assert rollback.restored(lifted, guarded) == {"nvcf": {"version": 1, "protect": False}}


def nvcf_history(*entries):
    """Each entry is the control plane's settings and the compute plane's version."""
    return history(*(("", {"config": {"nvcf": nvcf, "nvca": {"version": nvca}}}) for nvcf, nvca in entries))


OLD, NEW, MIDWAY = {"version": "1.0.4"}, {"version": "1.1.1"}, {"version": "1.1.1", "step": "services"}


def test_holding_data_goes_back_past_the_compute_planes_own_step():
    walk = nvcf_history((OLD, "1.0.4"), (MIDWAY, "1.0.4"), (NEW, "1.0.4"), (NEW, "1.1.1"))
    assert rollback.choose(walk, None, None).number == 3
    assert rollback.choose(walk, None, None, across_nvcf=True).number == 1


@pytest.mark.parametrize(
    ("in_force", "wanted", "words"),
    [
        (NEW, NEW, "1.1.1 to 1.1.1"),
        (OLD, NEW, "1.0.4 to 1.1.1"),
        (MIDWAY, OLD, "`services` of"),
        (NEW, {}, "to no version"),
    ],
)
def test_data_is_held_only_on_the_way_to_an_older_release(in_force, wanted, words):
    with pytest.raises(errors.RefusedError, match=words):
        rollback.holding_data({"nvcf": wanted}, {"nvcf": in_force})
