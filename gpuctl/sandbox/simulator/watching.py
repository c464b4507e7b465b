"""Calling a reconciler on every change to objects of one kind."""

import contextlib
import datetime
import json
import logging
import threading
import time
from collections.abc import Callable

from gpu_platform.cluster import client
from gpu_platform.data import trees
from gpu_platform.problems import errors

# Returns the seconds after which it wants another look, if it does.
Reconciler = Callable[[client.Client, trees.Tree], float | None]


def timestamp(seconds_ago: float = 0) -> str:
    moment = datetime.datetime.now(datetime.UTC) - datetime.timedelta(seconds=seconds_ago)
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def condition(kind: str, true: bool = True) -> trees.Tree:
    return {
        "type": kind,
        "status": str(true),
        "reason": kind,
        "message": "simulated",
        "lastTransitionTime": timestamp(),
    }


def watch(
    cluster: client.Client,
    kind: client.Kind,
    reconcile: Reconciler,
    notice: Callable[[trees.Tree], None] = lambda found: None,
) -> None:
    """Runs for ever. It outlasts an API server restart, and waits for a kind that has no CRD yet.

    `notice` is told of each change, deletions too, and of no second look.
    """
    postponed: set[str] = set()

    def handle(found: trees.Tree) -> None:
        try:
            delay = reconcile(cluster, found)
        except errors.ClusterError as error:
            logging.warning("%s", error)
            delay = 1
        if delay is not None and found["metadata"]["uid"] not in postponed:
            postponed.add(found["metadata"]["uid"])
            # A thousand pods that wait must not starve those that they wait for.
            delay *= max(1, len(postponed) / 20)
            threading.Timer(delay, look_again, [found["metadata"]]).start()

    def look_again(metadata: trees.Tree) -> None:
        postponed.discard(metadata["uid"])
        # Once the API server is back, the new watch delivers the object again.
        with contextlib.suppress(errors.ClusterError):
            if found := cluster.get(kind, metadata["name"], metadata.get("namespace")):
                handle(found)

    while True:
        try:
            # From version 0 a watch begins with every existing object. With no version it would first wait
            # for progress reports, which this etcd never sends.
            query = {"watch": "true", "resourceVersion": "0"}
            for line in cluster.send("GET", kind.path(), query=query, timeout=3600):
                event = json.loads(line)
                if event["type"] in ("ADDED", "MODIFIED"):
                    handle(event["object"])
                notice(event["object"])
        except errors.ClusterError:
            pass
        except Exception:
            logging.exception("watching %s", kind.plural)
        time.sleep(0.5)
