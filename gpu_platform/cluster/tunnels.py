"""Reaching into a pod: a command, or HTTP.

Unlike the API server's service proxy, a port-forward keeps the Authorization and Host headers.
"""

import collections
import contextlib
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..data import trees
from ..problems import errors
from . import client, conditions, kinds

if TYPE_CHECKING:
    from . import _sessions

MAX_BYTES = 16 * 2**20
_SECONDS = 30
# The channels of an exec.
_STDOUT, _STATUS = 1, 3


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
    import http.client

    from kubernetes.stream import ws_client

    socket = _websocket(cluster, f"port-forward to {namespace}/{name}", namespace, name, "portforward", ports=pod_port)
    forward = ws_client.PortForward(socket, [pod_port])
    connection = http.client.HTTPConnection("pod", pod_port)
    try:
        connection.sock = forward.socket(pod_port)
        connection.sock.settimeout(_SECONDS)
        connection.request(method, path, body, {**headers, "Connection": "close"})
        response = connection.getresponse()
        return response.status, response.read(MAX_BYTES)
    except (OSError, http.client.HTTPException) as error:
        raise errors.ClusterError(f"{namespace}/{name} did not answer: {forward.error(pod_port) or error}") from None
    finally:
        connection.close()
        forward.close()


def execute(cluster: client.Client, namespace: str, name: str, command: Sequence[str]) -> str:
    """Return what a command prints in a pod's first container, or an empty string if the command fails."""
    import websocket

    action = f"exec in {namespace}/{name}"
    socket = _websocket(cluster, action, namespace, name, "exec", stdout="true", stderr="true", command=list(command))
    channels: dict[int, bytes] = collections.defaultdict(bytes)
    try:
        with contextlib.closing(socket), contextlib.suppress(websocket.WebSocketConnectionClosedException):
            while frame := socket.recv():
                channels[frame[0]] += frame[1:]
        has_succeeded = json.loads(channels[_STATUS])["status"] == "Success"
    except (OSError, ValueError, websocket.WebSocketException) as error:
        raise errors.ClusterError(f"Cannot {action}: it ended with no status ({error})") from None
    return channels[_STDOUT].decode(errors="replace") if has_succeeded else ""


def _websocket(
    cluster: client.Client, action: str, namespace: str, pod: str, subresource: str, **query: str | int | list[str]
) -> Any:
    """Open a WebSocket over a connection from the client's own pool, so that it uses the same TLS and proxy."""
    import urllib3
    import websocket

    url = cluster._url(f"{kinds.POD.path(namespace, pod)}/{subresource}", query)

    def attempt(session: "_sessions.Session") -> Any:
        pool = session.pools.connection_from_url(url)
        connection: Any = pool._new_conn()
        connection.timeout = _SECONDS
        try:
            if pool.proxy and url.startswith("https://"):
                pool._prepare_proxy(connection)
            else:
                connection.connect()
            headers = [f"{name}: {value.encode('latin-1').decode()}" for name, value in session.headers.items()]
            return websocket.create_connection(
                url.replace("http", "ws", 1),
                _SECONDS,
                socket=connection.sock,
                header=headers,
                subprotocols=["v4.channel.k8s.io"],
                redirect_limit=0,
            )
        except (OSError, ValueError, urllib3.exceptions.HTTPError, websocket.WebSocketException) as error:
            connection.close()
            # Of a failed handshake, only the first part: it has the status and no header.
            reason = str(error).partition(" -+-+- ")[0]
            status = getattr(error, "status_code", None)
            raise errors.ClusterError(f"Cannot {action}: {reason}", status if status in (401, 403) else None) from None

    return cluster._logged_in(attempt)


def _backend(cluster: client.Client, release: str, port: int) -> tuple[trees.Tree, int]:
    namespace, name = release.split("/")
    for service in cluster.items(kinds.SERVICE, namespace, labelSelector=f"app.kubernetes.io/instance={name}"):
        targets = [entry["targetPort"] for entry in service["spec"].get("ports", []) if entry["port"] == port]
        selector = ",".join(f"{key}={value}" for key, value in service["spec"].get("selector", {}).items())
        if targets and selector:
            for pod in cluster.items(kinds.POD, namespace, labelSelector=selector):
                if conditions.holds(pod, "Ready") and not pod["metadata"].get("deletionTimestamp"):
                    named = {}
                    for container in pod["spec"]["containers"]:
                        for entry in container.get("ports", []):
                            named[entry.get("name")] = entry["containerPort"]
                    return pod, int(named.get(targets[0], targets[0]))
    raise errors.ClusterError(f"The release {release} has no ready pod behind a Service on port {port}.")
