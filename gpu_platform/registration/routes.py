"""Two ways to reach a control plane's services. Both raise ClusterError when nothing answers."""

from collections.abc import Callable, Mapping

from ..cluster import client, tunnels
from ..problems import errors

# The host name's first label, the method, the path, the headers and the body; to the status and the body.
Route = Callable[[str, str, str, Mapping[str, str], bytes | None], tuple[int, bytes]]

_RELEASES = {"api-keys": "api-keys/admin-issuer-proxy", "sis": "sis/sis", "api": "nvcf/api"}


def through_api_server(cluster: client.Client) -> Route:
    """Return a route through port-forwards, which works even if the control plane has no public route."""

    def send(service: str, method: str, path: str, headers: Mapping[str, str], body: bytes | None) -> tuple[int, bytes]:
        return tunnels.request(cluster, _RELEASES[service], method, path, headers=headers, body=body)

    return send


def through_gateway(url: str) -> Route:
    import httpx

    from ..files import _http

    def send(service: str, method: str, path: str, headers: Mapping[str, str], body: bytes | None) -> tuple[int, bytes]:
        try:
            with _http.once(30) as http:
                response = http.request(method, url.rstrip("/") + path, headers=headers, content=body)
        except httpx.HTTPError as error:
            raise errors.ClusterError(f"Cannot reach {service} at {url}: {error}") from None
        return response.status_code, response.content

    return send
