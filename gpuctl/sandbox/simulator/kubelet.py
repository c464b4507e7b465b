"""The server behind the egress socket. It answers as every node's kubelet, and never dials anything."""

import http.client
import http.server
import io
import json
import socket
import socketserver
import ssl
import urllib.parse

import wsproto
from wsproto import events

from gpu_platform.cluster import kinds
from gpu_platform.data import trees

from .. import control_plane, faults, layout
from ..standins import registrar
from . import nodes, services


class Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, sandbox: layout.Sandbox) -> None:
        (sandbox.folder / control_plane.EGRESS_SOCKET).unlink(missing_ok=True)
        # Relative, since a socket's path may have only about 100 characters.
        super().__init__(control_plane.EGRESS_SOCKET, _Connect)
        self.cluster = sandbox.connect()
        self.services = services.Services(sandbox)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(sandbox.folder / "server.crt", sandbox.folder / "server.key")


class _Handler(http.server.BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    timeout = 60

    def log_message(self, format: str, *args: object) -> None:
        pass


class _Connect(_Handler):
    def do_CONNECT(self) -> None:
        self.close_connection = True
        if not self.path.endswith(f":{nodes.KUBELET_PORT}"):
            self.send_error(403, "the sandbox dials nothing")
            return
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with self.server.tls.wrap_socket(self.connection.dup(), server_side=True) as secured:
            _Kubelet(secured, self.client_address, self.server)


class _Kubelet(_Handler):
    def do_GET(self) -> None:
        self.close_connection = True
        url = urllib.parse.urlsplit(self.path)
        _, action, namespace, name, *_ = [*url.path.split("/"), "", "", ""]
        pod = self.server.cluster.get(kinds.POD, name, namespace) if name else None
        if pod and action == "containerLogs":
            self.wfile.write(_response((200, self._log(pod))))
        elif pod and action == "portForward" and self.headers.get("Upgrade", "").lower() == "websocket":
            self._forward(pod, int(urllib.parse.parse_qs(url.query)["port"][0]))
        elif pod and action == "exec" and self.headers.get("Upgrade", "").lower() == "websocket":
            self._execute(pod, urllib.parse.parse_qs(url.query)["command"])
        else:
            self.send_error(404)

    def _log(self, pod: trees.Tree) -> str:
        name = "{namespace}/{name}".format(**pod["metadata"])
        rules = faults.get(self.server.cluster).log_lines
        endings = [f"{line}\n" for prefix, line in rules.items() if name.startswith(prefix)]
        return self.server.services.log(pod) + "".join(endings)

    def _accept(self) -> wsproto.WSConnection:
        link = wsproto.WSConnection(wsproto.ConnectionType.SERVER)
        link.initiate_upgrade_connection([(k.encode(), v.encode()) for k, v in self.headers.items()], self.path)
        self.wfile.write(link.send(events.AcceptConnection(subprotocol="v4.channel.k8s.io")))
        return link

    def _execute(self, pod: trees.Tree, command: list[str]) -> None:
        """Channel 1 is the command's output, and 3 its outcome."""
        link, printed = self._accept(), self.server.services.execute(pod, command)
        failure = {"status": "Failure", "details": {"causes": [{"reason": "ExitCode", "message": "1"}]}}
        outcome = json.dumps(failure if printed is None else {"status": "Success"})
        for message in (f"\1{printed or ''}\n", f"\3{outcome}"):
            self.wfile.write(link.send(events.BytesMessage(message.encode())))
        self.wfile.write(link.send(events.CloseConnection(1000)))

    def _forward(self, pod: trees.Tree, port: int) -> None:
        """Serve one request to a pod's port. A message's first byte is its channel: 0 for data, 1 for errors."""
        link = self._accept()
        for channel in (b"\0", b"\1"):
            self.wfile.write(link.send(events.BytesMessage(channel + port.to_bytes(2, "little"))))
        if request := _receive(link, self.connection):
            self.wfile.write(
                link.send(events.BytesMessage(b"\0" + _response(self.server.services.answer(pod, request))))
            )
            self.wfile.write(link.send(events.CloseConnection(1000)))


def _receive(link: wsproto.WSConnection, connection: socket.socket) -> registrar.Request | None:
    received = message = b""
    while data := connection.recv(2**16):
        link.receive_data(data)
        for event in link.events():
            if isinstance(event, events.BytesMessage):
                message += event.data
                if event.message_finished:
                    received, message = received + message[1:], b""
        head, complete, body = received.partition(b"\r\n\r\n")
        if complete:
            line, _, rest = head.partition(b"\r\n")
            headers = dict(http.client.parse_headers(io.BytesIO(rest + complete)))
            if len(body) >= int(headers.get("Content-Length", 0)):
                method, path, _ = line.decode().split()
                return registrar.Request(method, path, headers, body)
    return None


def _response(reply: registrar.Reply) -> bytes:
    status, content = reply
    body = (content if isinstance(content, str) else json.dumps(content)).encode()
    return f"HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
