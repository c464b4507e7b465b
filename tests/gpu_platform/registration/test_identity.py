import json
import types

import pytest

from gpu_platform import errors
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
