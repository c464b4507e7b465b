"""A kubeconfig that is given as content is stored in Pulumi's state, where its token goes on ageing."""

import base64
import contextlib
import json
import time

from ..problems import errors
from . import _contexts, client

# Those of `aws eks get-token` and of gcloud.
_SHORT_LIVED = ("k8s-aws-v1.", "ya29.")
_SOON = 30 * 86400


def will_expire(access: client.Access) -> bool:
    context = _read(access)
    token = str(context.user.get("token", "")) if context else ""
    with contextlib.suppress(ValueError, LookupError, TypeError):
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        return bool(claims["exp"] < time.time() + _SOON)
    return token.startswith(_SHORT_LIVED)


def is_renewal(stored: client.Access, today: client.Access) -> bool:
    """Return whether `today` is a different login to the same server."""
    if stored == today or stored.context != today.context:
        return False
    old, new = _read(stored), _read(today)
    return bool(old and new and old.server == new.server)


def _read(access: client.Access) -> _contexts.Context | None:
    with contextlib.suppress(errors.RefusedError):
        if access.inline:
            return _contexts.find(access.context, content=access.kubeconfig, paths=None, environment={})
    return None
