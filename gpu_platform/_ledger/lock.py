"""One run at a time writes for a stack. Pulumi's own lock is in its backend, and a second backend never sees it."""

import contextlib
import datetime
import os
import socket
import threading
import time
from collections.abc import Iterator

import psutil

from ..cluster import client
from ..data import trees
from ..problems import errors, findings
from . import storage

LEASE = client.Kind("coordination.k8s.io/v1", "leases")
_RENEW_SECONDS, _LASTS_SECONDS = 2, 15
# Beyond this, no difference between two machines' clocks explains a lease's age.
_LONG_AGO = datetime.timedelta(minutes=5)


def require_free(cluster: client.Client, stack: str) -> None:
    """Raise RefusedError if a run holds the lock. It only reads."""
    if lease := cluster.get(LEASE, storage.name(stack), storage.NAMESPACE):
        _require_abandoned(cluster, stack, lease)


@contextlib.contextmanager
def held(cluster: client.Client, stack: str) -> Iterator[datetime.datetime]:
    """Hold the lock, and yield the API server's time. A run that is killed leaves a lease which nobody renews."""
    name = storage.name(stack)
    if left := cluster.get(LEASE, name, storage.NAMESPACE):
        _require_abandoned(cluster, stack, left)
        _delete(cluster, left)
    spec = {"holderIdentity": _holder(), "leaseDurationSeconds": _LASTS_SECONDS, "renewTime": _now()}
    try:
        lease = cluster.call("POST", LEASE.path(storage.NAMESPACE), {"metadata": {"name": name}, "spec": spec})
    except errors.ClusterError as error:
        if error.status == 409:
            raise busy(f"another run of {stack} has just begun") from None
        raise
    ended = threading.Event()

    def renew() -> None:
        # With the UID, it never renews the lease of a run that took over.
        own = {"uid": lease["metadata"]["uid"]}
        while not ended.wait(_RENEW_SECONDS):
            with contextlib.suppress(errors.ClusterError):
                cluster.patch(LEASE, lease, {"metadata": own, "spec": {"renewTime": _now()}})

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield datetime.datetime.fromisoformat(lease["metadata"]["creationTimestamp"])
    finally:
        ended.set()
        # If the cluster is out of reach, the lease runs out by itself.
        with contextlib.suppress(errors.ClusterError):
            _delete(cluster, lease)


def busy(found: str) -> errors.RefusedError:
    finding = findings.Finding(
        id="concurrent-update",
        key="cluster",
        found=found,
        next_step="Wait until that run has ended, then run this again. A stack takes one run at a time.",
    )
    return errors.RefusedError([finding])


def _require_abandoned(cluster: client.Client, stack: str, lease: trees.Tree) -> None:
    holder, renewed = trees.get(lease, "spec.holderIdentity", ""), trees.get(lease, "spec.renewTime")
    pid, _, host = holder.partition("@")
    if host == socket.gethostname() and pid.isdigit() and not _runs(int(pid)):
        return
    if not renewed or datetime.datetime.now(datetime.UTC) - datetime.datetime.fromisoformat(renewed) > _LONG_AGO:
        return
    # Clocks differ, so it is watched and not dated.
    deadline = time.monotonic() + _LASTS_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.25)
        if not (latest := cluster.get(LEASE, lease["metadata"]["name"], storage.NAMESPACE)):
            return
        if latest["spec"] != lease["spec"]:
            raise busy(f"process {pid} on {host} is at work on {stack}")


def _runs(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def _delete(cluster: client.Client, lease: trees.Tree) -> None:
    metadata = lease["metadata"]
    try:
        cluster.delete(LEASE, metadata["name"], storage.NAMESPACE, preconditions={"uid": metadata["uid"]})
    except errors.ClusterError as error:
        # Another run has it by now.
        if error.status != 409:
            raise


def _holder() -> str:
    return f"{os.getpid()}@{socket.gethostname()}"


def _now() -> str:
    return f"{datetime.datetime.now(datetime.UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
