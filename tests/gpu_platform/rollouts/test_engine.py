"""The engine on fleets that exist only in memory."""

import dataclasses
import random

import pytest

from gpu_platform.problems import errors
from gpu_platform.rollouts import engine, model
from gpu_platform.settings import drivers


class KilledError(Exception):
    pass


class Fleet(engine.Backend):
    def __init__(self, nodes, bad=(), kill_at=None):
        self.by_name = {node.name: node for node in nodes}
        self.bad, self.kill_at = set(bad), kill_at
        # For each node begun: its name, and the fleet just after.
        self.begun = []

    def nodes(self):
        return list(self.by_name.values())

    def prepare(self):
        pass

    def begin(self, node):
        if len(self.begun) == self.kill_at:
            self.kill_at = None
            raise KilledError
        self.set(node.name, state="working", available=False)
        self.begun.append((node, self.nodes()))

    def advance(self):
        for node in (node for node in self.nodes() if node.state == "working"):
            self.set(
                node.name, state="failed" if node.name in self.bad else "done", available=node.name not in self.bad
            )

    def set(self, name, **fields):
        self.by_name[name] = dataclasses.replace(self.by_name[name], **fields)


@pytest.mark.parametrize("seed", range(4))
def test_batch_limits_hold_over_random_fleets(seed):
    chance = random.Random(seed)
    for _ in range(150):
        states = chance.choices(["pending", "done", "idle"], [8, 2, 1], k=chance.randint(1, 30))
        nodes = [model.Node(f"n{n:02}", state, available=chance.random() > 0.05) for n, state in enumerate(states)]
        window = {node.name for node in nodes if chance.random() < 0.7}
        limit = chance.choice(["1", "3", "10%", "25%", "100%"])
        policy = drivers.Rollout(canary=chance.randint(1, 3), batch_size=chance.randint(1, 6), max_unavailable=limit)
        bad = [node.name for node in nodes if chance.random() < 0.04]
        fleet, stopped = Fleet(nodes, bad, kill_at=chance.randint(0, 12)), False
        for _ in range(2):
            try:
                engine.run(fleet, window, policy)
            except KilledError:
                continue
            except errors.PlatformError:
                stopped = True
            break

        for node, after in fleet.begun:
            working = sum(each.state == "working" for each in after)
            proven = sum(each.state == "done" and each.name in window for each in after)
            assert node.name in window
            assert working <= (policy.canary - proven if proven < policy.canary else policy.batch_size)
            assert sum(each.takes_a_slot for each in after) <= policy.unavailable_limit(len(nodes))
            assert not any(each.state == "failed" for each in after)
        failed = any(node.state == "failed" for node in fleet.nodes())
        assert (
            stopped
            == bool(model.waiting(fleet.nodes(), window))
            == bool(failed or model.why_stuck(nodes, window, policy))
        )


def test_a_canary_that_goes_bad_while_it_soaks_stops_the_rest(monkeypatch):
    fleet = Fleet([model.Node(name, "pending") for name in "ab"])
    monkeypatch.setattr(engine.time, "sleep", lambda _: fleet.set("a", state="working"))
    with pytest.raises(errors.PlatformError, match="a did not stay well"):
        engine.run(fleet, "ab", drivers.Rollout(soak=60, max_unavailable="100%"))
    assert len(fleet.begun) == 1


def test_a_node_that_never_finishes_fails_in_time(monkeypatch):
    fleet = Fleet([model.Node(name, "pending") for name in "ab"])
    monkeypatch.setattr(fleet, "advance", lambda: None)
    with pytest.raises(errors.PlatformError, match="a did not finish"):
        engine.run(fleet, "ab", drivers.Rollout.model_construct(timeout=0))
    assert len(fleet.begun) == 1


def test_a_node_that_is_owed_goes_first_even_outside_the_window():
    nodes = [model.Node("a", "pending"), model.Node("b", "failed", owed=True)]
    assert model.next_batch(nodes, ["a"], drivers.Rollout()) == nodes[1:]
