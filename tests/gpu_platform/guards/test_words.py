"""Each guard says what harm it prevents, in its docstring and in the manual."""

import inspect
import re

import pytest

from gpu_platform.guards import _nim_needs, verdict
from gpu_platform.problems.findings import Finding
from tests.support import sites


def registered():
    guards = list(_nim_needs._CHECKS)
    for module in verdict._MODULES:
        guards += module.GUARDS
    return guards


def documented():
    """Return the manual's sentence on the harm, by finding id."""
    page = (sites.CHECKOUT / "docs/guards.md").read_text()
    return dict(re.findall(r"(?m)^\| `([a-z-]+)` \|[ WC]*\| (.*?) \|", page))


@pytest.mark.parametrize("guard", registered(), ids=lambda guard: f"{guard.__module__.split('.')[-1]}.{guard.__name__}")
def test_a_guards_docstring_says_what_it_prevents(guard):
    summary = (inspect.getdoc(guard) or "").partition("\n")[0]
    assert re.fullmatch(r"(Prevent|Warn)( \S+){5,}\.", summary)


def test_the_manual_says_what_each_finding_prevents():
    ids = set()
    for file in (sites.CHECKOUT / "gpu_platform").rglob("*.py"):
        ids.update(re.findall(r'Finding\(\s*id="([a-z-]+)"', file.read_text()))
    assert len(ids) > 100
    harms = documented()
    assert sorted(ids - harms.keys()) == []
    assert [name for name, harm in harms.items() if not re.fullmatch(r"\S+( \S+){3,}\.", harm)] == []


def test_the_allowed_line_is_left_out_where_it_has_nothing_to_say():
    said = {"id": "a", "key": "mode", "found": "no mode is set", "next_step": "Set one."}
    assert Finding(**said).message == "mode: no mode is set.\n  Next: Set one."
    assert Finding(**said, allowed="a or b").message == "mode: no mode is set.\n  Allowed: a or b.\n  Next: Set one."
