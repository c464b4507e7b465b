"""A loopback server that tells each caller who it is, with the certificates of an older EKS or GKE cluster."""

import contextlib
import datetime
import http.server
import ipaddress
import json
import ssl
import sys

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support import servers

NAME = "cluster.invalid"
# Every credential in these tests has this in it.
MARKER = "marker"


def write_certificates(folder):
    """ca, server, client and stranger, each as .crt and .key. None has a key identifier."""
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("ca", "server", "client", "stranger")}
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    addresses = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName(NAME)]
    for name, key in keys.items():
        issuer = "stranger" if name == "stranger" else "ca"
        names = [x509.Name.from_rfc4514_string(f"CN={each}") for each in (issuer, name)]
        draft = x509.CertificateBuilder(*names, key.public_key(), x509.random_serial_number(), now - day, now + day)
        extension = x509.BasicConstraints(True, None) if name == issuer else x509.SubjectAlternativeName(addresses)
        signed = draft.add_extension(extension, critical=name == issuer).sign(keys[issuer], hashes.SHA256())
        pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        (folder / f"{name}.crt").write_bytes(signed.public_bytes(pem))
        (folder / f"{name}.key").write_bytes(key.private_bytes(pem, form, serialization.NoEncryption()))


class ApiServer(http.server.ThreadingHTTPServer):
    def __init__(self, folder, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.crt")
        tls.load_cert_chain(folder / "server.crt", folder / "server.key")
        tls.verify_mode, tls.verify_flags = ssl.CERT_OPTIONAL, ssl.VERIFY_DEFAULT
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"https://127.0.0.1:{self.server_port}"
        # Answers to give first, one a request: a status, or (status, headers, body).
        self.script = []
        self.pages = {}
        self.revoked = set()
        # As (method, path, Authorization).
        self.requests = []

    def handle_error(self, *arguments):
        """A client that does not trust us hangs up."""


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        login = self.headers.get("Authorization", "")
        self.server.requests.append((self.command, self.path, login))
        if self.server.script:
            step = self.server.script.pop(0)
            self._answer(*(step if isinstance(step, tuple) else (step, {}, {"message": f"scripted {step}"})))
        elif login.removeprefix("Bearer ") in self.server.revoked:
            self._answer(401, {}, {"kind": "Status", "apiVersion": "v1", "message": "Unauthorized", "code": 401})
        else:
            self._answer(200, {}, self.server.pages.get(self.path.partition("?")[0]) or self._caller())

    do_POST = do_PATCH = do_GET  # noqa: N815

    def _caller(self):
        names = ("authorization", "impersonate-")
        headers = sorted(
            [name.lower(), value] for name, value in self.headers.items() if name.lower().startswith(names)
        )
        certificate = self.connection.getpeercert()
        return {"path": self.path, "headers": headers, "certificate": certificate and certificate["subject"][0][0][1]}

    def _answer(self, status, headers, body):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def running(folder, port=0):
    if not (folder / "ca.crt").exists():
        write_certificates(folder)
    with servers.running(ApiServer(folder, port)) as server:
        yield server


_PLUGIN = """
import json, os, pathlib, sys, time
here = pathlib.Path(__file__).parent
asked = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
with (here / "runs").open("a") as runs:
    print(json.dumps(asked), file=runs)
count = len((here / "runs").read_text().splitlines())
status = {"token": f"{os.environ.get('PREFIX', 'plugin')}-marker-{count}"}
%s
print(json.dumps({"apiVersion": asked["apiVersion"], "kind": "ExecCredential", "status": status}))
"""


def plugin(folder, lines="", **settings):
    """A user whose credential plugin runs these lines before it prints `status`. It notes each run in `runs`."""
    (folder / "plugin").write_text(f"#!{sys.executable} -IS" + _PLUGIN % lines)
    (folder / "plugin").chmod(0o700)
    usual = {"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin", "interactiveMode": "IfAvailable"}
    return {"exec": usual | settings}


def kubeconfig(file, cluster, user):
    """With the context `test`."""
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "c", "cluster": {"certificate-authority": "ca.crt"} | cluster}],
        "users": [{"name": "u", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "c", "user": "u"}}],
    }
    file.write_text(json.dumps(document))
    return file
