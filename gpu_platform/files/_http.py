"""An HTTP client that goes through the environment's proxy, and waits out a busy server."""

import httpx
import httpx_retries
import requests.utils

from . import _tls

# On 429, 502, 503 and 504, as Retry-After asks. A host that cannot be reached is reported at once.
RETRY = httpx_retries.Retry(total=4, backoff_factor=0.5, total_timeout=30, retry_on_exceptions=())


def client(timeout: httpx.Timeout) -> httpx.Client:
    transport = httpx_retries.RetryTransport(_ByEnvironment(), RETRY)
    return httpx.Client(transport=transport, timeout=timeout, follow_redirects=True)


def once(seconds: float) -> httpx.Client:
    """Return a client that neither retries nor follows redirects."""
    return httpx.Client(transport=_ByEnvironment(), timeout=seconds)


class _ByEnvironment(httpx.BaseTransport):
    """Requests chooses the proxy, because httpx fails on an IPv6 range in NO_PROXY and ignores an IPv4 one."""

    def __init__(self) -> None:
        self._tls = _tls.like_go(httpx.create_ssl_context())
        self._by_proxy: dict[str | None, httpx.HTTPTransport] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = str(request.url)
        proxy = requests.utils.select_proxy(url, requests.utils.get_environ_proxies(url))
        if proxy not in self._by_proxy:
            self._by_proxy.setdefault(proxy, self._through(proxy))
        return self._by_proxy[proxy].handle_request(request)

    def _through(self, proxy: str | None) -> httpx.HTTPTransport:
        try:
            return httpx.HTTPTransport(self._tls, proxy=proxy and (proxy if "://" in proxy else f"http://{proxy}"))
        except (ValueError, httpx.InvalidURL):
            # Their text may quote the proxy's password.
            raise httpx.ProxyError("HTTPS_PROXY or its like is not an http, https or socks5 address") from None

    def close(self) -> None:
        for transport in self._by_proxy.values():
            transport.close()
