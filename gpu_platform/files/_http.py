"""An HTTP client that waits out a busy server."""

import httpx
import httpx_retries

# On 429, 502, 503 and 504, as Retry-After asks. A host that cannot be reached is reported at once.
RETRY = httpx_retries.Retry(total=4, backoff_factor=0.5, total_timeout=30, retry_on_exceptions=())


def client(timeout: httpx.Timeout) -> httpx.Client:
    transport = httpx_retries.RetryTransport(_Ordinary(), RETRY)
    return httpx.Client(transport=transport, timeout=timeout, follow_redirects=True)


class _Ordinary(httpx.BaseTransport):
    """Sends through an ordinary client, because one that is given a transport ignores HTTPS_PROXY and NO_PROXY."""

    def __init__(self) -> None:
        self._client = httpx.Client()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        return self._client.send(request, stream=True)

    def close(self) -> None:
        self._client.close()
