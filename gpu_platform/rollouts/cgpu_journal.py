"""A node that is out of its pool is nowhere in Kubernetes, so it is written down here before it leaves."""

import dataclasses
import functools
import json
from typing import Literal

import pydantic

from ..cluster import client, kinds
from ..data import trees
from ..problems import errors

NAMESPACE, NAME = "kube-system", "gpu-platform-cgpu-nodes"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Entry:
    instance: str
    pool: str
    phase: Literal["remove", "attach", "verify"] = "remove"
    task: str | None = None
    error: str | None = None


def read(cluster: client.Client) -> dict[str, Entry]:
    data = trees.get(cluster.get(kinds.CONFIG_MAP, NAME, NAMESPACE), "data", {})
    return {node: _entry(node, text) for node, text in data.items()}


def _entry(node: str, text: str) -> Entry:
    try:
        entry = _adapter().validate_json(text)
    except ValueError:
        entry = None
    # The default is the phase that wipes, so it is never assumed.
    if not entry or "phase" not in json.loads(text):
        raise errors.PlatformError(
            f"The entry {node} of the ConfigMap {NAMESPACE}/{NAME} cannot be read, so that node may be out of its "
            "pool. Check in ACK's console that the node is in its pool, then remove the entry."
        )
    return entry


@functools.cache
def _adapter() -> pydantic.TypeAdapter[Entry]:
    return pydantic.TypeAdapter(Entry)


def write(cluster: client.Client, node: str, entry: Entry | None) -> None:
    place, data = {"metadata": {"name": NAME, "namespace": NAMESPACE}}, {node: entry and json.dumps(vars(entry))}
    if not cluster.patch(kinds.CONFIG_MAP, place, {"data": data}) and entry:
        cluster.call("POST", kinds.CONFIG_MAP.path(NAMESPACE), place | {"data": data})
