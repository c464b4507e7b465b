"""Each stack's ledger is a ConfigMap in kube-system."""

import json
from collections.abc import Callable

import pydantic

from ..cluster import client, kinds
from ..data import trees
from ..files import cache
from ..problems import errors
from . import model

NAMESPACE = "kube-system"
LABEL = "gpu-platform/ledger"
_FILE = "ledger.json"


def name(stack: str) -> str:
    """The ConfigMap's name. It is a digest, since a stack's name may not be valid for an object."""
    return f"gpu-platform-ledger-{cache.fingerprint(stack)[:16]}"


def read_all(cluster: client.Client) -> dict[str, model.Ledger]:
    """Every ledger in the cluster, by its stack."""
    found = map(decode, cluster.items(kinds.CONFIG_MAP, NAMESPACE, labelSelector=LABEL))
    return {ledger.stack: ledger for ledger in found}


def read(cluster: client.Client, stack: str) -> model.Ledger | None:
    stored = cluster.get(kinds.CONFIG_MAP, name(stack), NAMESPACE)
    return decode(stored) if stored else None


def decode(stored: trees.Tree) -> model.Ledger:
    own_name = stored["metadata"]["name"]
    try:
        content = json.loads(stored["data"][_FILE])
        if content["format"] <= model.FORMAT:
            return model.Ledger.model_validate(content)
    except (KeyError, TypeError, ValueError, pydantic.ValidationError):
        raise errors.PlatformError(
            f"The ledger {NAMESPACE}/{own_name} is damaged. Restore it. Or delete it, and its stack starts "
            f"again from its outputs: kubectl delete configmap {own_name} -n {NAMESPACE}"
        ) from None
    raise errors.PlatformError(
        f"The ledger {NAMESPACE}/{own_name} has format {content['format']}, and this version reads {model.FORMAT}. "
        "Upgrade gpu-platform."
    )


def change(cluster: client.Client, stack: str, edit: Callable[[model.Ledger], model.Ledger]) -> model.Ledger:
    """Write the edited ledger, if it differs. Steps write side by side, so `edit` may run more than once."""

    def attempt() -> model.Ledger | None:
        stored = cluster.get(kinds.CONFIG_MAP, name(stack), NAMESPACE)
        before = decode(stored) if stored else model.Ledger(stack=stack)
        after = edit(before)
        if stored and after == before:
            return after
        metadata = stored["metadata"] if stored else {"name": name(stack), "labels": {LABEL: "true"}}
        body = {"metadata": metadata, "data": {_FILE: json.dumps(after.as_tree(), separators=(",", ":"))}}
        path = kinds.CONFIG_MAP.path(NAMESPACE, name(stack) if stored else None)
        try:
            cluster.call("PUT" if stored else "POST", path, body)
        except errors.ClusterError as error:
            if error.status != 409:
                raise
            return None
        return after

    return client.wait(attempt, seconds=60, failure=lambda: f"the ledger of {stack} could not be written.")
