"""Runs a vendor's program in a network of its own, which has only a loopback interface.

The program sees the API server, and a NIM on port 8000 of every address. Whatever else it binds or dials stays inside.
`unshare` makes the namespaces, and then runs this module in the sandbox's folder.
"""

import contextlib
import fcntl
import http.server
import json
import pathlib
import select
import socket
import struct
import subprocess
import sys
import threading

# A socket's path leads out of the network, as no address does.
API_SOCKET = "api.sock"
API_PORT, METRICS_PORT, _NIM_PORT = 6443, 8080, 8000
Address = str | tuple[str, int]


def metrics_socket(name: str) -> str:
    return f"{name}.sock"


def relay(source: Address, target: Address) -> None:
    """Pass on each connection, in the background."""
    if isinstance(source, str):
        pathlib.Path(source).unlink(missing_ok=True)
    listener = socket.create_server(source, family=_family(source))

    def accept() -> None:
        while True:
            threading.Thread(target=_splice, args=(listener.accept()[0], target), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def _family(address: Address) -> socket.AddressFamily:
    return socket.AF_UNIX if isinstance(address, str) else socket.AF_INET


def _splice(near: socket.socket, target: Address) -> None:
    with near, socket.socket(_family(target)) as far, contextlib.suppress(OSError):
        far.connect(target)
        while True:
            for ready in select.select([near, far], [], [])[0]:
                if not (data := ready.recv(2**16)):
                    return
                (far if ready is near else near).sendall(data)


class _Nim(http.server.BaseHTTPRequestHandler):
    """The NIM Operator calls a service ready only once it has listed its models."""

    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"object": "list", "data": [{"id": "simulated", "object": "model"}]}).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def _raise_loopback() -> None:
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sH22x", b"lo", up))


def main(name: str, root: str, *command: str) -> int:
    _raise_loopback()
    relay(("127.0.0.1", API_PORT), API_SOCKET)
    relay(metrics_socket(name), ("127.0.0.1", METRICS_PORT))
    # Cluster IPs are loopback addresses too.
    threading.Thread(target=http.server.HTTPServer(("", _NIM_PORT), _Nim).serve_forever, daemon=True).start()
    return subprocess.call(["unshare", f"--root={root}", "--", *command])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
