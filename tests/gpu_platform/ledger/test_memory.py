import datetime
import json

import pytest

from gpu_platform._ledger import memory, model, storage
from gpu_platform.cluster import helm_records
from gpu_platform.data import trees
from gpu_platform.plans import memo
from gpu_platform.problems import errors
from gpu_platform.runs import _pulumi_state
from tests.support import configs, records

OURS, THEIRS = "org/gpu-platform/prod", "other/gpu-platform/prod"
MONDAY, TUESDAY = (datetime.datetime(2026, 1, day, tzinfo=datetime.UTC) for day in (5, 6))
UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
NIM = {"nim": {"caches": {"a": {"image": "nvcr.io/nim/a:1", "size": "1Gi"}}, "apiKey": {"secretRef": "key"}}}


def facts(tree):
    return model.Facts.model_validate(tree)


def ledger(stack=OURS, **fields):
    claim = model.Claim(key="nvcf", first_deployed=MONDAY, revision=2)
    return model.Ledger(stack=stack, **{"config": "digest", "releases": {"n/r": claim}, **fields})


def histories(**fields):
    latest = records.record(**{"revision": 2, "_first_deployed": MONDAY, **fields})
    return {"n/r": helm_records.History(latest, latest)}


def stored(content):
    return {"metadata": {"name": "its-name"}, "data": {"ledger.json": content}}


def test_every_fact_of_the_memo_has_a_place():
    settings = {"gpuOperator.rollout.canary": 1, "nvcf.environment.highAvailability.mode": "none", **NIM}
    tree = trees._without_nulls(memo.of(configs.plan(settings, configs.PLATFORM)))
    assert facts(tree).as_tree() == tree
    assert {name for names in model.PARTS.values() for name in names} == tree.keys()


def test_a_ledger_is_read_as_it_was_written():
    written = ledger(facts=facts({"gateway": {"name": "g", "loadBalancer.public": True}}), waivers={"a": "a@1"})
    assert storage.decode(stored(json.dumps(written.as_tree()))) == written


@pytest.mark.parametrize(
    ("content", "words"),
    [("{", "is damaged"), ("[]", "is damaged"), ('{"format": 1}', "is damaged"), ('{"format": 2}', "Upgrade")],
)
def test_one_that_cannot_be_read_is_named(content, words):
    with pytest.raises(errors.PlatformError, match=f"kube-system/its-name.*{words}"):
        storage.decode(stored(content))


def test_a_stack_with_no_ledger_starts_from_its_outputs():
    past = memory.recall({}, OURS, {"releases": {"n/r": {"revision": 3.0}}, "memo": {"nvcf": {"version": "1.0.4"}}})
    assert (past.own.releases["n/r"].revision, past.own.facts.nvcf.version, past.has_facts) == (3, "1.0.4", True)


@pytest.mark.parametrize("outputs", [{}, {"memo": UNKNOWN, "releases": {"n/r": {"revision": UNKNOWN}}}])
def test_the_ledger_outlives_lost_and_spoilt_outputs(outputs):
    past = memory.recall({OURS: ledger(facts=facts({"protected": ["n/r"]}))}, OURS, outputs)
    assert (past.own.facts.protected, past.own.releases["n/r"].revision, past.has_facts) == (["n/r"], 2, True)


def test_a_release_that_was_left_out_is_listed_and_not_confirmed():
    past = memory.recall({}, OURS, {"releases": {"n/a": {"revision": 1}, "n/b": {"revision": UNKNOWN}}})
    assert (past.listed, past.confirmed) == ({"n/a", "n/b"}, {"n/a"})


def test_spoilt_outputs_alone_are_unknown_and_not_empty():
    assert not memory.recall({}, OURS, {"memo": UNKNOWN}).has_facts


