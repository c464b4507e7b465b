"""Reading what a release or a workload is waiting for. It writes nothing, and asks about one pod of a workload."""

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator

from ..data import documents, trees
from ..problems import errors
from . import _wait_reasons as reasons
from . import client, helm_records, kinds, logs

_EVENT = client.Kind("v1", "events")
# The kinds that Helm waits for.
_KINDS = kinds.WORKLOADS | {
    "Job": kinds.JOB,
    "Pod": kinds.POD,
    "PersistentVolumeClaim": kinds.VOLUME_CLAIM,
    "Service": kinds.SERVICE,
}
_IS_AWAITED = re.compile(rf"""\bkind["']?\s*:\s*["']?({"|".join(_KINDS)})\b""")
_AT_WORK = "status in (pending-install,pending-upgrade,pending-rollback,uninstalling)"
_UNDOING = {"pending-rollback": "Helm is rolling back", "uninstalling": "Helm is undoing the install"}
# A small page keeps memory low where a DaemonSet has a thousand pods.
_PODS_A_PAGE = "100"
_MOST_WORKLOADS = 5
_LOG_LINES = 5


def of_release(cluster: client.Client, namespace: str, name: str) -> reasons.Reason | None:
    """What Helm is waiting for, or None if it is not at work on this release."""
    secrets = cluster.items(kinds.SECRET, namespace, labelSelector=f"owner=helm,name={name},{_AT_WORK}")
    record = max(map(helm_records.decode, secrets), key=lambda record: record.revision, default=None)
    if not record:
        return None
    reason = _of_hooks(cluster, record) or of_objects(cluster, _live(cluster, record.manifest, namespace))
    if reason and record.status in _UNDOING:
        return dataclasses.replace(reason, subject=f"{reason.subject} ({_UNDOING[record.status]})")
    return reason


def _of_hooks(cluster: client.Client, record: helm_records.Record) -> reasons.Reason | None:
    # Helm records that a hook has begun, but not that it has ended. So the live object decides.
    begun = [hook for hook in record.hooks if trees.get(hook, "last_run.phase") == "Running"]
    for hook in begun:
        if reason := of_objects(cluster, _live(cluster, hook["manifest"], record.namespace)):
            return dataclasses.replace(reason, subject=f"hook {reason.subject}")
    return None


def _live(cluster: client.Client, manifest: str, namespace: str) -> Iterator[tuple[str, trees.Tree]]:
    """The objects of a manifest that Helm waits for, each with its kind."""
    for text in re.split(r"(?m)^---\s*$", manifest):
        # A CRD can take a second to parse.
        if not _IS_AWAITED.search(text) or re.search(r"(?m)^kind: CustomResourceDefinition", text):
            continue
        for item in documents.load_manifests(text):
            kind, name = _KINDS.get(item.get("kind", "")), trees.get(item, "metadata.name")
            if kind and name and kind.api_version == item.get("apiVersion") and reasons.replaces_its_pods(item):
                live = cluster.get(kind, name, trees.get(item, "metadata.namespace") or namespace)
                if live:
                    yield item["kind"], live


def of_gateway(cluster: client.Client, name: str, namespace: str) -> reasons.Reason:
    subject, detail = f"Gateway {namespace}/{name}", "it has no address yet"
    for entry in trees.get(cluster.get(kinds.GATEWAY, name, namespace), "status.conditions", []):
        if entry["type"] == "Programmed" and entry["status"] != "True":
            detail = f"it is not programmed: {entry.get('message') or entry.get('reason')}"
    return reasons.Reason("not ready", subject, detail)


def of_objects(cluster: client.Client, objects: Iterable[tuple[str, trees.Tree]]) -> reasons.Reason | None:
    """The worst reason among these objects, each given with its kind. None if all are ready."""

    def found() -> Iterator[reasons.Reason]:
        for kind, item in objects:
            if lacks := reasons.unfinished(kind, item):
                yield _of_object(cluster, kind, item, lacks)

    return min(itertools.islice(found(), _MOST_WORKLOADS), key=lambda reason: reason.rank, default=None)


