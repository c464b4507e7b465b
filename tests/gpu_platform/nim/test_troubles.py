"""How long each trouble of a NIM is borne. `tests/stacks/test_nim.py` has the operator cause some of them."""

import math

import pytest

from gpu_platform.data import trees
from gpu_platform.nim import _troubles, workloads

WANTED = {"revision": "new", "replicas": 1}
ROLLED_OUT = {
    "metadata": {"generation": 1, "annotations": {workloads.REVISION: "new"}},
    "spec": {"replicas": 1},
    "status": {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1},
}
SCALED = {"spec": {"scale": {"enabled": True, "hpa": {"maxReplicas": 3}}}}


def saying(condition, message="", **status):
    return {"status": {"conditions": [{"type": condition, "status": "True", "message": message}], **status}}


def patience(trouble):
    return trouble and trouble.patience


def pod(reason, message="", restarts=0, **metadata):
    state = {"waiting": {"reason": reason, "message": message}}
    status = {"name": "nim", "image": "a:1", "restartCount": restarts, "state": state}
    return {"metadata": {"name": "p", **metadata}, "status": {"containerStatuses": [status]}}


@pytest.mark.parametrize(
    ("pods", "seconds"),
    [
        ([pod("ContainerCreating")], None),
        ([pod("ErrImagePull", "a:1: not found")], 0),
        ([pod("ImagePullBackOff", "403 Forbidden")], 0),
        ([pod("ImagePullBackOff", "i/o timeout")], 900),
        ([pod("CreateContainerConfigError")], 30),
        ([pod("CrashLoopBackOff", restarts=1)], math.inf),
        ([pod("CrashLoopBackOff", restarts=1), pod("CrashLoopBackOff", restarts=3)], 0),
        ([pod("CrashLoopBackOff", restarts=3, deletionTimestamp="now")], None),
    ],
)
def test_pods(pods, seconds):
    assert patience(_troubles.of_pods(pods)) == seconds


@pytest.mark.parametrize(
    ("service", "deployment", "scaler", "seconds"),
    [
        ({}, {}, None, None),
        (saying("Failed", "no storage", state="Failed"), {}, None, 30),
        # Its status may be about the spec before.
        ({"status": {"state": "Ready"}}, {"metadata": {"annotations": {workloads.REVISION: "old"}}}, None, math.inf),
        ({}, saying("ReplicaFailure", "exceeded quota", updatedReplicas=0), None, 30),
        ({}, {}, {"spec": {"maxReplicas": 3}}, math.inf),
        (SCALED, {}, None, math.inf),
        (SCALED, {}, {"spec": {"minReplicas": 1, "maxReplicas": 3}}, None),
    ],
)
def test_a_service(service, deployment, scaler, seconds):
    assert patience(_troubles.of_service(WANTED, service, trees.merge(ROLLED_OUT, deployment), scaler)) == seconds


@pytest.mark.parametrize(
    ("state", "job", "seconds"),
    [
        ("Ready", None, None),
        ("Failed", {"status": {"failed": 1, "active": 1}}, math.inf),
        ("Ready", saying("Complete", failed=1), math.inf),
        ("InProgress", saying("Failed", failed=6), 0),
    ],
)
def test_a_cache_goes_by_its_job(state, job, seconds):
    assert patience(_troubles.of_cache({"status": {"state": state}}, job)) == seconds
