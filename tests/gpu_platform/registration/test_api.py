"""The client, over real HTTP, against the stand-in service behind a mock Gateway."""

import http.server
import json

import pytest

from gpu_platform.problems import errors
from gpu_platform.registration import api, identity, routes
from gpuctl.sandbox.standins import registrar
from tests.support import servers


def who(key):
    return identity.Identity("https://issuer.example", json.dumps({"keys": [{"kid": key}]}))


class Gateway(http.server.BaseHTTPRequestHandler):
    """Routes by Host. `server.script` has replies that replace the next ones for a method and service."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        service, _, domain = self.headers["Host"].partition(".")
        script = self.server.script.get(f"{self.command} {service}")
        reply = script.pop(0) if script else None
        if reply in (None, "lost"):
            request = registrar.Request(self.command, self.path, dict(self.headers), body)
            real = self.server.service.answer(service, request) if domain == "nvcf.example" else (404, "")
            reply = (504, "") if reply else real
        self.send_response(reply[0])
        self.end_headers()
        self.wfile.write((reply[1] if isinstance(reply[1], str) else json.dumps(reply[1])).encode())

    do_POST = do_PUT = do_DELETE = do_GET  # noqa: N815

    def log_message(self, *arguments):
        pass


@pytest.fixture
def gateway(tmp_path):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Gateway)
    server.service, server.script = registrar.Registrar(tmp_path / "state.json"), {}
    with servers.running(server):
        yield server


def client(gateway, domain="nvcf.example", account="nvcf-default", token=None):
    return api.Registrar(
        routes.through_gateway(f"http://127.0.0.1:{gateway.server_port}"), domain, account, token, pauses=(0, 0)
    )


def register(gateway, name="east", key="a", region="us-east-1", adopt=False, **options):
    return client(gateway, **options).register(name, region, who(key), adopt=adopt)["clusterId"]


def test_a_records_whole_life_on_one_token(gateway):
    calls = client(gateway)
    cluster_id = calls.register("east", "us-east-1", who("a"), adopt=False)["clusterId"]
    assert calls.read(cluster_id)["clusterName"] == "east"
    calls.rotate_keys(cluster_id, who("b"))
    assert gateway.service.state()["clusters"][cluster_id]["jwks"] == who("b").keys
    calls.delete(cluster_id)
    calls.delete(cluster_id)
    assert calls.read(cluster_id) is None
    assert gateway.service.state()["calls"].count("POST api-keys.nvcf.example/v1/admin/keys") == 1


def test_a_taken_name_needs_consent_and_then_keeps_its_id(gateway):
    first = register(gateway)
    with pytest.raises(errors.PlatformError, match=r"consent\.adoptRegistration east"):
        register(gateway, key="b")
    with pytest.raises(errors.PlatformError, match="is registered in us-east-1"):
        register(gateway, key="b", region="us-west-1", adopt=True)
    assert gateway.service.state()["clusters"][first]["jwks"] == who("a").keys
    assert register(gateway, key="b", adopt=True) == first
    assert gateway.service.state()["clusters"][first]["jwks"] == who("b").keys


def test_retries_outlast_a_slow_start_and_a_lost_answer(gateway):
    gateway.script = {"POST api-keys": [(503, "loading")] * 2, "POST sis": ["lost"]}
    assert [register(gateway)] == list(gateway.service.state()["clusters"])


@pytest.mark.parametrize(
    ("arguments", "script", "words"),
    [
        ({"key": "taken"}, {}, "409.*registered under another name"),
        ({"region": "mars"}, {}, "400.*nvca.region"),
        ({"name": "a.b"}, {}, "400.*nvca.clusterName"),
        ({"name": "a" * 33}, {}, "412.*Shorten"),
        ({"token": "stale"}, {}, "401.*adminToken"),
        ({"domain": "wrong.example"}, {}, "gave no admin token"),
        ({}, {"GET sis": [(403, {"error": "no"})]}, "403.*cluster-management"),
        ({}, {"POST api-keys": [(500, "")] * 3}, "failed 3 times.*OpenBao"),
        ({}, {"POST api-keys": [(405, "")]}, "status 405"),
    ],
)
def test_registering_fails_in_plain_words(gateway, arguments, script, words):
    register(gateway, "other", "taken")
    gateway.script = script
    with pytest.raises(errors.PlatformError, match=words) as failure:
        register(gateway, **arguments)
    assert registrar.TOKEN_PREFIX not in str(failure.value)


@pytest.mark.parametrize(
    ("method", "reply", "words"),
    [
        ("DELETE", (404, ""), "not the service's own answer"),
        ("DELETE", (409, {"error": "active instances: a"}), "Undeploy the functions"),
        ("DELETE", (409, {"error": "wrong account"}), "nvca.ncaId"),
        ("DELETE", (412, {"error": "first generation"}), "cannot change"),
        ("GET", (404, "<html>"), "not the service's own answer"),
        ("PUT", (404, ""), "OIDC identity is off"),
        ("PUT", (404, {"error": "unknown"}), "pulumi refresh"),
        ("PUT", (413, ""), "over 64 KiB"),
    ],
)
def test_other_calls_fail_in_plain_words(gateway, method, reply, words):
    gateway.script = {f"{method} sis": [reply]}
    calls = client(gateway)
    call = {"DELETE": calls.delete, "GET": calls.read, "PUT": lambda name: calls.rotate_keys(name, who("a"))}[method]
    with pytest.raises(errors.PlatformError, match=words):
        call("id")


@pytest.mark.parametrize("body", ["<html>", {}, []])
def test_an_answer_that_is_no_record_does_not_mean_that_it_is_gone(gateway, body):
    cluster_id = register(gateway)
    gateway.script["GET sis"] = [(200, body)]
    with pytest.raises(errors.PlatformError, match="did not describe"):
        client(gateway).read(cluster_id)