def _of_object(cluster: client.Client, kind: str, item: trees.Tree, lacks: str) -> reasons.Reason:
    if kind == "Pod":
        reason = _of_pod(cluster, item)
    elif kind == "Job" or (kind in kinds.WORKLOADS and not reasons.creation_failure(item)):
        own = pods(cluster, item["metadata"]["namespace"], _selector(item["spec"]["selector"]))
        reason = of_pods(cluster, reasons.label(kind, item), own)
    else:
        reason = None
    return reason or _by_its_events(cluster, kind, item, lacks)


def pods(cluster: client.Client, namespace: str | None, selector: str) -> Iterator[trees.Tree]:
    return cluster.items(kinds.POD, namespace, labelSelector=selector, limit=_PODS_A_PAGE)


def of_pods(cluster: client.Client, subject: str, candidates: Iterable[trees.Tree]) -> reasons.Reason | None:
    """Why the worst of these pods holds `subject` up, if one does."""
    pod = reasons.worst_pod(candidates)
    if not pod or not (reason := _of_pod(cluster, pod)):
        return None
    return dataclasses.replace(reason, subject=subject, pod=pod["metadata"]["name"])


def _of_pod(cluster: client.Client, pod: trees.Tree) -> reasons.Reason | None:
    reason = reasons.of_pod(pod, _events(cluster, pod))
    if reason and reason.container:
        return dataclasses.replace(reason, evidence=_last_log_line(cluster, pod, reason))
    if reason and reason.cause == "unschedulable" and "PersistentVolumeClaim" in reason.detail:
        return _of_claims(cluster, pod) or reason
    return reason


def _of_claims(cluster: client.Client, pod: trees.Tree) -> reasons.Reason | None:
    """The scheduler says that a claim is unbound, and the claim's events say why."""
    for volume in trees.get(pod, "spec.volumes", []):
        name = trees.get(volume, "persistentVolumeClaim.claimName")
        claim = name and cluster.get(kinds.VOLUME_CLAIM, name, pod["metadata"]["namespace"])
        if claim and reasons.unfinished("PersistentVolumeClaim", claim):
            reason = _by_its_events(cluster, "PersistentVolumeClaim", claim, f"its claim {name} has no volume yet")
            return dataclasses.replace(reason, subject=reasons.label("Pod", pod))
    return None


def _by_its_events(cluster: client.Client, kind: str, item: trees.Tree, lacks: str) -> reasons.Reason:
    return reasons.of_object(kind, item, lacks, _events(cluster, item))


def _events(cluster: client.Client, item: trees.Tree) -> list[trees.Tree]:
    """A login that may not read events still gets the rest of the reason."""
    metadata = item["metadata"]
    with contextlib.suppress(errors.ClusterError):
        return list(cluster.items(_EVENT, metadata["namespace"], fieldSelector=f"involvedObject.uid={metadata['uid']}"))
    return []


def _last_log_line(cluster: client.Client, pod: trees.Tree, reason: reasons.Reason) -> str:
    """Only the log of a container that has failed is read, since a healthy Job may print keys that nothing marks."""
    try:
        text = logs.tail(cluster, pod, _LOG_LINES, reason.container, previous=int(reason.has_restarted))
    except errors.ClusterError:
        return ""
    lines = [line for line in text.split("\n") if line.strip()]
    return f"Last log line: {lines[-1]}" if lines else ""


def _selector(selector: trees.Tree) -> str:
    terms = [f"{key}={value}" for key, value in trees.get(selector, "matchLabels", {}).items()]
    for each in trees.get(selector, "matchExpressions", []):
        key, values = each["key"], ",".join(each.get("values") or ())
        forms = {"In": f"{key} in ({values})", "NotIn": f"{key} notin ({values})", "DoesNotExist": f"!{key}"}
        terms.append(forms.get(each["operator"], key))
    return ",".join(terms)
