"""The narrator's timing and masking. tests/stacks/test_waits.py has it under the real engine."""

import asyncio
import queue
import types

import pulumi
import pytest

from components import _waits
from gpu_platform.cluster import _pacing, _wait_reasons
from gpu_platform.data import late

GENERATED = "Gen3ratedPassw0rdOfThisUpdate"


def narrate(monkeypatch, program):
    """Run `program` with a narrator and the queue of what that logs."""
    logged = queue.Queue()
    monkeypatch.setattr(_waits.settings, "get_engine", lambda: types.SimpleNamespace(Log=logged.put))

    async def run():
        target = types.SimpleNamespace(
            workspace=types.SimpleNamespace(cluster=None, known={}),
            _changes={},
            _late={late.Token("generated", "password"): pulumi.Output.secret(GENERATED)},
        )
        await program(_waits.Narrator(target), logged)

    asyncio.run(run())


def test_a_failed_read_is_tried_again_and_a_new_password_is_masked_before_the_line_is_cut(monkeypatch):
    monkeypatch.setattr(_pacing, "QUIET", 0)
    log_line = f"{'x' * 545}{GENERATED}{'y' * 100}"
    answers = [_wait_reasons.Reason("crashing", "Pod n/p", "it exits", evidence=log_line)]
    reads = []

    def read(cluster):
        reads.append(cluster)
        if len(reads) == 1:
            raise KeyError("status")
        return answers[0]

    async def program(narrator, logged):
        with narrator.during("urn", read):
            line = await asyncio.to_thread(logged.get, timeout=20)
        assert (line.urn, line.ephemeral) == ("urn", False)
        assert line.message.endswith("x[secret]yyyyy...")
        assert logged.get_nowait().message == "The wait is over."

    narrate(monkeypatch, program)


def test_a_quick_wait_reads_and_says_nothing(monkeypatch):
    reads = []

    async def program(narrator, logged):
        with narrator.during("urn", reads.append):
            (wait,) = narrator._waits
            assert not narrator._is_due(wait)
            await asyncio.sleep(0.01)
        assert (reads, narrator._waits, logged.empty()) == ([], [], True)

    narrate(monkeypatch, program)


@pytest.mark.parametrize(
    ("text", "shown"),
    [("a\r\n\tb", "a b"), ("\x1b]0;title\x07a", "]0;title a"), ("<{%fg 1%}>red", "< {%fg 1%}>red")],
)
def test_text_from_the_cluster_cannot_steer_the_terminal(text, shown):
    assert _waits.one_line(text) == shown
