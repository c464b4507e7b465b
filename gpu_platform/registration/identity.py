"""The issuer and public keys by which a control plane recognises a cluster's service accounts."""

import contextlib
import dataclasses
import json
import urllib.parse
from typing import Any

from .. import cache, errors
from ..cluster import client

_DISCOVERY = "/.well-known/openid-configuration"
_MAX_BYTES = 2**20


@dataclasses.dataclass(frozen=True)
class Identity:
    issuer: str
    # One JSON text, as the API takes it.
    keys: str

    @property
    def digest(self) -> str:
        keys = sorted(json.dumps(key, sort_keys=True) for key in json.loads(self.keys)["keys"])
        return cache.fingerprint(self.issuer, keys)


def discover(cluster: client.Client) -> Identity:
    anything = {"Accept": "*/*"}
    issuer = cluster.call("GET", _DISCOVERY, headers=anything).get("issuer")
    keys = issuer and (_published(issuer) or cluster.call("GET", "/openid/v1/jwks", headers=anything))
    if not keys or not keys.get("keys"):
        # The control plane would accept that, and the cluster could then never log in.
        raise errors.PlatformError(
            f"The cluster of context {cluster.access.context!r} publishes no service account issuer or keys. "
            f"See `kubectl get --raw {_DISCOVERY}`."
        )
    return Identity(issuer, json.dumps(keys))


def _published(issuer: str) -> Any:
    """A managed cluster's issuer lists keys that its API server does not."""
    import httpx

    url = urllib.parse.urlsplit(issuer)
    host = url.hostname or ""
    if (
        url.scheme not in ("http", "https")
        or host == "kubernetes.default"
        or host.endswith((".svc", ".svc.cluster.local"))
    ):
        return None

    def get(address: str) -> Any:
        body = b""
        with httpx.stream("GET", address, timeout=10) as response:
            for chunk in response.raise_for_status().iter_bytes():
                if len(body := body + chunk) > _MAX_BYTES:
                    raise ValueError("too large")
        return json.loads(body)

    with contextlib.suppress(httpx.HTTPError, ValueError, KeyError, TypeError):
        document = get(issuer.rstrip("/") + _DISCOVERY)
        if document["issuer"] == issuer:
            keys = get(urllib.parse.urljoin(issuer.rstrip("/") + "/", document["jwks_uri"]))
            return keys if keys["keys"] else None
    return None
