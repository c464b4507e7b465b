"""HTTP downloads, with failures in plain words."""

import pathlib
from collections.abc import Callable

from ..problems import errors
from . import _disk

MAX_BYTES = 512 * 2**20


def save(
    url: str,
    destination: pathlib.Path,
    *,
    login: tuple[str, str] | None = None,
    progress: Callable[[int], None] = lambda size: None,
    as_stored: bool = False,
) -> None:
    """Download `url`. The login is not sent on to another host by a redirect.

    `as_stored` is for a .tgz, which an object store may label `Content-Encoding: gzip` without compressing it again.
    """
    import httpx

    from . import _http

    headers = {"Accept-Encoding": "identity"} if as_stored else {}
    try:
        with (
            _http.client(httpx.Timeout(120, connect=10)) as client,
            client.stream("GET", url, auth=login, headers=headers) as response,
            _disk.writing(destination),
            destination.open("wb") as file,
        ):
            if response.status_code in (401, 403):
                advice = "Check its entry in `logins`" if login else "Add this host to `logins`"
                raise errors.FetchError(f"{url} answered {response.status_code}. {advice}.")
            if not response.is_success:
                busy = response.status_code == 429 or response.is_server_error
                advice = "Try again later" if busy else "Check the address"
                raise errors.FetchError(f"{url} answered {response.status_code}. {advice}.")
            for chunk in response.iter_raw() if as_stored else response.iter_bytes():
                file.write(chunk)
                progress(file.tell())
                if file.tell() > MAX_BYTES:
                    raise errors.FetchError(f"{url} is larger than {MAX_BYTES} bytes. Check the address.")
    except _disk.WriteError:
        raise
    except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
        raise errors.FetchError(
            f"Cannot download {url}: {error}. Check the network, HTTPS_PROXY, and SSL_CERT_FILE for a private CA."
        ) from None


def reachable(url: str) -> bool:
    """Whether the address answers one quick request."""
    import httpx

    from . import _http

    try:
        with _http.once(3) as client:
            return client.head(url, follow_redirects=True).is_success
    except httpx.HTTPError:
        return False
