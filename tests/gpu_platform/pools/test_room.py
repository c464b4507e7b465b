import dataclasses

import pytest

from gpu_platform._pools import offers, room
from gpu_platform.rollouts import model
from gpu_platform.settings import drivers
from tests.support import situations
from tests.support.pools import GPU, H100

SLICE, PRODUCT = "nvidia.com/mig-3g.40gb", f"{GPU}.product"
SLICED = offers.Offer({SLICE: 16})


def place(name, after=None, taints=()):
    return room.Place(name, "a", {PRODUCT: H100, "name": name}, taints, offers.Offer({GPU: 8}), after)


def claim(name, node="n1", gpus=1, **placement):
    return room.Claim(name, node, {GPU: gpus}, placement)


@pytest.mark.parametrize(
    ("places", "claims", "homeless"),
    [
        ([place("n1", SLICED)], [claim("p")], {"p": False}),
        ([place("n1", SLICED), place("n2")], [claim("p")], {}),
        ([place("n1", SLICED), place("n2")], [claim("p", nodeSelector={"name": "n1"})], {"p": False}),
        ([place("n1", SLICED), place("n2", taints=[{"key": "own", "effect": "NoSchedule"}])], [claim("p")], {"p": False}),
        ([place("n1", SLICED), place("n2")], [claim("p"), claim("big", gpus=4), claim("there", "n2", 4)], {"p": True}),
        ([place("n1", offers.Offer({GPU: 32}, frozenset([GPU])))], [claim("p"), claim("two", gpus=2)], {"two": False}),
        ([place("n1", offers.Offer({GPU: 32}, product=f"{H100}-SHARED"))], [claim("p", nodeSelector={PRODUCT: H100})], {"p": False}),
        ([place("n1", SLICED)], [claim("waits", None), claim("hopeless", None, 9)], {"waits": False}),
    ],
)  # fmt: skip
def test_which_pods_would_fit_nowhere(places, claims, homeless):
    assert {each.name: is_crowded for each, is_crowded in room.homeless(places, claims)} == homeless


@pytest.mark.parametrize(
    ("service", "words"),
    [
        ({"gpus": 1}, f"2 of the NIM nim-service/llm ({GPU}: 1)"),
        ({"spec": {"resources": {"limits": {SLICE: 1}}}, "gpus": 0}, None),
    ],
)
def test_a_nim_counts_as_the_update_declares_it(service, words):
    pods = [dataclasses.replace(claim(f"nim-service/llm-{n}"), service="nim-service/llm") for n in range(2)]
    outlook = model.Outlook(places=[place("n1", SLICED)], claims=pods)
    fleet = model.Fleet(key="gpuOperator", target="1", policy=drivers.Rollout(), _outlook=outlook)
    now = situations.of({"nim.services.llm": {"image": "nvcr.io/nim/llm:1", **service}}, fleets=[fleet])
    assert [words in each.found for each in situations.found("pool-no-room", now)] == [True] * bool(words)
