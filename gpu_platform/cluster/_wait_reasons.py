"""Why an object is still awaited, judged from its status and its events. Nothing here reads the cluster."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from ..data import trees
from . import _pods, conditions

# Worst first. A problem may need someone to act, and progress only needs time.
Problem = Literal["crashing", "failed", "pull failed", "cannot start", "no pods", "volume pending", "unschedulable"]
Progress = Literal["pulling", "starting", "not ready", "running", "terminating", "in progress"]
_RANKS = {cause: rank for rank, cause in enumerate((*get_args(Problem), *get_args(Progress)))}
# These events only repeat what the pod's status says.
_ECHOES = ("Back-off ", "Error: ErrImagePull", "Error: ImagePullBackOff", "Successfully assigned ")


@dataclasses.dataclass(frozen=True)
class Reason:
    """Why one thing is awaited. `detail` and `evidence` quote the cluster, so they must be scrubbed."""

    cause: Problem | Progress
    # What is awaited, as `Kind namespace/name`.
    subject: str
    detail: str
    # The name of the subject's pod that holds it up.
    pod: str = ""
    # The last event or log line, with its label.
    evidence: str = ""
    # The container whose log tells more, and whether that is the log of its previous run.
    container: str = ""
    has_restarted: bool = False

    @property
    def is_problem(self) -> bool:
        return self.cause in get_args(Problem)

    @property
    def rank(self) -> int:
        return _RANKS[self.cause]

    def __str__(self) -> str:
        # The cause and the pod come first, because a terminal cuts the line at its right edge.
        awaited = f"pod {self.pod} of {self.subject}" if self.pod else self.subject
        return f"Waiting ({self.cause}) for {awaited}: {self.detail.rstrip('.')}. {self.evidence}".rstrip()


def label(kind: str, item: trees.Tree) -> str:
    namespace, name = item["metadata"].get("namespace"), item["metadata"]["name"]
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"


def unfinished(kind: str, item: trees.Tree) -> str | None:
    """What an object of a kind that Helm waits for still lacks, or None if it is ready."""
    match kind:
        case "Deployment":
            return conditions.rolling(item)
        case "StatefulSet" | "DaemonSet":
            return conditions.unready(item) or _outdated(item)
        case "Job":
            has_ended = conditions.holds(item, "Complete") or conditions.holds(item, "Failed")
            return None if has_ended else "it has not finished"
        case "Pod":
            is_ready = conditions.holds(item, "Ready") or trees.get(item, "status.phase") == "Succeeded"
            return None if is_ready else "it is not ready"
        case "PersistentVolumeClaim":
            return None if trees.get(item, "status.phase") == "Bound" else "it has no volume yet"
        case "Service" if trees.get(item, "spec.type") == "LoadBalancer":
            has_address = trees.get(item, "status.loadBalancer.ingress") or trees.get(item, "spec.externalIPs")
            return None if has_address else "its load balancer has no address yet"
    return None


def replaces_its_pods(workload: trees.Tree) -> bool:
    """With `OnDelete` someone else replaces them, and Helm does not wait."""
    return bool(trees.get(workload, "spec.updateStrategy.type") != "OnDelete")


def _outdated(workload: trees.Tree) -> str | None:
    status = workload.get("status") or {}
    wanted = status.get("desiredNumberScheduled", trees.get(workload, "spec.replicas", 0))
    wanted -= trees.get(workload, "spec.updateStrategy.rollingUpdate.partition", 0)
    updated = status.get("updatedNumberScheduled", status.get("updatedReplicas", 0))
    return f"{updated} of {wanted} pods updated" if updated < wanted and replaces_its_pods(workload) else None


def of_object(kind: str, item: trees.Tree, lacks: str, events: Sequence[trees.Tree] = ()) -> Reason:
    """The reason for an object that no pod of its own explains. `lacks` is from `unfinished`."""
    subject, event = label(kind, item), _last(events)
    if refusal := creation_failure(item):
        return Reason("no pods", subject, f"its pods cannot be created: {refusal}")
    if event and event.get("reason") == "FailedCreate":
        return Reason("no pods", subject, f"its pods cannot be created: {event.get('message', '')}")
    if kind == "PersistentVolumeClaim":
        return Reason("volume pending", subject, lacks, evidence=_quoted(event))
    return Reason("in progress", subject, lacks, evidence=_quoted(event))


def creation_failure(deployment: trees.Tree) -> str | None:
    """Why the API server refuses a Deployment's pods. Other workloads report that in an event."""
    for entry in trees.get(deployment, "status.conditions", []):
        if entry["type"] == "ReplicaFailure" and entry["status"] == "True":
            return str(entry.get("message") or entry.get("reason"))
    return None


