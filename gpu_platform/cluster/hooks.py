"""Helm hooks that failed or never ran."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from ..data import trees
from ..problems import errors
from . import client, conditions, discovery, helm_records, kinds, logs

_HOLD_DATA = ("PersistentVolumeClaim", "Namespace", "CustomResourceDefinition")


def install_only(record: helm_records.Record) -> list[trees.Tree]:
    """Return the hooks that only an install runs. The upgrade that follows a failed install would skip them."""
    return [
        hook
        for hook in record.hooks
        if any(
            f"{when}-install" in hook["events"] and f"{when}-upgrade" not in hook["events"] for when in ("pre", "post")
        )
    ]


def skipped(cluster: client.Client, history: helm_records.History) -> list[str]:
    """Return the install-only hooks that have not succeeded yet."""
    record = history.latest
    if history.deployed or record.revision > 1:
        return []
    return [
        f"{hook['kind']} {hook['name']}"
        for hook in install_only(record)
        if trees.get(hook, "last_run.phase") != "Succeeded"
        and not conditions.holds(_live_job(cluster, record, hook), "Complete")
    ]


def running(cluster: client.Client, record: helm_records.Record) -> list[str]:
    """Return the names of the release's hook Jobs that are still running."""
    jobs = filter(None, (_live_job(cluster, record, hook) for hook in record.hooks))
    return [
        job["metadata"]["name"] for job in jobs if not any(conditions.holds(job, end) for end in ("Complete", "Failed"))
    ]


def _live_job(cluster: client.Client, record: helm_records.Record, hook: trees.Tree) -> Any:
    """Return the hook's Job if Helm started it and did not see it succeed. A Job outlives the Helm that started it."""
    unfinished = hook["kind"] == "Job" and trees.get(hook, "last_run.phase", "") not in ("", "Succeeded")
    return cluster.get(kinds.JOB, hook["name"], record.namespace) if unfinished else None


def leftovers(
    cluster: client.Client, served: Mapping[str, discovery.Served], namespace: str, manifests: Iterable[trees.Tree]
) -> dict[str, str]:
    """Return the API path, by name, of each hook object that Helm deletes only after success and would fail on."""
    found = {}
    for item in manifests:
        policy = trees.get(item, ["metadata", "annotations", "helm.sh/hook-delete-policy"], "")
        kind = served.get(f"{item['apiVersion']}/{item['kind']}")
        disposable = "hook-succeeded" in policy and item["kind"] not in _HOLD_DATA
        if kind and disposable and "before-hook-creation" not in policy and (name := item["metadata"].get("name")):
            place = (item["metadata"].get("namespace") or namespace) if kind.namespaced else None
            if cluster.get(kind.kind, name, place):
                found[f"{item['kind']} {name}"] = kind.kind.path(place, name)
    return found


def failed_jobs(cluster: client.Client, namespace: str, names: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield each of these Jobs that failed, with the end of its last pod's log. The caller must scrub the log."""
    if names:
        for job in cluster.items(kinds.JOB, namespace):
            name = job["metadata"]["name"]
            if name in names and trees.get(job, "status.failed") and not trees.get(job, "status.succeeded"):
                pods = cluster.items(kinds.POD, namespace, labelSelector=f"job-name={name}")
                last = max(pods, key=lambda pod: pod["metadata"]["creationTimestamp"], default=None)
                try:
                    yield name, logs.tail(cluster, last, 20) if last else "(its pods are gone)"
                except errors.ClusterError as error:
                    yield name, f"(its log cannot be read: {error})"
