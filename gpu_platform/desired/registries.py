"""The mirror and pull secrets."""

import json

from ..data import late, trees
from ..images import references
from ..settings import site, stack


def image(source: str, settings: stack.Stack) -> str:
    """Return the image's address in the mirror, which keeps its path and replaces its host."""
    if not settings.mirror or source.split("/")[0] == settings.mirror.split("/")[0]:
        return source
    return "/".join([settings.mirror, *source.split("/")[1:]])


def _reference(text: str, settings: stack.Stack) -> str:
    """Return the mirror's address for an image that a user names, possibly without Docker Hub's host."""
    return image(str(references.parse(text) or text), settings) if settings.mirror else text


def chart_repository(default: str, settings: stack.Stack) -> str:
    if settings.charts.repository:
        return settings.charts.repository
    return f"oci://{settings.mirror}/charts" if settings.mirror else default


def pull_secret_names(settings: stack.Stack) -> list[str] | None:
    return [secret.name for secret in settings.pull_secrets] or None


def pull_secret_objects(settings: stack.Stack) -> list[trees.Tree] | None:
    return [{"name": secret.name} for secret in settings.pull_secrets] or None


def docker_config(login: site.Login) -> str:
    # `auth` alone: base64 needs no escaping, whatever the password holds.
    return json.dumps({"auths": {login.host: {"auth": basic_auth(login)}}})


def basic_auth(login: site.Login) -> str:
    return late.encoded(f"{login.username}:{login.password}")
