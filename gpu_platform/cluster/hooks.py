"""Helm hooks that failed or never ran."""

from collections.abc import Collection, Iterator

from .. import errors, trees
from . import client, conditions, helm_records, kinds, logs


def install_only(record: helm_records.Record) -> list[trees.Tree]:
    """Hooks that an upgrade, which is what follows a failed install, would never run."""
    return [
        hook
        for hook in record.hooks
        if any(
            f"{when}-install" in hook["events"] and f"{when}-upgrade" not in hook["events"] for when in ("pre", "post")
        )
    ]


def skipped(cluster: client.Client, history: helm_records.History) -> dict[str, bool]:
    """The install-only hooks that have yet to succeed, and whether each is still running.

    A Job goes on after Helm has given up or been killed, so the live one has the last word.
    """
    record, found = history.latest, {}
    for hook in install_only(record) if not history.deployed and record.revision == 1 else ():
        phase = trees.get(hook, "last_run.phase")
        # With no phase, Helm never reached it, and a Job of that name is an older one.
        started = hook["kind"] == "Job" and phase and phase != "Succeeded"
        job = cluster.get(kinds.JOB, hook["name"], record.namespace) if started else None
        if phase != "Succeeded" and not conditions.holds(job, "Complete"):
            found[f"{hook['kind']} {hook['name']}"] = bool(job) and not conditions.holds(job, "Failed")
    return found


def failed_jobs(cluster: client.Client, namespace: str, names: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each of these Jobs that failed, with the end of its last pod's log, which the caller must scrub."""
    for job in cluster.items(kinds.JOB, namespace) if names else ():
        name = job["metadata"]["name"]
        if name in names and trees.get(job, "status.failed") and not trees.get(job, "status.succeeded"):
            pods = cluster.items(kinds.POD, namespace, labelSelector=f"job-name={name}")
            last = max(pods, key=lambda pod: pod["metadata"]["creationTimestamp"], default=None)
            try:
                yield name, logs.tail(cluster, last, 20) if last else "(its pods are gone)"
            except errors.ClusterError as error:
                yield name, f"(its log cannot be read: {error})"
