"""A kubeconfig that a program hands over, such as that of a cluster which it has just made."""

import json
import pathlib
from collections.abc import Mapping

from ..data import documents, trees
from ..problems import errors
from . import client


def access(kubeconfig: object, context: str | None) -> client.Access:
    """Return access through a given kubeconfig. It is for one cluster, so its current context is the default."""
    text = json.dumps(kubeconfig, sort_keys=True) if isinstance(kubeconfig, Mapping) else kubeconfig
    if not isinstance(text, str) or not text.strip():
        raise _refusal("is empty" if text is None or isinstance(text, str) else f"is of type {type(text).__name__}")
    return client.Access(context or _current_context(client.Access("", text)), text)


def _current_context(given: client.Access) -> str:
    try:
        content = documents.load(given.kubeconfig or "" if given.inline else pathlib.Path(given.path).read_bytes())
    except Exception as error:
        # The error's text may quote a credential, and so may what was taken for a path.
        raise _refusal(f"cannot be read as YAML, JSON or a path ({type(error).__name__})") from None
    if not (context := trees.get(content, "current-context")):
        raise _refusal("has no current context, and cluster.context is not set")
    return str(context)


def _refusal(found: str) -> errors.RefusedError:
    return errors.invalid(
        "kubeconfig",
        found=f"the kubeconfig {found}",
        allowed="a kubeconfig as text or as a mapping, or its path",
        next_step="Pass the cluster's kubeconfig. If it has several contexts, set cluster.context to choose one.",
    )
