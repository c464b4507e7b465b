"""The issuer and public keys by which a control plane recognises a cluster's service accounts."""

import contextlib
import dataclasses
import json
import urllib.parse
from typing import Any, Literal, TypedDict

from ..cluster import client
from ..files import cache
from ..problems import errors

_DISCOVERY = "/.well-known/openid-configuration"
_MAX_BYTES = 2**20


@dataclasses.dataclass(frozen=True)
class Identity:
    issuer: str
    # The key set as one JSON text, which is how the API takes it.
    keys: str
    # `fallback`: the issuer could not be read, so these are the API server's keys, and the issuer may have more.
    source: Literal["issuer", "cluster", "fallback"] = "cluster"

    @property
    def digest(self) -> str:
        keys = sorted(json.dumps(key, sort_keys=True) for key in json.loads(self.keys)["keys"])
        return cache.fingerprint(self.issuer, keys)


class _Sent(TypedDict):
    """What a step keeps of the identity that it registered, since the control plane never returns keys."""

    issuer: str
    keys: str
    source: str


def _record(who: Identity) -> _Sent:
    return _Sent(issuer=who.issuer, keys=who.keys, source=who.source)


def _replacement(found: Identity, digest: str, sent: _Sent | None) -> Identity | None:
    """Return the identity to register in place of the one with that digest, or None to leave that one.

    While the issuer cannot be read, none of its keys is withdrawn. Older state has no `sent`, so there any key may be
    the issuer's.
    """
    if found.digest == digest:
        return None
    if found.source != "fallback" or (sent and (sent["source"] != "issuer" or sent["issuer"] != found.issuer)):
        return found
    if not sent:
        return None
    kept = json.loads(sent["keys"])["keys"]
    names = [key.get("kid", key) for key in kept]
    new = [key for key in json.loads(found.keys)["keys"] if key.get("kid", key) not in names]
    return Identity(found.issuer, json.dumps({"keys": [*kept, *new]}), "issuer") if new else None


def _doubt(found: Identity, digest: str | None, sent: _Sent | None) -> str | None:
    """Return a warning if the unreadable issuer affects what is registered. `digest` is None for a new record."""
    if found.source != "fallback" or found.digest == digest:
        return None
    unread = f"warning: The service account issuer {found.issuer} gave no keys, so"
    if digest is None or _replacement(found, digest, sent) is found:
        return f"{unread} the API server's are registered. A run that reaches the issuer will register its own."
    return f"{unread} it is not known whether they changed. All registered keys stay until a run reaches it."


def discover(cluster: client.Client) -> Identity:
    anything = {"Accept": "*/*"}
    issuer = cluster.call("GET", _DISCOVERY, headers=anything).get("issuer")
    is_public = bool(issuer) and _is_public(issuer)
    if is_public and (published := _published(issuer)):
        return Identity(issuer, json.dumps(published), "issuer")
    keys = issuer and cluster.call("GET", "/openid/v1/jwks", headers=anything)
    if not keys or not keys.get("keys"):
        # The control plane would accept that, and the cluster could then never log in.
        raise errors.PlatformError(
            f"The cluster of context {cluster.access.context!r} publishes no service account issuer or keys. "
            f"See `kubectl get --raw {_DISCOVERY}`."
        )
    return Identity(issuer, json.dumps(keys), "fallback" if is_public else "cluster")


def _is_public(issuer: str) -> bool:
    url = urllib.parse.urlsplit(issuer)
    host = url.hostname or ""
    inside = host == "kubernetes.default" or host.endswith((".svc", ".svc.cluster.local"))
    return url.scheme in ("http", "https") and not inside


def _published(issuer: str) -> Any:
    """Return the issuer's own keys, or None if they cannot be read. A managed cluster's API server lacks some."""
    import httpx

    from ..files import _http

    def get(address: str) -> Any:
        body = b""
        with _http.once(10) as http, http.stream("GET", address) as response:
            for chunk in response.raise_for_status().iter_bytes():
                if len(body := body + chunk) > _MAX_BYTES:
                    raise ValueError("too large")
        return json.loads(body)

    with contextlib.suppress(httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, KeyError, TypeError):
        document = get(issuer.rstrip("/") + _DISCOVERY)
        if document["issuer"] == issuer:
            keys = get(urllib.parse.urljoin(issuer.rstrip("/") + "/", document["jwks_uri"]))
            return keys if keys["keys"] and all(isinstance(key, dict) for key in keys["keys"]) else None
    return None
