"""Finding the login for a host: in the stack's config, or where Docker and Helm keep theirs."""

import warnings
from collections.abc import Iterable, Mapping

from ..data import late
from ..problems import errors
from ..settings import site

Login = tuple[str, str]

# Docker Hub has three names, and Docker and Helm file its login under a fourth.
HUB_NAMES = ("docker.io", "index.docker.io", "registry-1.docker.io")
_HUB_KEY = "https://index.docker.io/v1/"
# The user name that marks a password as an OAuth refresh token, in Docker's credential helpers.
REFRESH_TOKEN = "<token>"


def key(host: str) -> str:
    """Return the name under which a Docker config file keeps this host's login."""
    return _HUB_KEY if host in HUB_NAMES else host


def find(logins: Mapping[str, Login], host: str) -> Login | None:
    return logins.get(host) or next((login for name, login in logins.items() if key(name) == key(host)), None)


def filled(logins: Iterable[site.Login], secrets: Mapping[late.Token, str]) -> dict[str, Login]:
    """Return the logins by host, with their secrets filled in. One whose secret is not available is left out."""
    pairs = {login.host: late.fill([login.username, login.password], secrets) for login in logins}
    return {host: (user, password) for host, (user, password) in pairs.items() if not late.find(password)}


def saved(host: str, config_file: str | None = None) -> Login | None:
    """Return the host's login from a Docker config file (by default Docker's own) or from its credential helper."""
    import docker.auth
    import docker.errors

    try:
        # A missing helper is both warned of and raised.
        with warnings.catch_warnings(action="ignore"):
            found = docker.auth.load_config(config_file).resolve_authconfig(key(host)) or {}
    except (docker.errors.DockerException, ValueError, KeyError, TypeError, AttributeError):
        # The error's own text may quote a secret.
        raise errors.FetchError(f"Docker's config or credential helper failed for {host}") from None
    fields = {name.lower(): value for name, value in found.items()}
    if token := fields.get("identitytoken"):
        return REFRESH_TOKEN, token
    return (fields["username"], fields["password"]) if fields.get("password") else None
