"""What a run meets over an hour: tokens that expire, throttling, errors and restarts."""

import base64
import concurrent.futures
import json
import os
import pty
import subprocess
import sys
import time

import pytest

from gpu_platform.cluster import _contexts, _credentials, _sessions, client, kinds
from gpu_platform.problems import errors
from gpuctl.sandbox import certificates
from tests.support import api_servers, sites

BUSY = (429, {"Retry-After": "0"}, {})


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(_sessions._Retry, "sleep", lambda *_: None)


@pytest.fixture
def connect(server, tmp_path):
    def connect(user=None):
        file = api_servers.kubeconfig(tmp_path / "config", {"server": server.url}, user or {"token": "marker"})
        return client.Client(client.Access("test", str(file)))

    return connect


def tokens(server):
    return [login.removeprefix("Bearer ") for _, _, login in server.requests]


def expiring(seconds):
    return f"status['expirationTimestamp'] = time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(time.time() + {seconds}))"


def test_a_plugin_runs_once_for_all_clients_and_threads_even_near_its_expiry(connect, server, tmp_path):
    clients = [connect(api_servers.plugin(tmp_path, expiring(120))) for _ in range(2)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda cluster: cluster.call("GET", "/"), clients * 2))
    assert tokens(server) == ["plugin-marker-1"] * 4


def test_a_plugin_runs_again_at_its_expiry_and_after_a_401(connect, server, tmp_path):
    cluster = connect(api_servers.plugin(tmp_path, expiring("(600 if count > 1 else -1)")))
    cluster.call("GET", "/")
    server.revoked = {"plugin-marker-2"}
    cluster.call("POST", "/", {})
    assert tokens(server) == ["plugin-marker-1", "plugin-marker-2", "plugin-marker-3"]


def test_a_failed_plugin_is_heard_and_named_and_nothing_is_sent(connect, server, tmp_path, capfd):
    cluster = connect(api_servers.plugin(tmp_path, "sys.exit('Your SSO session has expired')"))
    with pytest.raises(errors.ClusterError, match=r"its plugin \S+ exited with status 1"):
        cluster.call("GET", "/")
    assert ("Your SSO session has expired" in capfd.readouterr().err, server.requests) == (True, [])


def test_a_plugin_has_a_time_limit_and_a_missing_one_gives_its_hint(connect, tmp_path, monkeypatch):
    monkeypatch.setattr(_credentials, "PLUGIN_SECONDS", 0.2)
    with pytest.raises(errors.ClusterError, match=r"did not finish in 0\.2 seconds"):
        connect(api_servers.plugin(tmp_path, "time.sleep(30)")).call("GET", "/")
    with pytest.raises(errors.ClusterError, match="did not start: No such file or directory. Install it"):  # noqa: RUF043
        connect(api_servers.plugin(tmp_path, command="no-such-plugin", installHint="Install it.")).call("GET", "/")


def test_a_plugin_asks_on_the_terminal_while_our_output_is_piped(connect, server, tmp_path):
    asks = "assert asked['spec']['interactive']; print('Code?', file=sys.stderr); status['token'] = input()"
    access = connect(api_servers.plugin(tmp_path, asks, interactiveMode="Always")).access
    code = f"from gpu_platform.cluster.client import *; Client(Access('test', {access.path!r})).call('GET', '/')"
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"123456\n")
    done = subprocess.run([sys.executable, "-c", code], stdin=terminal, capture_output=True, cwd=sites.CHECKOUT, timeout=60)  # fmt: skip
    os.close(keyboard), os.close(terminal)
    assert (done.stderr, tokens(server)) == (b"Code?\n", ["123456"])


def test_a_token_file_is_read_again_after_a_minute_and_after_a_401(connect, server, tmp_path, monkeypatch):
    (file := tmp_path / "token").write_text("one\n")
    cluster = connect({"tokenFile": "token"})
    cluster.call("GET", "/")
    file.write_text("two\n")
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 61)
    cluster.call("GET", "/")
    file.write_text("three\n")
    server.revoked = {"two"}
    cluster.call("GET", "/")
    assert tokens(server) == ["one", "two", "two", "three"]


def test_a_new_login_in_the_kubeconfig_is_taken_up_and_a_new_server_is_not(connect, server, tmp_path):
    cluster, server.revoked = connect({"token": "old"}), {"old"}
    api_servers.kubeconfig(tmp_path / "config", {"server": f"{server.url}/other"}, {"token": "for-another"})
    with pytest.raises(errors.ClusterError, match="Log in again for the context 'test'"):
        cluster.call("GET", "/")
    connect({"token": "new"})
    cluster.call("GET", "/")
    assert tokens(server) == ["old", "old", "old", "new"]


