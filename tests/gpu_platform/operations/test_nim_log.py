import json

import pytest

from gpu_platform.operations import checks


def line(level="error", **fields):
    return json.dumps({"level": level, **fields}, separators=(",", ":"))


@pytest.mark.parametrize(
    ("text", "is_alarming"),
    [
        (line("info", msg="an error is over"), False),
        (line(msg="Reconciler error", controller="nimcache", error='Pod "a-pod" not found'), False),
        (line(msg="update failed", error="the object has been modified; please try again"), False),
        (line(controller="nimservice", error='deployments is forbidden: User "a" cannot create'), True),
        (line(controller="nimservice", msg="Observed a panic"), True),
        (line(logger="setup", msg="unable to start manager"), True),
        ("2026-01-01T00:00:00Z\tERROR\tsetup\tunable to start manager", True),
        ("panic: runtime error", True),
    ],
)
def test_a_retry_is_no_sickness(text, is_alarming):
    assert checks._is_alarming(text) == is_alarming
