"""Each kubeconfig goes to the real kubectl and to us. The server must see the same caller, or both must fail."""

import base64
import json
import os
import subprocess

import pytest
from kubernetes.config import incluster_config

from gpu_platform.cluster import client, discovery
from gpu_platform.problems import errors
from gpu_platform.runs import workspace
from gpu_platform.settings import parsing
from gpu_platform.tools import programs
from tests.support import api_servers

pytestmark = pytest.mark.tools
TOKEN = {"token": "static-marker"}
CERTIFICATE = {"client-certificate": "client.crt", "client-key": "client.key"}
ISSUES_CERTIFICATE = "status = {f'client{n}Data': (here / f'client.{e}').read_text() for n, e in (('Certificate', 'crt'), ('Key', 'key'))}"
FAR = {"server": f"https://{api_servers.NAME}:PORT"}
FAILS = None


def case(name, seen, cluster=None, user=TOKEN, plugin=None, **environment):
    """`seen` is a word that the server's answer, or the proxy's list of tunnels, must hold."""
    return pytest.param(seen, cluster or {}, user, plugin, environment, id=name)


CASES = [
    case("a token", "Bearer static-marker"),
    case("a token file that ends in a newline", "Bearer file-marker", user={"tokenFile": "token"}),
    case("a token file wins over a token", "Bearer file-marker", user={"tokenFile": "token", **TOKEN}),
    case("a token serves when its file is gone", "Bearer static-marker", user={"tokenFile": "gone", **TOKEN}),
    case("a missing token file", FAILS, user={"tokenFile": "gone"}),
    case("a token with a line break", FAILS, user={"token": "two-marker\nlines"}),
    case("a revoked token", FAILS, user={"token": "revoked-marker"}),
    case("a password", "Basic ", user={"username": "me", "password": "word-marker"}),
    case("a client certificate", '"certificate": "client"', user=CERTIFICATE),
    case("a client certificate as data", '"certificate": "client"', user={"client-certificate-data": "DATA:client.crt", "client-key-data": "DATA:client.key"}),
    case("a certificate and a token", "Bearer static-marker", user=CERTIFICATE | TOKEN),
    case("a certificate with another's key", FAILS, user=CERTIFICATE | {"client-key": "stranger.key"}),
    case("empty and null fields", "Bearer static-marker", {"proxy-url": "", "certificate-authority-data": None}, TOKEN | {"tokenFile": "", "as-groups": None, "exec": None}),
    case("impersonation", '["impersonate-group", "b"]', user=TOKEN | {"as": "zoë", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"example.com/why": ["x", "y"]}}),
    case("a plugin", "Bearer plugin-marker", user={}, plugin={}),
    case("a plugin of v1beta1, as EKS writes it", "Bearer plugin-marker", user={}, plugin={"apiVersion": "client.authentication.k8s.io/v1beta1", "interactiveMode": None, "env": None, "args": None}),
    case("a plugin's variables", "Bearer own-marker", user={}, plugin={"env": [{"name": "PREFIX", "value": "own"}]}, PREFIX="outer"),
    case("a plugin's arguments and folder", "Bearer a b elsewhere", user={}, plugin={"args": ["a b"], "lines": "status['token'] = f'{sys.argv[1]} {pathlib.Path.cwd().name}'"}),
    case("a plugin that is told the cluster", "audience", {"extensions": [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]}, {}, {"provideClusterInfo": True, "lines": "status['token'] = json.dumps(asked['spec'], sort_keys=True)"}),
    case("a plugin that issues a certificate", '"certificate": "client"', user={}, plugin={"lines": ISSUES_CERTIFICATE}),
    case("a token wins over a plugin", "Bearer static-marker", plugin={"lines": "sys.exit(1)"}),
    case("a plugin that fails", FAILS, user={}, plugin={"lines": "print(status); sys.exit(1)"}),
    case("a plugin that prints a bare token", FAILS, user={}, plugin={"lines": "print(status['token']); sys.exit()"}),
    case("a plugin of another version", FAILS, user={}, plugin={"lines": "asked['apiVersion'] += 'beta1'"}),
    case("a plugin that is not installed", FAILS, user={}, plugin={"command": "no-such-plugin"}),
    case("a plugin that needs a terminal", FAILS, user={}, plugin={"interactiveMode": "Always"}),
    case("the CA as data", "Bearer", {"certificate-authority": None, "certificate-authority-data": "DATA:ca.crt"}),
    case("the server's own certificate as the CA", "Bearer", {"certificate-authority": "server.crt"}),
    case("the system's CAs", "Bearer", {"certificate-authority": None}, SSL_CERT_FILE="FILE:ca.crt"),
    case("another CA", FAILS, {"certificate-authority": "stranger.crt"}, SSL_CERT_FILE="FILE:ca.crt"),
    case("a missing CA", FAILS, {"certificate-authority": "gone.crt"}),
    case("no verification", "Bearer", {"certificate-authority": None, "insecure-skip-tls-verify": True}),
    case("a quoted false does not switch verification off", FAILS, {"certificate-authority": None, "insecure-skip-tls-verify": "false"}),
    case("a file in UTF-16, as PowerShell writes it", "Bearer wide-marker", KUBECONFIG="FILE:wide:FILE:config"),
    case("another name for TLS", "Bearer", {"tls-server-name": api_servers.NAME}),
    case("a wrong name for TLS", FAILS, {"tls-server-name": "other.invalid"}),
    case("a path prefix", "/k8s/c-1/whoami", {"server": "https://127.0.0.1:PORT/k8s/c-1"}),
    case("an HTTP proxy with a login", "http 127.0.0.1", {"proxy-url": "PROXY:http"}),
    case("a SOCKS proxy with a login", f"socks {api_servers.NAME}", FAR | {"proxy-url": "PROXY:socks5"}),
    case("a wrong login for an HTTP proxy", FAILS, {"proxy-url": "WRONG:http"}),
    case("a wrong login for a SOCKS proxy", FAILS, {"proxy-url": "WRONG:socks5"}),
    case("a proxy of an unknown kind", FAILS, {"proxy-url": "PROXY:ftp"}),
    case("proxy-url wins over NO_PROXY", f"http {api_servers.NAME}", FAR | {"proxy-url": "PROXY:http"}, NO_PROXY="*"),
    case("HTTPS_PROXY with a login", f"http {api_servers.NAME}", FAR, HTTPS_PROXY="PROXY:http"),
    case("https_proxy as SOCKS", f"socks {api_servers.NAME}", FAR, https_proxy="PROXY:socks5"),
    case("ranges in NO_PROXY", f"http {api_servers.NAME}", FAR, HTTPS_PROXY="PROXY:http", NO_PROXY="fd00::/8,10.0.0.0/8, ::1,.svc"),
    case("loopback is never proxied", "Bearer", HTTPS_PROXY="WRONG:http", ALL_PROXY="WRONG:socks5"),
    case("empty and missing files in KUBECONFIG", "Bearer", KUBECONFIG="FILE:empty::FILE:gone:FILE:config"),
    case("the first file that has a user wins", "Bearer first-marker", KUBECONFIG="FILE:first/config:FILE:config"),
]  # fmt: skip