def test_a_legacy_oidc_login_is_renewed_and_stored(connect, server, tmp_path):
    def expiring_at(when):
        return "e30." + base64.urlsafe_b64encode(json.dumps({"exp": when}).encode()).decode().rstrip("=") + ".x"

    new = {"access_token": "a", "token_type": "Bearer", "id_token": expiring_at(2**32), "refresh_token": "second"}
    config = {"client-id": "c", "client-secret": "s", "id-token": expiring_at(1), "refresh-token": "first"}
    # The official client makes these calls with Python's own checks, which want key identifiers from 3.13 on.
    (folder := tmp_path / "issuer").mkdir()
    certificates.write(folder)
    with api_servers.running(folder) as issuer:
        issuer.pages = {"/.well-known/openid-configuration": {"token_endpoint": f"{issuer.url}/token"}, "/token": new}
        config |= {"idp-issuer-url": issuer.url, "idp-certificate-authority": str(folder / "ca.crt")}
        connect({"auth-provider": {"name": "oidc", "config": config}}).call("GET", "/")
    assert (tokens(server)[-1], "refresh-token: second" in (tmp_path / "config").read_text()) == (new["id_token"], True)


@pytest.mark.parametrize(
    ("method", "path", "script", "requests", "status"),
    [
        ("POST", "/", [BUSY] * 10, 11, None),
        ("PATCH", "/", [429, (500, {"Retry-After": "0"}, {})], 3, None),
        ("GET", "/", [500, 502, 503, 504, BUSY], 6, None),
        ("GET", "/", [BUSY] * 12, 11, 429),
        # It may have been carried out.
        ("POST", "/", [500], 1, 500),
        ("POST", "/pods/a/eviction", [BUSY], 1, 429),
        ("GET", "/", [403], 1, 403),
    ],
)
def test_a_request_is_sent_again_when_that_is_safe(connect, server, method, path, script, requests, status):
    server.script, outcome = list(script), None
    try:
        connect().call(method, path)
    except errors.ClusterError as error:
        outcome = error.status
    assert (len(server.requests), outcome) == (requests, status)


def test_a_list_whose_pages_expire_is_finished_with_no_object_twice(connect, server):
    def page(names, rest=""):
        return 200, {}, {"items": [{"metadata": {"name": name}} for name in names], "metadata": {"continue": rest}}

    server.script = [page("ab", "next"), 410, page("abcd")]
    assert [item["metadata"]["name"] for item in connect().items(kinds.NODE, labelSelector="a=b")] == list("abcd")
    assert server.requests[-1][1] == "/api/v1/nodes?labelSelector=a%3Db"


def test_a_wait_survives_throttling_errors_an_expired_token_and_a_restart(tmp_path):
    with api_servers.running(tmp_path) as first:
        file = api_servers.kubeconfig(tmp_path / "config", {"server": first.url}, api_servers.plugin(tmp_path))
        cluster = client.Client(client.Access("test", str(file)))
        cluster.call("GET", "/")

    def look():
        looks.append(1)
        if len(looks) < 2:
            return cluster.call("GET", "/")
        with api_servers.running(tmp_path, first.server_port) as second:
            # As it starts, an API server knows no role yet.
            second.script = {2: [403], 3: [BUSY] * 11, 4: [500] * 11, 5: [401, 401]}.get(len(looks), [])
            second.revoked = {"plugin-marker-1", "plugin-marker-2"}
            return cluster.call("GET", "/")

    looks = []
    assert "plugin-marker-3" in json.dumps(client.wait(look, seconds=30, failure=lambda: "no answer"))
    assert len(looks) == 6


def test_a_wait_ends_on_a_refusal_that_is_there_from_the_start_or_stays(connect, server, monkeypatch):
    cluster = connect()
    monkeypatch.setattr(client, "_REFUSAL_SECONDS", 0.1)
    for script in ([403], [(200, {}, {}), *[403] * 50], [(200, {}, {}), 422]):
        server.script = script
        with pytest.raises(errors.ClusterError, match="scripted"):
            client.wait(lambda: cluster.call("GET", "/"), seconds=30, failure=lambda: "no answer")


@pytest.mark.parametrize(
    ("server_url", "no_proxy", "is_proxied"),
    [
        ("https://api.example.com", "example.com", False),
        ("https://api.example.com", "*.example.com", False),
        ("https://api.example.com", "ample.com,fd00::/8", True),
        ("https://10.1.2.3:6443", "10.0.0.0/8", False),
        ("https://[fd00::1]:6443", "fd00::/8", False),
        ("https://localhost:6443", "", False),
    ],
)
def test_no_proxy_takes_names_and_ranges(server_url, no_proxy, is_proxied):
    context = _contexts.Context("test", "", {"server": server_url}, {})
    proxy = _sessions.proxy_for(context, {"HTTPS_PROXY": "proxy:3128", "no_proxy": no_proxy})
    assert proxy == ("http://proxy:3128" if is_proxied else None)
