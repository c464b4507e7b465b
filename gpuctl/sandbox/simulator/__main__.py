"""Runs in the sandbox's folder until it is terminated."""

import functools
import pathlib
import threading

from gpu_platform.cluster import client, kinds
from gpu_platform.data import trees

from .. import faults, layout
from . import (
    _real_operators,
    admission,
    cloud,
    daemons,
    gpu_upgrades,
    kubelet,
    nim_operator,
    nodes,
    npu_operator,
    nvca,
    operators,
    pods,
    watching,
)

# NVIDIA's own operators take the place of these.
_OF_NVIDIA: list[tuple[client.Kind, watching.Reconciler]] = [
    (kinds.CLUSTER_POLICY, operators.cluster_policy),
    (kinds.GPU_CLUSTER, operators._gpu_cluster),
    (kinds.NIM_CACHE, nim_operator.cache),
    (kinds.NIM_SERVICE, nim_operator.service),
    (kinds.NIM_PIPELINE, nim_operator.pipeline),
]
RECONCILERS: list[tuple[client.Kind, watching.Reconciler]] = [
    (kinds.NODE, nodes.reconcile),
    (kinds.POD, pods.reconcile),
    (kinds.VOLUME_CLAIM, cloud.provision),
    (kinds.VOLUME, cloud.reclaim),
    (kinds.SERVICE, cloud.balance),
    *_OF_NVIDIA,
    *((kind, lambda cluster, found: None) for kind in (kinds.DAEMON_SET, kinds.NVIDIA_DRIVER)),
    (kinds.GATEWAY_CLASS, operators.gateway_class),
    (kinds.GATEWAY, operators.gateway),
    *(
        (kind, functools.partial(operators.route, kind))
        for kind in (kinds.HTTP_ROUTE, kinds.GRPC_ROUTE, kinds.TCP_ROUTE)
    ),
    (kinds.CONFIG_MAP, admission.follow_faults),
    (kinds.CONFIG_MAP, nvca.config_map),
    *((kind, functools.partial(nvca.finalize, kind)) for kind in nvca.GUARDED_ROLES),
]


def _notice(found: trees.Tree) -> None:
    """Wake the controllers of GPU nodes for what concerns them."""
    name = trees.get(found, "metadata.name", "")
    if found["kind"] in ("Node", "ClusterPolicy", "NVIDIADriver") or name.startswith(("nvidia-", faults.NAME)):
        daemons.stir()


def main() -> None:
    sandbox = layout.Sandbox(pathlib.Path.cwd())
    cluster = sandbox.connect()
    cloud.offer_storage(cluster)
    admission.enforce(cluster)
    reconcilers, drivers = RECONCILERS, [("nvidia", nodes._serve_gpus), ("ascend", npu_operator.reconcile)]
    if sandbox.facts().get("operators"):
        reconcilers = [each for each in RECONCILERS if each not in _OF_NVIDIA]
        threading.Thread(target=_real_operators.run, args=(sandbox,), daemon=True).start()
    else:
        drivers.append(("nvidia", gpu_upgrades.reconcile))
    for kind, reconcile in reconcilers:
        threading.Thread(target=watching.watch, args=(sandbox.connect(), kind, reconcile, _notice), daemon=True).start()
    threading.Thread(target=kubelet.Server(sandbox).serve_forever, daemon=True).start()
    threading.Thread(target=daemons.run, args=(sandbox.connect(), drivers), daemon=True).start()
    nodes.register_defaults(cluster)
    threading.Event().wait()


if __name__ == "__main__":
    main()
