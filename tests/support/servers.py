"""A loopback server that is a Helm repository and an OCI registry at once. Helm itself fills both."""

import base64
import concurrent.futures
import contextlib
import hashlib
import http.server
import json
import pathlib
import re
import shutil
import ssl
import tempfile
import threading
import urllib.parse

from gpu_platform.charts import content
from gpu_platform.files import archives, cache
from gpu_platform.tools import programs
from gpuctl.sandbox import certificates
from gpuctl.sandbox.standins import charts

_TOKEN = "a-short-lived-token"
_TAGS_PER_PAGE = 2


def chart_archive(name, version):
    """A stand-in, in any version."""
    with cache.scratch() as scratch:
        archives.write(charts.files(name, version, charts.described()[name]), scratch / name)
        programs.run("helm", ["package", scratch / name, "--destination", scratch])
        return (scratch / f"{name}-{version}.tgz").read_bytes()


def unpacked(archive, parent):
    """The chart as a new folder under `parent`, to edit or to give to kubectl."""
    folder = parent / archive.stem
    archives.write(content.read(archive).files, folder)
    return folder


class ChartServer(http.server.ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.files = {}
        self.headers = {}
        # As USER:PASSWORD. With `tokens`, the registry trades it for a bearer token, as the public ones do.
        self.login = None
        self.tokens = False
        self.down = False
        # Statuses to answer with, one a request, before it answers properly.
        self.busy = []
        self.requests = []
        self.ca = None
        self._folder = tempfile.TemporaryDirectory()

    def server_close(self):
        super().server_close()
        self._folder.cleanup()

    def hold(self, *images):
        for image in images:
            path, _, tag = image.partition("/")[2].rpartition(":")
            self.files[f"/v2/{path}/manifests/{tag}"] = b"{}"

    def publish(self, name, version, archive=None):
        path = pathlib.Path(self._folder.name, f"{name}-{version}.tgz")
        path.write_bytes(archive or chart_archive(name, version))
        self._publish([path])

    def publish_folder(self, folder):
        self._publish([pathlib.Path(shutil.copy(path, self._folder.name)) for path in folder.glob("*.tgz")])

    def _publish(self, paths):
        programs.run("helm", ["repo", "index", self._folder.name])
        for path in [*paths, pathlib.Path(self._folder.name, "index.yaml")]:
            self.files[f"/charts/{path.name}"] = path.read_bytes()
        options = [f"--ca-file={self.ca}" if self.ca else "--plain-http"]
        if self.login:
            user, _, password = self.login.partition(":")
            options += [f"--username={user}", f"--password={password}"]

        def push(path):
            programs.run("helm", ["push", path, f"oci://{self.host}/charts", *options])

        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(push, paths))


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.server.down:
            return
        self.server.requests.append(self.path)
        address = urllib.parse.urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(urllib.parse.parse_qsl(address.query))
        if self.server.busy:
            self._answer(self.server.busy.pop(0))
        elif address.path == "/token":
            self._give_token(dict(urllib.parse.parse_qsl(body.decode())))
        elif challenge := self._challenge(address.path):
            self._answer(401, headers={"WWW-Authenticate": challenge})
        elif self.command == "POST":
            self._answer(202, headers={"Location": address.path})
        elif self.command == "PUT":
            self._store(address.path, body)
        elif address.path.endswith("/tags/list"):
            self._list_tags(address.path, query.get("last", ""))
        else:
            found = self.server.files.get(address.path, b"")
            self._answer(200 if found else 404, found, self.server.headers.get(address.path))

    do_HEAD = do_POST = do_PUT = do_GET  # noqa: N815

    def _challenge(self, path):
        given = self.headers["Authorization"]
        if self.server.tokens and path.startswith("/v2/"):
            challenge = f'Bearer realm="https://{self.server.host}/token",service="charts"'
            return None if given == f"Bearer {_TOKEN}" else challenge
        return None if not self.server.login or given == _basic(self.server.login) else 'Basic realm="charts"'

    def _give_token(self, form):
        login = self.server.login
        refreshed = form.get("grant_type") == "refresh_token" and login.endswith(f":{form['refresh_token']}")
        if not login or refreshed or self.headers["Authorization"] == _basic(login):
            self._answer(200, json.dumps({"access_token": _TOKEN}).encode())
        else:
            self._answer(401)

    def _store(self, path, body):
        digest = f"sha256:{_sha256(body)}"
        self.server.files[re.sub(r"(uploads/|[^/]*)$", digest, path, count=1)] = body
        if "/manifests/" in path:
            self.server.files[path] = body
        self._answer(201, headers={"Docker-Content-Digest": digest})

    def _list_tags(self, path, last):
        prefix = path.removesuffix("tags/list") + "manifests/"
        references = (name.removeprefix(prefix) for name in list(self.server.files) if name.startswith(prefix))
        tags = sorted(tag for tag in references if ":" not in tag and tag > last)
        page = tags[:_TAGS_PER_PAGE]
        more = {"Link": f'<{path}?last={page[-1]}>; rel="next"'} if page != tags else {}
        self._answer(200 if tags else 404, json.dumps({"tags": page}).encode(), more)

    def _answer(self, status, body=b"", headers=None):
        self.send_response(status)
        usual = {
            "Content-Type": "application/vnd.oci.image.manifest.v1+json",
            "Docker-Content-Digest": f"sha256:{_sha256(body)}",
            "Content-Length": str(len(body)),
        }
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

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
        server.ca = tls_folder / "ca.crt"
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tls_folder / "server.crt", tls_folder / "server.key")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
