"""A loopback server that is a Helm repository and an OCI registry at once."""

import base64
import contextlib
import hashlib
import http.server
import json
import ssl
import threading

from gpu_platform import archives
from gpu_platform.charts import folders
from gpuctl.sandbox import certificates
from gpuctl.sandbox.standins import charts


def chart_archive(name, version):
    return archives.pack(charts.files(name, version, charts.described()[name]), name)


class ChartServer(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.files = {}
        self.login = None
        self.down = False
        self.requests = []
        self._index = {}

    def hold(self, *images):
        for image in images:
            path, _, tag = image.partition("/")[2].rpartition(":")
            self.files[f"/v2/{path}/manifests/{tag}"] = b"{}"

    def publish_folder(self, folder):
        for _, chart in folders.charts_in(folder):
            self.publish(chart.name, chart.version, archives.pack(chart.files, chart.name))

    def publish(self, name, version, archive=None):
        archive = archive or chart_archive(name, version)
        self.files[f"/charts/{name}-{version}.tgz"] = archive
        entry = {"version": version, "urls": [f"{name}-{version}.tgz"], "digest": _sha256(archive)}
        self._index.setdefault(name, []).append(entry)
        self.files["/charts/index.yaml"] = json.dumps({"entries": self._index}).encode()

        def blob(kind, data):
            self.files[f"/v2/charts/{name}/blobs/sha256:{_sha256(data)}"] = data
            return {
                "mediaType": f"application/vnd.cncf.helm.{kind}",
                "digest": f"sha256:{_sha256(data)}",
                "size": len(data),
            }

        config = blob("config.v1+json", json.dumps({"name": name, "version": version}).encode())
        layers = [blob("chart.content.v1.tar+gzip", archive)]
        manifest = json.dumps({"schemaVersion": 2, "config": config, "layers": layers}).encode()
        for reference in (version, f"sha256:{_sha256(manifest)}"):
            self.files[f"/v2/charts/{name}/manifests/{reference}"] = manifest


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.server.down:
            return
        self.server.requests.append(self.path)
        body = self.server.files.get(self.path, b"")
        status = 200 if body else 404
        if (login := self.server.login) and self.headers["Authorization"] != _basic(login):
            status, body = 401, b""
        self.send_response(status)
        self.send_header("WWW-Authenticate", 'Basic realm="charts"')
        self.send_header("Content-Type", "application/vnd.oci.image.manifest.v1+json")
        self.send_header("Docker-Content-Digest", f"sha256:{_sha256(body)}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *arguments):
        pass


def _sha256(data):
    return hashlib.sha256(data).hexdigest()


def _basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


@contextlib.contextmanager
def running(server, tls_folder=None):
    """With a folder, it serves TLS and leaves its ca.crt there."""
    if tls_folder:
        certificates.write(tls_folder)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tls_folder / "server.crt", tls_folder / "server.key")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