def kubectl(*arguments):
    command = [programs.find("kubectl"), "--cache-dir=cache", *arguments]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=30)


@pytest.fixture(autouse=True)
def _surroundings(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))


@pytest.mark.parametrize(("seen", "cluster", "user", "plugin", "environment"), CASES)
def test_we_do_what_kubectl_does(seen, cluster, user, plugin, environment, server, proxy, tmp_path, monkeypatch, capfd):
    def filled(value):
        match str(value).split(":", 1):
            case "DATA", name:
                return base64.b64encode((tmp_path / name).read_bytes()).decode()
            case "PROXY", scheme:
                return proxy.url(scheme)
            case "WRONG", scheme:
                return proxy.url(scheme, "wrong-marker")
        return value.replace("FILE:", f"{tmp_path}/").replace("PORT", str(server.server_port)) if isinstance(value, str) else value  # fmt: skip

    (tmp_path / "first").mkdir()
    first = json.dumps({"users": [{"name": "u", "user": {"tokenFile": "token"}}]})
    for name, text in {"token": "file-marker\n", "empty": "", "first/config": first, "first/token": "first-marker"}.items():  # fmt: skip
        (tmp_path / name).write_text(text)
    (tmp_path / "wide").write_text("users:\n- {name: u, user: {token: wide-marker}}\n", encoding="utf-16")
    user = user | (api_servers.plugin(tmp_path, **plugin) if plugin is not None else {})
    entries = (
        {key: filled(value) for key, value in entry.items()} for entry in ({"server": server.url} | cluster, user)
    )
    api_servers.kubeconfig(tmp_path / "config", *entries)
    for name, value in environment.items():
        monkeypatch.setenv(name, filled(value))
    server.revoked = {"revoked-marker"}

    done = kubectl("--context=test", "get", "--raw", "/whoami")
    theirs = None if done.returncode else (json.loads(done.stdout), set(proxy.tunnels))
    proxy.tunnels.clear()
    (tmp_path / "runs").unlink(missing_ok=True)
    try:
        ours, said = (client.Client(client.Access("test")).call("GET", "/whoami"), set(proxy.tunnels)), ""
    except errors.PlatformError as error:
        ours, said = None, str(error)

    assert ours == theirs, said or done.stderr
    assert (ours is None) if seen is FAILS else (seen in json.dumps([ours[0], *ours[1]]))
    assert api_servers.MARKER not in said + "".join(capfd.readouterr())


