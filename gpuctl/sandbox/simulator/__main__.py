"""Runs in the sandbox's folder until it is terminated."""

import pathlib
import threading

from gpu_platform.cluster import client, kinds

from .. import layout
from . import cloud, nodes, operators, pods, watching

RECONCILERS: list[tuple[client.Kind, watching.Reconciler]] = [
    (kinds.NODE, nodes.reconcile),
    (kinds.POD, pods.reconcile),
    (kinds.VOLUME_CLAIM, cloud.provision),
    (kinds.VOLUME, cloud.reclaim),
    (kinds.SERVICE, cloud.balance),
    (kinds.CLUSTER_POLICY, operators.cluster_policy),
]


def main() -> None:
    sandbox = layout.Sandbox(pathlib.Path.cwd())
    cluster = sandbox.connect()
    cloud.offer_storage(cluster)
    for kind, reconcile in RECONCILERS:
        threading.Thread(
            target=watching.watch, args=(sandbox.connect(), kind, reconcile), daemon=True
        ).start()
    nodes.keep_alive(cluster)


if __name__ == "__main__":
    main()