@pytest.mark.parametrize(
    ("outputs", "stored", "is_known"),
    [
        ({"releases": {}}, {"memo": UNKNOWN}, False),
        ({}, {"memo": UNKNOWN}, False),
        ({"clusterUid": "1"}, None, False),
        ({"releases": {}}, {"releases": {}}, True),
        ({"releases": {}}, None, True),
    ],
    ids=["left out", "all left out", "no state to ask", "never exported", "another program"],
)
def test_a_memo_that_is_left_out_may_be_unknown(monkeypatch, tmp_path, outputs, stored, is_known):
    exported = {"deployment": {"resources": [{"type": "pulumi:pulumi:Stack", "outputs": stored}]}}
    monkeypatch.setattr(_pulumi_state, "read", lambda *_: stored and _pulumi_state.of(exported))
    assert memory.recall({}, OURS, _pulumi_state.with_unknown_memo(outputs, OURS, tmp_path)).has_facts == is_known


def test_a_program_that_keeps_no_ledger_goes_by_its_outputs():
    stale = ledger(facts=facts({"nvcf": {"version": "1.0.4"}}))
    past = memory.recall({OURS: stale}, "prod", {"memo": {"nvcf": {"version": "1.1.1"}}})
    assert (past.own.facts.nvcf.version, past.others) == ("1.1.1", [])


@pytest.mark.parametrize(
    ("record", "owner"),
    [
        pytest.param({}, THEIRS, id="a namesake in another organisation is another stack"),
        pytest.param({"by_pulumi": False, "revision": 3}, THEIRS, id="an upgrade by hand changes no owner"),
        pytest.param({"_first_deployed": TUESDAY}, None, id="a later install under that name is not theirs"),
    ],
)
def test_whose_a_release_is(record, owner):
    assert memory.recall({THEIRS: ledger(THEIRS)}, OURS, {}).owner_elsewhere("n/r", histories(**record)) == owner


def test_a_release_that_is_taken_over_brings_its_facts_and_proofs():
    volume = model.Created(api_version="v1", plural="p", kind="Volume", name="data", release="n/r", uid="1")
    theirs = ledger(THEIRS, facts=facts({"protected": ["n/r"], "gpuOperator": {"paced": True}}), created=[volume])
    own = memory.recall({THEIRS: theirs}, OURS, {}, taking={THEIRS: ["n/r"]}).own
    assert (own.stack, own.facts.as_tree(), own.created) == (OURS, {"protected": ["n/r"]}, [volume])
    assert (theirs.without(["n/r"]).releases, theirs.without(["n/r"]).created) == ({}, [])


@pytest.mark.parametrize(
    ("record", "is_changed"),
    [
        pytest.param({"revision": 3}, False, id="ours, from an update that was cut off"),
        pytest.param({"by_pulumi": False}, False, id="adopted, and not yet updated"),
        pytest.param({"by_pulumi": False, "revision": 3}, True, id="upgraded or rolled back"),
        pytest.param({"by_pulumi": False, "_first_deployed": TUESDAY}, True, id="installed anew"),
    ],
)
def test_changes_by_hand(record, is_changed):
    assert bool(memory.recall({OURS: ledger()}, OURS, {}).changed_by_hand("n/r", histories(**record))) == is_changed


def test_facts_end_with_what_they_describe():
    known = ledger(facts=facts({"nvcf": {"version": "1.1.1"}, "nim": {"caches": {"n/a": "1", "n/b": "2"}}}))
    assert memory.surviving(known, ["n/r"], ["NIMCache n/a", "NIMCache n/b"]) == known
    left = memory.surviving(known, [], ["NIMCache n/a"]).facts
    assert (left.nvcf, left.nim.caches) == (None, {"n/a": "1"})


def test_an_unfinished_update_protects_and_is_not_in_force():
    done = {"nvcf": {"version": "1.0.4"}, "protected": [], "gateway": {"name": "old"}}
    begun = {"nvcf": {"version": "1.1.1"}, "protected": ["n/r"], "gateway": {"name": "new"}}
    begun |= {"nim": {"protect": True, "caches": {"n/a": "wrong"}}}
    seen = memory.for_guards(
        ledger(facts=facts(done), attempted=facts(begun)), facts({"nim": {"caches": {"n/a": "2"}}})
    )
    assert (seen.nvcf.version, seen.protected, seen.gateway.name) == ("1.0.4", ["n/r"], "old")
    assert (seen.nim.protect, seen.nim.caches) == (True, {"n/a": "2"})