def test_without_aggregated_discovery_we_find_the_kinds_that_kubectl_finds(server, tmp_path):
    def resources(version, *entries):
        listed = [{"name": name, "kind": kind, "namespaced": scoped, "singularName": "", "verbs": ["list", "delete"]} for name, kind, scoped in entries]  # fmt: skip
        return {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": version, "resources": listed}

    version = {"groupVersion": "apps/v1", "version": "v1"}
    server.pages = {
        "/api": {"kind": "APIVersions", "versions": ["v1"]},
        "/apis": {"kind": "APIGroupList", "apiVersion": "v1", "groups": [{"name": "apps", "versions": [version], "preferredVersion": version}]},
        "/api/v1": resources("v1", ("nodes", "Node", False), ("pods", "Pod", True), ("pods/eviction", "Eviction", True)),
        "/apis/apps/v1": resources("apps/v1", ("deployments", "Deployment", True)),
    }  # fmt: skip
    api_servers.kubeconfig(tmp_path / "config", {"server": server.url}, TOKEN)
    theirs = [line.split() for line in kubectl("--context=test", "api-resources", "--no-headers").stdout.splitlines()]
    cluster = client.Client(client.Access("test"))
    served = discovery.served(cluster).values()
    ours = [[each.kind.plural, each.kind.api_version, str(each.namespaced).lower(), each.name] for each in served]
    assert (len(ours), ours) == (3, theirs)

    server.script = [(200, {}, server.pages["/apis"]), 404]
    assert discovery._stale(cluster) == ["apps/v1"]


def test_a_pod_logs_in_with_its_service_account_only_when_asked_to(server, tmp_path, monkeypatch):
    (tmp_path / "token").write_text("pod-marker")
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(tmp_path / "ca.crt"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(server.server_port))
    space = workspace.Workspace(parsing.parse({"cluster": {"context": "in-cluster"}}))
    ours = space.cluster.call("GET", "/whoami")
    assert ours["headers"] == [["authorization", "Bearer pod-marker"]]
    # Helm and the provider are given this.
    assert api_servers.MARKER not in space.access.kubeconfig
    (tmp_path / "given").write_text(space.access.kubeconfig)
    given = kubectl(f"--kubeconfig={tmp_path / 'given'}", "--context=in-cluster", "get", "--raw", "/whoami")
    assert json.loads(given.stdout) == ours

    with pytest.raises(errors.RefusedError, match="or in-cluster for this pod's own login"):
        client.Client(workspace.Workspace(parsing.parse({"cluster": {"context": "prod"}})).access)
