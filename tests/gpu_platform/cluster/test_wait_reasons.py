import pytest

from gpu_platform.cluster import _awaited, _pacing
from gpu_platform.cluster import _wait_reasons as reasons
from gpu_platform.data import trees

READY = {"conditions": [{"type": "Ready", "status": "True"}]}
OUT_OF_MEMORY = {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}
EXITED = {"terminated": {"exitCode": 2, "reason": "Error"}}
RUNNING = {"running": {"startedAt": "2026-01-01T00:00:00Z"}}
NO_GPU = "0/3 nodes are available: 3 Insufficient nvidia.com/gpu"
UNSCHEDULED = {"conditions": [{"type": "PodScheduled", "status": "False", "message": f"{NO_GPU}. preemption: no"}]}


def pod(phase="Pending", state=None, *, policy="Always", status=None, metadata=None, init=False, **container):
    statuses = [{"name": "main", "image": "app:1", "state": state, **container}] if state else []
    return {
        "metadata": {"name": "p", "namespace": "n", **(metadata or {})},
        "spec": {"restartPolicy": policy},
        "status": {"phase": phase, "initContainerStatuses" if init else "containerStatuses": statuses} | (status or {}),
    }


def waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


def events(*rows):
    """All in the same second, as a kubelet's often are, and listed newest first."""
    made = [
        {"metadata": {"name": f"p.{n:x}"}, "type": kind, "reason": why, "message": text, "lastTimestamp": "2026-01-01"}
        for n, (kind, why, text) in enumerate(rows)
    ]
    return made[::-1]


PULLING = ("Normal", "Pulling", 'Pulling image "app:1"')
PULL_FAILS = events(
    PULLING,
    ("Warning", "Failed", 'Failed to pull image "app:1": 401 Unauthorized'),
    ("Warning", "Failed", "Error: ErrImagePull"),
    ("Normal", "BackOff", 'Back-off pulling image "app:1"'),
    ("Warning", "Failed", "Error: ImagePullBackOff"),
)
PODS = {
    "just made": (pod(), [], "starting", "it has not started yet."),
    "pulling": (
        pod(state=waiting("ContainerCreating")),
        events(PULLING),
        "pulling",
        'its image is being pulled. Last event: Pulling image "app:1"',
    ),
    "pulled": (
        pod(state=waiting("ContainerCreating")),
        events(PULLING, ("Normal", "Pulled", "Successfully pulled")),
        "starting",
        "it has not started yet. Last event: Successfully pulled",
    ),
    "a volume does not mount": (
        pod(state=waiting("ContainerCreating")),
        events(("Warning", "FailedMount", 'secret "tls" not found')),
        "cannot start",
        'it has not started yet. Last event: secret "tls" not found',
    ),
    "an older kubelet gives the registry's answer only in an event": (
        pod(state=waiting("ImagePullBackOff", "Back-off")),
        PULL_FAILS,
        "pull failed",
        'app:1 cannot be pulled (Back-off). Last event: Failed to pull image "app:1": 401 Unauthorized',
    ),
    "the status has the registry's answer already": (
        pod(state=waiting("ErrImagePull", "401 Unauthorized")),
        PULL_FAILS,
        "pull failed",
        "app:1 cannot be pulled (401 Unauthorized).",
    ),
    "a Secret is missing": (
        pod(state=waiting("CreateContainerConfigError", 'secret "db" not found')),
        [],
        "cannot start",
        'its container main cannot start (secret "db" not found).',
    ),
    "no node fits": (
        pod(status=UNSCHEDULED),
        events(("Warning", "FailedScheduling", NO_GPU)),
        "unschedulable",
        f"no node takes it ({NO_GPU}).",
    ),
    "an autoscaler adds a node": (
        pod(status=UNSCHEDULED),
        events(("Normal", "TriggeredScaleUp", "pod triggered scale-up"), ("Warning", "FailedScheduling", NO_GPU)),
        "unschedulable",
        f"no node takes it ({NO_GPU}). Last event: pod triggered scale-up",
    ),
    "has just crashed": (
        pod("Running", EXITED),
        [],
        "crashing",
        "its container main has crashed once (exit code 2).",
    ),
    "backing off": (
        pod("Running", waiting("CrashLoopBackOff"), lastState=OUT_OF_MEMORY, restartCount=2),
        [],
        "crashing",
        "its container main has crashed 3 times (OOMKilled, exit code 137).",
    ),
    "trying again": (
        pod("Running", RUNNING, lastState=OUT_OF_MEMORY, restartCount=3),
        [],
        "crashing",
        "its container main has crashed 3 times (OOMKilled, exit code 137).",
    ),
    "an init container crashes": (
        pod(state=EXITED, init=True),
        [],
        "crashing",
        "its container main has crashed once (exit code 2).",
    ),
    "its probe fails": (
        pod("Running", RUNNING),
        events(PULLING, ("Warning", "Unhealthy", "Startup probe failed: 503")),
        "not ready",
        "its container main is running and is not ready yet. Last event: Startup probe failed: 503",
    ),
    "a Job's pod at work": (pod("Running", policy="Never", status=READY), [], "running", "it has not finished."),
    "a Job's pod failed": (
        pod("Failed", EXITED, policy="Never"),
        [],
        "failed",
        "its container main has failed (exit code 2).",
    ),
    "a Job's pod was evicted": (
        pod("Failed", policy="Never", status={"message": "The node was low on memory."}),
        [],
        "failed",
        "The node was low on memory.",
    ),
    "shutting down": (
        pod("Running", status=READY, metadata={"deletionTimestamp": "now"}),
        [],
        "terminating",
        "it is being deleted.",
    ),
}