def worst_pod(pods: Iterable[trees.Tree]) -> trees.Tree | None:
    """The pod that best explains its workload's wait. It keeps one pod for each template, however many there are.

    Pods of the newest template come first, because an older one may be failing and be the reason for the update.
    """
    newest: dict[str, str] = {}
    worst: dict[str, tuple[tuple[int, str], trees.Tree]] = {}
    for pod in pods:
        labels, created = trees.get(pod, "metadata.labels", {}), pod["metadata"].get("creationTimestamp", "")
        template = labels.get("pod-template-hash") or labels.get("controller-revision-hash", "")
        newest[template] = max(newest.get(template, ""), created)
        if reason := of_pod(pod):
            order = -reason.rank, created
            if template not in worst or order > worst[template][0]:
                worst[template] = order, pod
    return worst[max(worst, key=newest.__getitem__)][1] if worst else None


def of_pod(pod: trees.Tree, events: Sequence[trees.Tree] = ()) -> Reason | None:
    """Why a pod is awaited, or None if it is not. Only its events tell a pull from the rest of a start."""
    subject, phase, event = label("Pod", pod), trees.get(pod, "status.phase"), _last(events)
    if phase == "Succeeded":
        return None
    if pod["metadata"].get("deletionTimestamp"):
        return Reason("terminating", subject, "it is being deleted", evidence=_quoted(event))
    if conditions.holds(pod, "Ready"):
        is_service = trees.get(pod, "spec.restartPolicy", "Always") == "Always"
        return None if is_service else Reason("running", subject, "it has not finished")
    if why := _pods.unscheduled(pod):
        # The scheduler's own event says the same, but an autoscaler's says whether a node is coming.
        others = [each for each in events if each.get("reason") != "FailedScheduling"]
        return Reason("unschedulable", subject, why, evidence=_quoted(_last(others)))
    if crash := _crash(subject, pod):
        return crash
    if phase == "Failed":
        # An evicted pod stays until it is collected, and its controller has made another.
        is_replaced = trees.get(pod, "spec.restartPolicy", "Always") == "Always"
        return None if is_replaced else Reason("failed", subject, trees.get(pod, "status.message", "it has failed"))
    if setback := _pods.setback(pod):
        warning = _last([each for each in events if each.get("type") == "Warning"])
        is_news = warning and warning.get("message", "").rpartition(": ")[2] not in setback.message
        evidence = _quoted(warning) if is_news else ""
        return Reason("pull failed" if setback.is_pull else "cannot start", subject, str(setback), evidence=evidence)
    return _on_its_way(subject, pod, event)


def _on_its_way(subject: str, pod: trees.Tree, event: trees.Tree | None) -> Reason:
    evidence = _quoted(event)
    if event and event.get("reason") == "Pulling":
        return Reason("pulling", subject, "its image is being pulled", evidence=evidence)
    for status in _pods._statuses(pod):
        if trees.get(status, "state.running") is not None and not status.get("ready"):
            detail = f"its container {status['name']} is running and is not ready yet"
            return Reason("not ready", subject, detail, evidence=evidence)
    if trees.get(pod, "status.phase") == "Running":
        return Reason("not ready", subject, "it is running and is not ready yet", evidence=evidence)
    is_blocked = event and event.get("type") == "Warning"
    return Reason("cannot start" if is_blocked else "starting", subject, "it has not started yet", evidence=evidence)


def _crash(subject: str, pod: trees.Tree) -> Reason | None:
    """A crashing container goes round three states: running, terminated and waiting. All give the same cause."""
    has_failed = trees.get(pod, "status.phase") == "Failed"
    if has_failed and trees.get(pod, "spec.restartPolicy", "Always") == "Always":
        return None
    for status in _pods._statuses(pod):
        name, state = status["name"], status.get("state") or {}
        waits_for = trees.get(state, "waiting.reason")
        if status.get("ready") or waits_for not in (None, "CrashLoopBackOff"):
            continue
        ended = state.get("terminated") or trees.get(status, "lastState.terminated", {})
        if not waits_for and not ended.get("exitCode"):
            continue
        how = _exit(ended)
        if has_failed:
            return Reason("failed", subject, f"its container {name} has failed{how}", container=name)
        has_restarted = "running" in state
        crashes = status.get("restartCount", 0) + (0 if has_restarted else 1)
        detail = f"its container {name} has crashed {'once' if crashes == 1 else f'{crashes} times'}{how}"
        return Reason("crashing", subject, detail, container=name, has_restarted=has_restarted)
    return None


def _exit(ended: trees.Tree) -> str:
    if "exitCode" not in ended:
        return ""
    name = "" if ended.get("reason") in (None, "Error", "Completed") else f"{ended['reason']}, "
    return f" ({name}exit code {ended['exitCode']})"


def _last(events: Iterable[trees.Tree]) -> trees.Tree | None:
    def when(event: trees.Tree) -> tuple[str, str]:
        moment = trees.get(event, "series.lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime")
        # Most times are in whole seconds. An event's name ends in the nanosecond at which it first happened.
        return (moment or "")[:19], trees.get(event, "metadata.name", "")

    return max((each for each in events if not each.get("message", "").startswith(_ECHOES)), key=when, default=None)


def _quoted(event: trees.Tree | None) -> str:
    return f"Last event: {event.get('message') or event.get('reason')}" if event else ""
