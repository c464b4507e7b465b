import pytest

from gpu_platform._after_update import debts
from gpu_platform._ledger import model
from gpu_platform.operations import verification

BEFORE = {
    "certManager": {"cm": "1"},
    "gpuOperator": {"gpu": "1", "node a": "pending"},
    "nimOperator": {"op": "1"},
    "nim": {"chat": "1", "solo": "1", "new": ""},
}


def moved(**components):
    return {key: components.get(key, marks) for key, marks in BEFORE.items()}


def next_update(debt, now=BEFORE):
    return debts.scope(debts.opened(debt, now), now)


def result(component, check, outcome):
    return verification.Result(component, check, outcome, "")


@pytest.mark.parametrize(
    ("now", "due"),
    [
        pytest.param(BEFORE, {}, id="no change"),
        pytest.param(moved(certManager={"cm": "2"}), {"certManager": {"cm"}}, id="a release"),
        pytest.param(moved(gpuOperator={"gpu": "1"}), {"gpuOperator": {"node a"}}, id="a node that no longer waits"),
        pytest.param(moved(nim=BEFORE["nim"] | {"new": "1"}), {"nim": {"new"}}, id="one NIM of several"),
        pytest.param(moved(nim={"solo": "1", "new": ""}), {}, id="a NIM that has left the config"),
        pytest.param(moved(nimOperator={"op": "2"}), {"nimOperator": {"op"}, "nim": {"chat", "solo"}}, id="the operator, and the NIMs that were made"),
    ],
)  # fmt: skip
def test_what_an_update_changed(now, due):
    assert debts.scope(debts.opened(None, BEFORE), now) == due


def test_a_preview_goes_by_what_it_expects():
    due = debts.scope(debts.opened(None, BEFORE), BEFORE, {"nimOperator": {"op"}, "nim": {"new"}})
    assert due == {"nimOperator": {"op"}, "nim": {"chat", "solo", "new"}}


def test_what_a_killed_update_changed_is_due_in_the_next():
    assert next_update(debts.opened(None, BEFORE), moved(certManager={"cm": "2"})) == {"certManager": {"cm"}}


@pytest.mark.parametrize(
    ("outcomes", "is_due"),
    [
        (["passed"], False),
        (["unchecked"], False),
        (["failed"], True),
        (["failed", "unchecked", "unchecked"], True),
        (["failed", "unchecked", "passed"], False),
    ],
)
def test_only_a_pass_clears_a_failure(outcomes, is_due):
    debt, due = None, {"certManager": {"cm"}}
    for outcome in outcomes:
        debt = debts.closed(debts.opened(debt, BEFORE), due, [result("certManager", "releases", outcome)])
    assert next_update(debt) == (due if is_due else {})


def test_a_sick_nim_keeps_no_other_due():
    results = [result("nim", "chat", "failed"), result("nim", "solo", "passed")]
    assert next_update(debts.closed(model.Unverified(), {"nim": {"chat", "solo"}}, results)) == {"nim": {"chat"}}


def test_a_component_that_did_not_land_stays_due_with_its_failures():
    debt, due = model.Unverified(failed={"certManager": ["releases"]}), {"certManager": {"cm"}}
    left = debts.closed(debt, due, [], postponed=["certManager"])
    assert (next_update(left), left.failed) == (due, debt.failed)


def test_a_component_that_has_left_the_config_owes_nothing():
    debt = debts.closed(model.Unverified(), {"gateway": {"envoy"}}, [result("gateway", "releases", "failed")])
    assert debts.opened(debt, BEFORE) == model.Unverified(marks=BEFORE)
