"""Reaching into a pod: a command, or HTTP.

Unlike the API server's service proxy, a port-forward keeps the Authorization and Host headers.
"""

import contextlib
import http.client
import urllib.parse
from collections.abc import Mapping, Sequence

from ..data import trees
from ..problems import errors
from . import client, conditions, kinds

MAX_BYTES = 16 * 2**20


def request(
    cluster: client.Client,
    release: str,
    method: str,
    path: str,
    *,
    headers: Mapping[str, str],
    body: bytes | None = None,
    port: int = 8080,
) -> tuple[int, bytes]:
    """Call the Service of the release `namespace/name` on that port. Return the status and the body."""
    pod, pod_port = _backend(cluster, release, port)
    where = pod["metadata"]["namespace"], pod["metadata"]["name"]
    return to_pod(cluster, *where, pod_port, method, path, headers=headers, body=body)


def to_pod(
    cluster: client.Client,
    namespace: str,
    name: str,
    pod_port: int,
    method: str,
    path: str,
    *,
    headers: Mapping[str, str],
    body: bytes | None = None,
) -> tuple[int, bytes]:
    from kubernetes.stream import ws_client

    target = kinds.POD.path(namespace, name)
    url, login = cluster.address(f"{target}/portforward", {"ports": pod_port})
    connection = http.client.HTTPConnection("pod", pod_port)
    try:
        protocol = {"sec-websocket-protocol": ws_client.V4_CHANNEL_PROTOCOL}
        forward = ws_client.portforward_call(cluster.api.configuration, "GET", url, headers=login | protocol)
    except Exception as error:
        # The client wraps every failure in one type.
        raise _cannot(f"port-forward to {namespace}/{name}", getattr(error, "reason", error)) from None
    try:
        connection.sock = forward.socket(pod_port)
        connection.sock.settimeout(30)
        connection.request(method, path, body, {**headers, "Connection": "close"})
        response = connection.getresponse()
        return response.status, response.read(MAX_BYTES)
    except (OSError, http.client.HTTPException) as error:
        raise errors.ClusterError(f"{namespace}/{name} did not answer: {forward.error(pod_port) or error}") from None
    finally:
        connection.close()
        forward.close()


def execute(cluster: client.Client, namespace: str, name: str, command: Sequence[str]) -> str:
    """What a command prints in a pod's first container. Empty if it fails."""
    from kubernetes.stream import ws_client

    url, login = cluster.address(f"{kinds.POD.path(namespace, name)}/exec", {"stdout": "true", "stderr": "true"})
    url += "".join(f"&command={urllib.parse.quote(word, safe='')}" for word in command)
    headers = login | {"sec-websocket-protocol": ws_client.V4_CHANNEL_PROTOCOL}
    try:
        session = ws_client.WSClient(cluster.api.configuration, url.replace("http", "ws", 1), headers, False)
        with contextlib.closing(session):
            session.run_forever(timeout=30)
            return str(session.read_stdout(timeout=0)) if session.returncode == 0 else ""
    except Exception as error:
        raise _cannot(f"exec in {namespace}/{name}", error) from None


def _cannot(action: str, failure: object) -> errors.ClusterError:
    """Of a failed handshake, only the first part: it has the status and no header."""
    reason = str(failure).partition(" -+-+- ")[0]
    return errors.ClusterError(f"Cannot {action}: {reason}", 403 if "403" in reason else None)


def _backend(cluster: client.Client, release: str, port: int) -> tuple[trees.Tree, int]:
    namespace, name = release.split("/")
    for service in cluster.items(kinds.SERVICE, namespace, labelSelector=f"app.kubernetes.io/instance={name}"):
        targets = [entry["targetPort"] for entry in service["spec"].get("ports", []) if entry["port"] == port]
        selector = ",".join(f"{key}={value}" for key, value in service["spec"].get("selector", {}).items())
        for pod in cluster.items(kinds.POD, namespace, labelSelector=selector) if targets and selector else ():
            if conditions.holds(pod, "Ready") and not pod["metadata"].get("deletionTimestamp"):
                named = {
                    p.get("name"): p["containerPort"] for c in pod["spec"]["containers"] for p in c.get("ports", [])
                }
                return pod, int(named.get(targets[0], targets[0]))
    raise errors.ClusterError(f"The release {release} has no ready pod behind a Service on port {port}.")
