"""NVIDIA's own operators, as local processes. Each runs while its pod does, from the files of that pod's image."""

import logging
import os
import pathlib
import shutil
import socket
import subprocess
import sys
import time

from gpu_platform.cluster import client, kinds
from gpu_platform.data import trees
from gpu_platform.problems import errors

from .. import faults, layout, processes
from . import _enclosure

# By the name of its process, what selects an operator's pods.
_SELECTORS = {"gpu-operator": "app=gpu-operator", "nim-operator": "app.kubernetes.io/name=k8s-nim-operator"}
_ACCOUNTS = client.Kind("v1", "serviceaccounts")
_LOGIN = "var/run/secrets/kubernetes.io/serviceaccount"
# When `unshare` is killed, all that runs under it goes too.
_UNSHARE = ("unshare", "--user", "--map-root-user", "--net", "--pid", "--kill-child")


def why_unavailable() -> str | None:
    try:
        tried = subprocess.run([*_UNSHARE, "true"], capture_output=True, text=True, timeout=30, check=False)
    except FileNotFoundError:
        return "`unshare` is not installed"
    return f"`unshare` says: {tried.stderr.strip()}" if tried.returncode else None


def run(sandbox: layout.Sandbox) -> None:
    cluster, facts = sandbox.connect(), sandbox.facts()
    _enclosure.relay(_enclosure.API_SOCKET, ("127.0.0.1", facts["port"]))
    # By operator, the UID of the pod that it was last started for. One that exits stays down, so that tests notice.
    started: dict[str, str | None] = {}
    while True:
        for name in _SELECTORS:
            try:
                pod = _leader(cluster, name)
                if (uid := trees.get(pod, "metadata.uid")) != started.get(name, ""):
                    processes.stop(sandbox, name, grace=0)
                    if pod:
                        _start(sandbox, cluster, name, pod, pathlib.Path(facts["operators"]))
                    started[name] = uid
            except errors.ClusterError as error:
                logging.warning("%s", error)
        time.sleep(0.5)


def _leader(cluster: client.Client, name: str) -> trees.Tree | None:
    if f"{name}-lease" in faults.get(cluster).unhealthy:
        return None
    pods = cluster.items(kinds.POD, labelSelector=_SELECTORS[name], fieldSelector="status.phase=Running")
    living = (pod for pod in pods if not pod["metadata"].get("deletionTimestamp"))
    return min(living, key=lambda pod: pod["metadata"]["creationTimestamp"], default=None)


def _start(sandbox: layout.Sandbox, cluster: client.Client, name: str, pod: trees.Tree, images: pathlib.Path) -> None:
    container, root = pod["spec"]["containers"][0], sandbox.folder / f"{name}.root"
    files = images / container["image"].rpartition("/")[2].replace(":", "-")
    log = sandbox.folder / f"{name}.log"
    if log.exists():
        log.replace(log.with_suffix(".previous.log"))
    if not files.is_dir():
        log.write_text(f"panic: there is no folder {files} for the image {container['image']}\n")
        return
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(files, root, symlinks=True)
    _mount_login(sandbox, cluster, pod, root / _LOGIN)
    variables = {each["name"]: _value(each, pod) for each in container.get("env", [])} | {
        "PATH": f"{os.environ['PATH']}:/usr/bin",
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(_enclosure.API_PORT),
        "KUBE_FEATURE_WatchListClient": "false",  # etcd 3.4 cannot serve streaming lists
        "ENABLE_WEBHOOKS": "false",  # the sandbox's API server calls none
    }
    # A killed leader's lease would hold up its successor.
    arguments = [each for each in container.get("args", []) if not each.startswith("--leader-")]
    enclosed = [sys.executable, "-m", _enclosure.__name__, name, root.name, *container["command"], *arguments]
    processes.start(sandbox, name, [*_UNSHARE, *enclosed], variables)


def _value(variable: trees.Tree, pod: trees.Tree) -> str:
    field = trees.get(variable, "valueFrom.fieldRef.fieldPath")
    return str(trees.get(pod, field, "") if field else variable.get("value", ""))


def _mount_login(sandbox: layout.Sandbox, cluster: client.Client, pod: trees.Tree, folder: pathlib.Path) -> None:
    """Write the login of the pod's service account, so that the operator has only the rights that its chart gives."""
    # An image's /var/run may be a link to /run, which from here is the host's.
    for parent in reversed(folder.parents[: _LOGIN.count("/")]):
        if parent.is_symlink():
            parent.unlink()
    namespace = pod["metadata"]["namespace"]
    account = _ACCOUNTS.path(namespace, pod["spec"]["serviceAccountName"])
    granted = cluster.call("POST", f"{account}/token", {"spec": {"expirationSeconds": 30 * 86400}})
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "token").write_text(granted["status"]["token"])
    (folder / "namespace").write_text(namespace)
    shutil.copyfile(sandbox.folder / "ca.crt", folder / "ca.crt")


def log(sandbox: layout.Sandbox, name: str) -> str:
    file = sandbox.folder / f"{name}.log"
    return file.read_text(errors="replace") if file.exists() else ""


def metrics(name: str) -> tuple[int, str]:
    """Return what the operator answers to a request with no token."""
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(10)
        link.connect(_enclosure.metrics_socket(name))
        link.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        head, _, body = link.makefile("r").read().partition("\n\n")
    if not head:
        raise ConnectionRefusedError
    return int(head.split()[1]), body