@pytest.mark.parametrize(("awaited", "seen", "cause", "text"), PODS.values(), ids=PODS)
def test_why_a_pod_is_awaited(awaited, seen, cause, text):
    assert str(reasons.of_pod(awaited, seen)) == f"Waiting ({cause}) for Pod n/p: {text}"


@pytest.mark.parametrize(
    "done",
    [
        pod("Running", RUNNING, status=READY, lastState=EXITED, restartCount=4),
        pod("Succeeded", policy="Never"),
        pod("Failed", OUT_OF_MEMORY),
    ],
    ids=["recovered", "finished", "evicted and replaced"],
)
def test_a_pod_that_is_not_awaited(done):
    assert reasons.of_pod(done) is None


def test_only_a_container_that_failed_has_its_log_read():
    found = {name: reasons.of_pod(row[0], row[1]) for name, row in PODS.items()}
    assert {reason.cause for reason in found.values() if reason.container} == {"crashing", "failed"}
    assert [name for name, reason in found.items() if reason.has_restarted] == ["trying again"]


def test_the_worst_pod_of_the_newest_template_explains_a_workload():
    def made(template, at, *arguments, **options):
        metadata = {"labels": {"pod-template-hash": template}, "creationTimestamp": at}
        return pod(*arguments, metadata=metadata, **options)

    old, ready = made("a", "1", "Running", EXITED), made("b", "2", "Running", status=READY)
    stuck, starting = made("b", "3", status=UNSCHEDULED), made("b", "4")
    assert reasons.worst_pod(iter([old, ready, stuck, starting])) is stuck
    assert reasons.worst_pod([old, ready]) is old
    assert reasons.worst_pod([ready]) is None


ONE_OF_THREE = {"spec.replicas": 3, "status.readyReplicas": 3, "status.updatedReplicas": 1}


@pytest.mark.parametrize(
    ("kind", "fields", "lacks"),
    [
        ("StatefulSet", ONE_OF_THREE, "1 of 3 pods updated"),
        ("StatefulSet", ONE_OF_THREE | {"spec.updateStrategy.rollingUpdate.partition": 2}, None),
        ("StatefulSet", ONE_OF_THREE | {"spec.updateStrategy.type": "OnDelete"}, None),
        ("DaemonSet", {"status.desiredNumberScheduled": 9, "status.numberReady": 7}, "7 of 9 pods ready"),
        ("DaemonSet", {"status.desiredNumberScheduled": 0, "status.numberReady": 0}, None),
        ("Job", {"status.failed": 2}, "it has not finished"),
        ("Job", {"status.conditions": [{"type": "Complete", "status": "True"}]}, None),
        ("PersistentVolumeClaim", {"status.phase": "Pending"}, "it has no volume yet"),
        ("Service", {"spec.type": "LoadBalancer"}, "its load balancer has no address yet"),
        ("Service", {"spec.type": "ClusterIP"}, None),
    ],
)
def test_what_an_object_lacks(kind, fields, lacks):
    assert reasons.unfinished(kind, trees.nest(fields)) == lacks


def test_a_stateful_set_reports_a_refused_pod_only_in_an_event():
    refused = events(("Warning", "FailedCreate", "exceeded quota: gpus"))
    assert str(reasons.of_object("StatefulSet", pod(), "0 of 1 pods ready", refused)) == (
        "Waiting (no pods) for StatefulSet n/p: its pods cannot be created: exceeded quota: gpus."
    )


def test_a_workloads_selector_as_text():
    expressions = [
        {"key": "b", "operator": "In", "values": ["1", "2"]},
        {"key": "c", "operator": "NotIn", "values": ["3"]},
        {"key": "d", "operator": "Exists"},
        {"key": "e", "operator": "DoesNotExist"},
    ]
    selector = {"matchLabels": {"a": "x"}, "matchExpressions": expressions}
    assert _awaited._selector(selector) == "a=x,b in (1,2),c notin (3),d,!e"


def test_a_line_comes_when_the_cause_changes_and_otherwise_once_a_minute():
    looks = [
        (1, "pulling", "a", False),
        (5, "pulling", "a", True),
        (6, "crashing", "once", False),
        (10, "crashing", "once", True),
        (15, "pulling", "a", False),
        (20, "crashing", "twice", False),
        (70, "crashing", "twice", True),
        (900, "crashing", "twice", False),
    ]
    pace = _pacing.Pace(iter([0, *(look[0] for look in looks)]).__next__)
    assert [(at, cause, text, pace.admits(cause, text)) for at, cause, text, _ in looks] == looks
