"""Who ran each update. Pulumi's history names only the author of the commit.

The log is a ConfigMap beside the ledger. An output or a resource would make every update a change.
"""

import datetime
import getpass
import os
import socket

from ..cluster import client, kinds
from ..data import trees
from . import storage

_MOST_ENTRIES = 1000
_TIME = "%Y%m%dT%H%M%SZ"
# The variable in which each CI system names the person who started the job.
_CI_USERS = {
    "GITHUB_TRIGGERING_ACTOR": "GitHub Actions",
    "GITHUB_ACTOR": "GitHub Actions",
    "GITLAB_USER_LOGIN": "GitLab CI",
}


def current_user() -> str:
    """The person behind this process, by its environment's own account."""
    if named := os.environ.get("GPU_PLATFORM_USER", "").strip():
        return printable(named)
    for variable, system in _CI_USERS.items():
        if person := os.environ.get(variable):
            return printable(f"{person} ({system})")
    try:
        login = getpass.getuser()
    except (KeyError, OSError):
        login = f"uid {os.getuid()}"  # a container's user may have no name
    return printable(f"{login}@{socket.gethostname()}")


def printable(name: str) -> str:
    """A name that fits one cell of a table."""
    return "".join(filter(str.isprintable, name))[:100]


def append(cluster: client.Client, stack: str) -> None:
    """Note that the current user is updating the stack. The caller holds the lock, and has written the ledger."""
    # Pulumi dates an update by this machine's clock too.
    entry = {f"{datetime.datetime.now(datetime.UTC):{_TIME}}": current_user()}
    target = {"metadata": {"name": _name(stack), "namespace": storage.NAMESPACE}}
    if not (stored := cluster.patch(kinds.CONFIG_MAP, target, {"data": entry})):
        _create(cluster, stack, entry)
    elif oldest := sorted(stored["data"])[:-_MOST_ENTRIES]:
        cluster.patch(kinds.CONFIG_MAP, target, {"data": dict.fromkeys(oldest)})


def read(cluster: client.Client, stack: str) -> dict[datetime.datetime, str]:
    """By the time at which each update passed its guards."""
    stored = cluster.get(kinds.CONFIG_MAP, _name(stack), storage.NAMESPACE)
    found = {}
    for key, user in trees.get(stored, "data", {}).items():
        try:
            found[datetime.datetime.strptime(key, _TIME).replace(tzinfo=datetime.UTC)] = printable(user)
        except ValueError:
            continue
    return found


def _name(stack: str) -> str:
    return f"{storage.name(stack)}-runs"


def _create(cluster: client.Client, stack: str, entries: dict[str, str]) -> None:
    """The ledger owns the log, so that Kubernetes deletes the two together."""
    if not (ledger := cluster.get(kinds.CONFIG_MAP, storage.name(stack), storage.NAMESPACE)):
        return
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": storage.name(stack), "uid": ledger["metadata"]["uid"]}
    body = {"metadata": {"name": _name(stack), "ownerReferences": [owner]}, "data": entries}
    cluster.call("POST", kinds.CONFIG_MAP.path(storage.NAMESPACE), body)
