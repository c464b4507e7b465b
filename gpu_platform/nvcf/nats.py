"""NVCF's queues live in NATS's memory, so a restart loses what they hold."""

import json

from ..cluster import client, kinds, observed, tunnels
from ..data import trees
from ..problems import errors

_MONITOR_PORT = 8222
_PAGE = 1024


def queues(cluster: client.Client, namespace: str) -> observed.Queues:
    servers = trees.get(cluster.get(kinds.STATEFUL_SET, "nats", namespace), "spec.replicas", 0)
    messages: dict[str, int] = {}
    for server in (f"nats-{index}" for index in range(servers)):
        try:
            for stream in _streams(cluster, namespace, server):
                if stream["config"]["storage"] == "memory":
                    messages[stream["name"]] = max(messages.get(stream["name"], 0), int(stream["state"]["messages"]))
        except errors.ClusterError as error:
            return observed.Queues(messages, str(error))
        except (KeyError, TypeError, ValueError):
            return observed.Queues(messages, f"{server} did not list its streams")
    return observed.Queues(messages, None if messages else "no server has a memory stream")


def _streams(cluster: client.Client, namespace: str, server: str) -> list[trees.Tree]:
    accounts: list[trees.Tree] = []
    while len(accounts) % _PAGE == 0:
        path = f"/jsz?accounts=true&streams=true&config=true&limit={_PAGE}&offset={len(accounts)}"
        _, body = tunnels.to_pod(cluster, namespace, server, _MONITOR_PORT, "GET", path, headers={})
        if not (page := dict(json.loads(body)).get("account_details")):
            break
        accounts += page
    return [stream for account in accounts for stream in account.get("stream_detail") or []]
