"""A node that is out of its pool is nowhere in Kubernetes, so it is written down here before it leaves."""

import dataclasses
import json
from typing import Literal

from .. import trees
from ..cluster import client, kinds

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
    return {node: Entry(**json.loads(text)) for node, text in data.items()}


def write(cluster: client.Client, node: str, entry: Entry | None) -> None:
    place, data = {"metadata": {"name": NAME, "namespace": NAMESPACE}}, {node: entry and json.dumps(vars(entry))}
    if not cluster.patch(kinds.CONFIG_MAP, place, {"data": data}) and entry:
        cluster.call("POST", kinds.CONFIG_MAP.path(NAMESPACE), place | {"data": data})
