"""What a node's labels and pods say of it. `tests/stacks/test_nvidia_rollouts.py` has the operator make them."""

import dataclasses

import pytest

from gpu_platform.cluster import _pods
from gpu_platform.rollouts import _nvidia_nodes, driver_pods
from gpu_platform.rollouts._nvidia_nodes import BEGUN, HELD, SKIP, STATE, WAS_CORDONED

POD = driver_pods.DriverPod("p", "n", "u", "driver:2-ubuntu", "r", ready=True, unpullable=False, created="10:00")
EARLIER, STARTING = dataclasses.replace(POD, created="09:00"), dataclasses.replace(POD, ready=False)


def crashed(restarts):
    return dataclasses.replace(STARTING, setback=_pods.Setback("cuda", "v:1", "CrashLoopBackOff", restarts=restarts))


def seen(stage="upgrade-done", notes=(HELD,), held=True, cordoned=False, **pods):
    body = {
        "metadata": {
            "name": "a",
            "labels": {STATE: stage} | ({SKIP: "true"} if held else {}),
            "annotations": dict.fromkeys(notes, "true"),
        },
        "spec": {"unschedulable": cordoned},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    }
    return _nvidia_nodes.Seen(body, **{"driver": POD, "validator": POD, "is_current": True} | pods)


@pytest.mark.parametrize(
    ("node", "state", "detail"),
    [
        (seen(), "done", ""),
        (seen(is_current=False), "pending", ""),
        (seen(driver=STARTING), "working", "its driver is not ready"),
        # The operator's label says done in each of these.
        (seen(validator=None), "working", "has not passed"),
        (seen(validator=crashed(1)), "working", "has not passed"),
        (seen(validator=crashed(6)), "failed", "validator fails on it: its container cuda has crashed 7 times"),
        (seen(validator=EARLIER, notes=(HELD, BEGUN)), "working", "has not passed"),
        # A driver pod that someone restarted long after its rollout is no work of ours.
        (seen(validator=EARLIER), "done", ""),
        (seen("validation-required", validator=crashed(6)), "working", "validation-required"),
        (seen("pod-restart-required", validator=crashed(6)), "working", "pod-restart-required"),
        (seen(validator=crashed(6), is_current=False), "pending", ""),
        (seen("upgrade-failed"), "failed", "gave up"),
        (seen(cordoned=True), "idle", "cordoned"),
        (seen(notes=(), is_current=False), "idle", "someone else holds it"),
        (seen(driver=None, is_current=False), "unknown", "no driver pod"),
        (seen(is_current=None), "unknown", "no revision"),
    ],
)
def test_a_nodes_state(node, state, detail):
    found = _nvidia_nodes.judge(node)
    assert found.state == state
    assert detail in found.detail


@pytest.mark.parametrize(
    ("case", "state", "is_dequeued"),
    [
        ({}, "done", True),
        ({"is_current": False}, "pending", False),
        ({"notes": (HELD, BEGUN), "held": False}, "working", False),
        # Only the operator's remaining steps uncordon what it has cordoned.
        ({"notes": (HELD, BEGUN), "cordoned": True}, "working", False),
        ({"notes": (HELD, BEGUN, WAS_CORDONED), "cordoned": True}, "idle", True),
        ({"notes": ()}, "done", False),
    ],
)
def test_a_node_in_the_operators_queue(case, state, is_dequeued):
    node = seen("upgrade-required", **case)
    assert (_nvidia_nodes.judge(node).state, node.is_queued_for_nothing) == (state, is_dequeued)
