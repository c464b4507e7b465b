import json
import types

import pytest

from gpu_platform.problems import errors
from gpu_platform.registration import identity
from tests.support import servers

OWN, PUBLISHED = {"keys": [{"kid": "own"}]}, {"keys": [{"kid": "published"}]}


def cluster(issuer, keys=OWN):
    answers = {"/.well-known/openid-configuration": {"issuer": issuer}, "/openid/v1/jwks": keys}
    return types.SimpleNamespace(call=lambda _, path, **__: answers[path], access=types.SimpleNamespace(context="c"))


@pytest.mark.parametrize(("suffix", "keys"), [("", PUBLISHED), ("/another", OWN)])
def test_a_public_issuer_is_believed_only_if_it_gives_the_same_name(suffix, keys):
    with servers.running(servers.ChartServer()) as server:
        issuer = f"http://{server.host}/id"
        document = {"issuer": issuer + suffix, "jwks_uri": "keys"}
        server.files["/id/.well-known/openid-configuration"] = json.dumps(document).encode()
        server.files["/id/keys"] = json.dumps(PUBLISHED).encode()
        assert json.loads(identity.discover(cluster(issuer)).keys) == keys


def test_no_keys_is_an_error():
    with pytest.raises(errors.PlatformError, match="publishes no"):
        identity.discover(cluster("https://kubernetes.default.svc", {"keys": []}))


def test_the_order_of_keys_is_no_change():
    one, other = (identity.Identity("i", json.dumps({"keys": keys})) for keys in ([{"a": 1}, {}], [{}, {"a": 1}]))
    assert one.digest == other.digest


def who(source, kids, issuer="i"):
    return identity.Identity(issuer, json.dumps({"keys": [{"kid": kid} for kid in kids]}), source)


@pytest.mark.parametrize("trouble", ["down", "busy", "garbled"])
def test_the_keys_of_an_issuer_that_cannot_be_read_are_marked(trouble):
    with servers.running(servers.ChartServer()) as server:
        server.down, server.busy = trouble == "down", [503] * (trouble == "busy")
        server.files["/id/.well-known/openid-configuration"] = b"<html>"
        assert identity.discover(cluster(f"http://{server.host}/id")).source == "fallback"
    assert identity.discover(cluster("https://kubernetes.default.svc")).source == "cluster"


@pytest.mark.parametrize(
    ("before", "found", "sent", "warned"),
    [
        pytest.param(who("issuer", "ab"), who("fallback", "a"), None, True, id="the issuer is away"),
        pytest.param(who("issuer", "ab"), who("fallback", "c"), who("issuer", "abc"), True, id="away, and a new key"),
        pytest.param(who("issuer", "ab"), who("issuer", "b"), who("issuer", "b"), False, id="it retires a key"),
        pytest.param(who("fallback", "a"), who("fallback", "a"), None, False, id="never in reach"),
        pytest.param(who("fallback", "a"), who("fallback", "b"), who("fallback", "b"), True, id="never in reach, rotated"),
        pytest.param(who("fallback", "a"), who("issuer", "ab"), who("issuer", "ab"), False, id="in reach at last"),
        pytest.param(who("issuer", "ab"), who("fallback", "c", "j"), who("fallback", "c", "j"), True, id="another issuer"),
        pytest.param(who("cluster", "a"), who("cluster", "b"), who("cluster", "b"), False, id="no public issuer"),
    ],
)  # fmt: skip
def test_what_replaces_the_registered_keys(before, found, sent, warned):
    assert identity._replacement(found, before.digest, identity._record(before)) == sent
    assert bool(identity._doubt(found, before.digest, identity._record(before))) == warned


def test_keys_of_unrecorded_origin_stay_while_the_issuer_is_away():
    digest = who("issuer", "ab").digest
    assert identity._replacement(who("fallback", "a"), digest, None) is None
    assert "it is not known whether they changed" in identity._doubt(who("fallback", "a"), digest, None)
