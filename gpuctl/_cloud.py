"""What Pulumi Cloud's REST API says of an update, and Pulumi's command line leaves out: who requested it."""

import itertools
import json
import os
import pathlib
import urllib.parse

from gpu_platform.data import documents, trees
from gpu_platform.problems import errors

from . import _environments, project

_PAGE_SIZE = 50


def requesters(full_name: str, oldest: int) -> dict[int, str]:
    """The login that requested each update, from the newest back to the number `oldest`."""
    import httpx

    from gpu_platform.files import _http

    with _environments.left():
        backend, token = _login()
    url = f"{backend.rstrip('/')}/api/stacks/{urllib.parse.quote(full_name)}/updates"
    headers = {"Accept": "application/vnd.pulumi+8", "Authorization": f"token {token}"}
    found: dict[int, str] = {}
    try:
        # It follows no redirect, so the token goes to the backend alone.
        with _http.once(15) as http:
            for page in itertools.count(1):
                query: dict[str, str | int] = {"output-type": "service", "pageSize": _PAGE_SIZE, "page": page}
                entries = http.get(url, params=query, headers=headers).raise_for_status().json()["updates"] or []
                new = {entry["version"]: _requester(entry) for entry in entries if entry["version"] not in found}
                found |= new
                if not new or min(new) <= oldest:
                    break
    except httpx.HTTPStatusError as error:
        raise errors.PlatformError(f"Pulumi Cloud answered with status {error.response.status_code}.") from None
    except (httpx.HTTPError, httpx.InvalidURL, KeyError, TypeError, ValueError) as error:
        # An error's own text may quote a header.
        raise errors.PlatformError(f"Pulumi Cloud gave no usable answer ({type(error).__name__}).") from None
    return {number: login for number, login in found.items() if login}


def _requester(entry: trees.Tree) -> str:
    return str(trees.get(entry, "requestedBy.githubLogin") or trees.get(entry, "requestedBy.name", ""))


def _login() -> tuple[str, str]:
    """The backend's address and its access token, found where Pulumi finds them."""
    folder = os.environ.get("PULUMI_CREDENTIALS_PATH") or os.environ.get("PULUMI_HOME") or "~/.pulumi"
    try:
        stored = json.loads(pathlib.Path(folder, "credentials.json").expanduser().read_bytes())
    except (OSError, ValueError):
        stored = {}
    backend = (
        os.environ.get("PULUMI_BACKEND_URL")
        or trees.get(documents.read_mapping(project._required().file), "backend.url")
        or trees.get(stored, "current", "")
    )
    token = os.environ.get("PULUMI_ACCESS_TOKEN") or trees.get(stored, ["accounts", backend, "accessToken"])
    if not token or not backend.startswith(("https://", "http://")):
        raise errors.PlatformError("No login to Pulumi Cloud was found. Set PULUMI_ACCESS_TOKEN.")
    return backend, token
