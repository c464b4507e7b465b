import base64
import json
import os

import httpx
import pytest

from gpu_platform.files import _http
from gpu_platform.images import registry
from tests.support import servers

PRESENT, MISSING = ("present", ""), ("missing", "")


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(_http, "RETRY", _http.RETRY.copy_with(backoff_factor=0))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.crt"))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / "config.json").write_text("{}")
    with servers.running(servers.ChartServer(), tmp_path) as running:
        running.hold(f"{running.host}/team/app:1")
        running.login = "me:pa:ss"
        yield running


def ask(server, logins=None):
    return list(registry.ask([f"{server.host}/team/app:{tag}" for tag in (1, 2)], logins or {}).values())


@pytest.mark.parametrize("tokens", [False, True])
def test_each_image_gets_an_answer(server, tokens):
    server.tokens, server.busy = tokens, [429, 503]
    assert ask(server, {server.host: ("me", "pa:ss")}) == [PRESENT, MISSING]
    refused = ("unchecked", f"{server.host} answered 401; check its entry in `logins`")
    assert ask(server, {server.host: ("me", "wrong")}) == [refused, refused]


def test_what_cannot_be_learnt_is_never_missing(server, tmp_path):
    server.down = True
    assert {state for state, _ in ask(server)} == {"unchecked"}
    (tmp_path / "ca.crt").unlink()
    assert all(state == "unchecked" and "SSL_CERT_FILE" in reason for state, reason in ask(server))


def test_dockers_saved_login_is_used(server, tmp_path):
    auth = base64.b64encode(server.login.encode()).decode()
    (tmp_path / "config.json").write_text(json.dumps({"auths": {server.host: {"auth": auth}}}))
    assert ask(server) == [PRESENT, MISSING]


@pytest.mark.parametrize("user", ["me", "<token>"])
def test_dockers_credential_helper_is_used(server, tmp_path, user):
    server.tokens = True
    helper = tmp_path / "docker-credential-cloud"
    answer = json.dumps({"Username": user, "Secret": "pa:ss"})
    helper.write_text(f"#!/bin/sh\ntest \"$1 $(cat)\" = 'get {server.host}' && echo '{answer}'\n")
    helper.chmod(0o755)
    (tmp_path / "config.json").write_text(json.dumps({"credHelpers": {server.host: "cloud"}}))
    assert ask(server) == [PRESENT, MISSING]


@pytest.mark.parametrize("config", [{"credsStore": "not-installed"}, {"auths": {"a": {"auth": "?"}}}, ["a"]])
def test_a_broken_config_or_helper_matters_only_where_a_login_is_needed(server, tmp_path, config):
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert all(state == "unchecked" and "credential helper" in reason for state, reason in ask(server))
    server.login = None
    assert ask(server) == [PRESENT, MISSING]


@pytest.mark.parametrize("host", ["docker.io", "index.docker.io"])
def test_docker_hub_is_asked_at_its_registrys_host(host):
    requests = []
    mock = httpx.MockTransport(lambda request: requests.append(request) or httpx.Response(200))
    assert registry.has(httpx.Client(transport=mock), "busybox:1", {host: ("me", "key")}) == PRESENT
    assert str(requests[0].url) == "https://registry-1.docker.io/v2/library/busybox/manifests/1"
    assert "Authorization" in requests[0].headers
