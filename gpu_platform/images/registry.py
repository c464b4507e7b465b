"""Asking an OCI registry whether it has a manifest, and which tags."""

import concurrent.futures
import re
from collections.abc import Iterable, Mapping
from typing import Literal

import httpx

from ..data import late
from ..files import _http
from ..problems import errors
from ..settings import stack
from ..tools import _logins
from . import references

_MANIFESTS = ", ".join(
    f"application/vnd.{kind}+json"
    for kind in (
        "oci.image.index.v1",
        "oci.image.manifest.v1",
        "docker.distribution.manifest.list.v2",
        "docker.distribution.manifest.v2",
    )
)
_TIMEOUT = httpx.Timeout(30, connect=5)
_MAX_PAGES = 100
# All that a network, a private CA's file or an answer of the wrong shape can raise.
_FAILURES = (httpx.HTTPError, httpx.InvalidURL, OSError, KeyError, ValueError, TypeError, AttributeError)

Answer = tuple[Literal["present", "missing", "unchecked"], str]


def logins_of(settings: stack.Stack, secrets: Mapping[late.Token, str]) -> dict[str, _logins.Login]:
    """Return the logins from `pullSecrets` and `logins`, by host."""
    pulling = [secret.login for secret in settings.pull_secrets if secret.login]
    return _logins.filled([*pulling, *settings.logins], secrets)


def ask(images: Iterable[str], logins: Mapping[str, _logins.Login]) -> dict[str, Answer]:
    """Return an answer for each image, and never raise. Docker's login is used for a host that `logins` lacks."""
    wanted = list(dict.fromkeys(images))
    if not wanted:
        return {}
    logins, unreadable = dict(logins), {}
    for host in {reference.host for reference in map(references.parse, wanted) if reference}:
        try:
            if login := _logins.find(logins, host) or _logins.saved(host):
                logins[host] = login
        except errors.FetchError as error:
            # A public image needs no login, so this matters only if the registry then refuses.
            unreadable[host] = f" ({error})"

    def answer(image: str) -> Answer:
        state, reason = has(client, image, logins)
        reference = references.parse(image)
        return state, reason + (unreadable.get(reference.host, "") if reason and reference else "")

    try:
        with _http.client(_TIMEOUT) as client, concurrent.futures.ThreadPoolExecutor(8) as pool:
            return dict(zip(wanted, pool.map(answer, wanted), strict=True))
    except (OSError, ValueError) as error:
        return dict.fromkeys(wanted, ("unchecked", f"SSL_CERT_FILE or HTTPS_PROXY cannot be used: {error}"))


def has(client: httpx.Client, image: str, logins: Mapping[str, tuple[str, str]]) -> Answer:
    """Return whether the registry has the image, with the reason if that could not be checked."""
    if not (reference := references.parse(image)):
        return "unchecked", "it is not an image reference"
    version = reference.version.rpartition("@")[2].removeprefix(":") or "latest"
    login = _logins.find(logins, reference.host)
    try:
        _send(client, "HEAD", f"{_api(reference.host)}/{reference.path}/manifests/{version}", login)
    except _FAILURES as error:
        if (
            isinstance(error, httpx.HTTPStatusError)
            and error.response.status_code == 404
            and error.request.method == "HEAD"
        ):
            return "missing", ""
        return "unchecked", _reason(reference.host, error, login)
    return "present", ""


def tags(host: str, path: str, login: _logins.Login | None) -> list[str]:
    found: list[str] = []
    url = httpx.URL(f"{_api(host)}/{path}/tags/list")
    try:
        with _http.client(_TIMEOUT) as client:
            for _ in range(_MAX_PAGES):
                response = _send(client, "GET", url, login)
                found += response.json()["tags"] or []
                if "next" not in response.links:
                    return found
                # Only the query, so that the login stays with this host.
                url = url.copy_with(query=httpx.URL(response.links["next"]["url"]).query)
    except _FAILURES as error:
        raise errors.FetchError(f"Cannot list the tags of {host}/{path}: {_reason(host, error, login)}.") from None
    raise errors.FetchError(f"{host}/{path} has more than {_MAX_PAGES} pages of tags.")


def _api(host: str) -> str:
    # docker.io itself serves a web site.
    return f"https://{'registry-1.docker.io' if host in _logins.HUB_NAMES else host}/v2"


def _send(client: httpx.Client, method: str, url: httpx.URL | str, login: _logins.Login | None) -> httpx.Response:
    """Log in as the registry asks. Raise unless it then answers with success."""
    accept = {"Accept": _MANIFESTS} if method == "HEAD" else {}
    response = client.request(method, url, headers=accept, auth=login)
    scheme, _, challenge = response.headers.get("WWW-Authenticate", "").partition(" ")
    if response.status_code == 401 and scheme.lower() == "bearer":
        token = _token(client, dict(re.findall(r'(\w+)="([^"]*)"', challenge)), login)
        response = client.request(method, url, headers=accept | {"Authorization": f"Bearer {token}"})
    return response.raise_for_status()


def _token(client: httpx.Client, challenge: dict[str, str], login: _logins.Login | None) -> str:
    if not (realm := challenge.pop("realm")).startswith("https://"):
        raise ValueError("it asks for a login over plain HTTP")
    if login and login[0] == _logins.REFRESH_TOKEN:
        grant = {"grant_type": "refresh_token", "refresh_token": login[1], "client_id": "gpu-platform"}
        response = client.post(realm, data=challenge | grant, follow_redirects=False)
    else:
        response = client.get(httpx.URL(realm).copy_merge_params(challenge), auth=login)
    answer = response.raise_for_status().json()
    return str(answer.get("token") or answer["access_token"])


def _reason(host: str, error: Exception, login: _logins.Login | None) -> str:
    if not isinstance(error, httpx.HTTPStatusError):
        return f"{host}: {str(error).splitlines()[0] if str(error) else 'no answer'}"
    status = error.response.status_code
    advice = "; check its entry in `logins`" if login else "; add this host to `logins`"
    return f"{host} answered {status}{advice if status in (401, 403) else ''}"
