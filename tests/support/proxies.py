"""A loopback proxy that speaks HTTP CONNECT and SOCKS5. Whatever host it is asked for, it dials 127.0.0.1."""

import base64
import contextlib
import selectors
import socket
import socketserver
import urllib.parse

# It has each character that means something in an address.
PASSWORD = "p@ss:w/rd-marker"


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.needs_login = True
        # As `protocol host`.
        self.tunnels = []

    def url(self, scheme, password=PASSWORD):
        login = f"me:{urllib.parse.quote(password, safe='')}@" if password else ""
        return f"{scheme}://{login}127.0.0.1:{self.server_address[1]}"


class _Handler(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        with contextlib.suppress(OSError):
            protocol, greet = ("socks", self._socks) if self.rfile.read(1) == b"\5" else ("http", self._connect)
            if target := greet():
                self.server.tunnels.append(f"{protocol} {target[0]}")
                with socket.create_connection(("127.0.0.1", target[1]), timeout=10) as far:
                    self._relay(far)

    def _connect(self):
        request, *headers = [line.decode().strip() for line in iter(self.rfile.readline, b"\r\n")]
        login = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
        if self.server.needs_login and not any(header.endswith(login) for header in headers):
            self.wfile.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            return None
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        host, _, port = request.split()[1].rpartition(":")
        return host, int(port)

    def _socks(self):
        self._counted()
        self.wfile.write(b"\5\2" if self.server.needs_login else b"\5\0")
        if self.server.needs_login:
            is_right = self.rfile.read(1) and (self._counted(), self._counted()) == (b"me", PASSWORD.encode())
            self.wfile.write(b"\1\0" if is_right else b"\1\1")
            if not is_right:
                return None
        is_name = self.rfile.read(4)[3] == 3
        host = self._counted().decode() if is_name else socket.inet_ntoa(self.rfile.read(4))
        port = int.from_bytes(self.rfile.read(2))
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        return host, port

    def _counted(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def _relay(self, far):
        with selectors.DefaultSelector() as sides:
            sides.register(self.connection, selectors.EVENT_READ, far)
            sides.register(far, selectors.EVENT_READ, self.connection)
            while (ready := sides.select(30)) and (data := ready[0][0].fileobj.recv(2**16)):
                ready[0][0].data.sendall(data)
