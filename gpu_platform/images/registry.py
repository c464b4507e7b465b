"""Asking an OCI registry whether it has a manifest."""

import re
from collections.abc import Mapping
from typing import Literal

import httpx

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

Answer = tuple[Literal["present", "missing", "unchecked"], str]


def has(client: httpx.Client, image: str, logins: Mapping[str, tuple[str, str]]) -> Answer:
    """With the reason, where it could not be learnt."""
    if not (reference := references.parse(image)):
        return "unchecked", "it is not an image reference"
    version = reference.version.rpartition("@")[2].removeprefix(":") or "latest"
    url, login = f"https://{reference.host}/v2/{reference.path}/manifests/{version}", logins.get(reference.host)
    try:
        response = client.head(url, headers={"Accept": _MANIFESTS}, auth=login or httpx.USE_CLIENT_DEFAULT)
        challenge = response.headers.get("WWW-Authenticate", "")
        if response.status_code == 401 and challenge.lower().startswith("bearer"):
            token = _token(client, dict(re.findall(r'(\w+)="([^"]*)"', challenge)), login)
            response = client.head(url, headers={"Accept": _MANIFESTS, "Authorization": f"Bearer {token}"})
    except (httpx.HTTPError, httpx.InvalidURL, KeyError, ValueError) as error:
        return "unchecked", f"{reference.host}: {str(error).splitlines()[0] if str(error) else 'no answer'}"
    if response.status_code in (200, 404):
        return "present" if response.status_code == 200 else "missing", ""
    advice = "; check its entry in `logins`" * (response.status_code in (401, 403))
    return "unchecked", f"{reference.host} answered {response.status_code}{advice}"


def _token(client: httpx.Client, challenge: dict[str, str], login: tuple[str, str] | None) -> str:
    if not (realm := challenge.pop("realm")).startswith("https://"):
        raise ValueError("it asks for a login over plain HTTP")
    answer = client.get(realm, params=challenge, auth=login).raise_for_status().json()
    return str(answer.get("token") or answer["access_token"])
