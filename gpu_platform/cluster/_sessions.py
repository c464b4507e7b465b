"""Connections to an API server under one credential: TLS, the proxy, the login's headers and retries."""

import base64
import contextlib
import dataclasses
import ipaddress
import ssl
import urllib.parse
from collections.abc import Mapping
from typing import Any

import urllib3
from kubernetes.client import Configuration, rest
from kubernetes.config import kube_config
from kubernetes.utils import keepalive

from ..data import trees
from ..files import _tls, cache
from ..problems import errors
from . import _contexts, _credentials


class _Retry(urllib3.Retry):
    """A retry policy that, like client-go, sends a request again after any 5xx that has a Retry-After header."""

    RETRY_AFTER_STATUS_CODES = frozenset({429, *range(500, 600)})


_PACE: dict[str, Any] = {"total": 10, "backoff_factor": 0.05, "backoff_max": 0.5, "retry_after_max": 60}
_ENDS: dict[str, Any] = {"connect": 2, "other": 0, "redirect": False, "raise_on_status": False}
_REPEATABLE = _Retry(read=2, status_forcelist=(429, 500, 502, 503, 504), **_PACE, **_ENDS)
# A POST or PATCH is sent again only when the server says that it has not acted on it.
_ONCE = _Retry(read=0, status_forcelist=(429,), allowed_methods=None, **_PACE, **_ENDS)
# An eviction's 429 is a disruption budget's answer.
_EVICTION = _ONCE.new(status_forcelist=None, respect_retry_after_header=False)


def retries(method: str, path: str) -> urllib3.Retry:
    if path.endswith("/eviction"):
        return _EVICTION
    return _ONCE if method in ("POST", "PATCH") else _REPEATABLE


@dataclasses.dataclass(frozen=True, repr=False)
class Session:
    credential: _credentials.Credential
    headers: urllib3.HTTPHeaderDict
    pools: urllib3.PoolManager


def start(context: _contexts.Context, environment: Mapping[str, str], rejected: Session | None = None) -> Session:
    try:
        # As with kubectl, no credential is sent in the clear.
        user = context.user if context.server.startswith("https://") else {}
        credential = _credentials.current(
            dataclasses.replace(context, user=user), environment, rejected.credential if rejected else None
        )
        with cache.scratch() as scratch:
            loaded = configuration(context, _for_loader(user, credential), str(scratch))
            tls = _context_of(loaded)
        headers = _impersonation(context.user)
        if login := f"Bearer {credential.token}" if credential.token else loaded.api_key.get("BearerToken"):
            headers["Authorization"] = login
        pools = _pools(proxy_for(context, environment), tls, loaded.tls_server_name)
    except errors.PlatformError:
        raise
    except Exception as error:
        # The loader raises many types, and their text may quote a credential.
        reason = f"has a certificate, login or proxy that cannot be used ({type(error).__name__})"
        raise context.unusable(reason) from None
    return Session(credential, headers, pools)


def configuration(context: _contexts.Context, user: trees.Tree, folder: str | None = None) -> Any:
    """Return the official client's configuration. Certificates that are given as data become files in `folder`."""
    document, loaded = _contexts.document(context.name, context.cluster, user), Configuration()
    kube_config.KubeConfigLoader(
        document, context.name, config_persister=context.save, temp_file_path=folder
    ).load_and_set(loaded)
    return loaded


def _for_loader(user: trees.Tree, credential: _credentials.Credential) -> trees.Tree:
    left = {key: value for key, value in user.items() if key not in ("token", "tokenFile", "exec")}
    issued = {"client-certificate-data": credential.certificate, "client-key-data": credential.key}
    return left | {key: base64.b64encode(pem.encode()) for key, pem in issued.items() if pem}


def _context_of(loaded: Any) -> ssl.SSLContext:
    tls = _tls.like_go(ssl.create_default_context(cafile=loaded.ssl_ca_cert))
    if not loaded.verify_ssl:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    if loaded.cert_file:
        # With no password, OpenSSL would ask for one on the terminal.
        tls.load_cert_chain(loaded.cert_file, loaded.key_file, password="")
    return tls


def _impersonation(user: trees.Tree) -> urllib3.HTTPHeaderDict:
    named = {"User": [user.get("as")], "Uid": [user.get("as-uid")], "Group": user.get("as-groups", [])}
    for key, values in user.get("as-user-extra", {}).items():
        named[f"Extra-{urllib.parse.quote(key, safe='')}"] = values
    headers = urllib3.HTTPHeaderDict()
    for name, values in named.items():
        for value in filter(None, values):
            # Go sends UTF-8, and Python encodes a header as Latin-1.
            headers.add(f"Impersonate-{name}", str(value).encode().decode("latin-1"))
    return headers


def proxy_for(context: _contexts.Context, environment: Mapping[str, str]) -> str | None:
    """Return the proxy by Go's rules: `proxy-url` always counts, and the environment's is never used for loopback."""
    if named := context.cluster.get("proxy-url"):
        return str(named)

    def variable(name: str) -> str:
        return environment.get(name.upper()) or environment.get(name, "")

    server = urllib.parse.urlsplit(context.server)
    proxy = variable(f"{server.scheme}_proxy")
    exempt = variable("no_proxy").replace("*.", ".")
    if not proxy or _is_loopback(server.hostname or "") or rest.should_bypass_proxies(context.server, exempt):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _pools(proxy: str | None, tls: ssl.SSLContext, server_name: str | None) -> urllib3.PoolManager:
    options: dict[str, Any] = {
        "ssl_context": tls,
        "cert_reqs": tls.verify_mode,
        "server_hostname": server_name,
        "maxsize": 16,
        # A load balancer drops an idle connection without a word.
        "socket_options": keepalive.tcp_keepalive_socket_options(),
    }
    if not proxy:
        return urllib3.PoolManager(**options)
    # The login is kept out of the address, which errors quote.
    parts = urllib.parse.urlsplit(proxy)
    address = parts.netloc.rpartition("@")[2]
    user, password = (urllib.parse.unquote(part or "") for part in (parts.username, parts.password))
    if parts.scheme in ("socks5", "socks5h"):
        from urllib3.contrib import socks

        # Go leaves names to the proxy under either scheme.
        return socks.SOCKSProxyManager(f"socks5h://{address}", user or None, password or None, **options)
    login = urllib3.make_headers(proxy_basic_auth=f"{user}:{password}") if user else None
    return urllib3.ProxyManager(f"{parts.scheme}://{address}", proxy_headers=login, proxy_ssl_context=tls, **options)
