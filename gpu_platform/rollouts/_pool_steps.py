"""What pools need before the GPU Operator's release changes, and their rollout where no `rollout` is set."""

from collections.abc import Callable, Mapping
from typing import Any

from .._pools import targets
from ..cluster import client, kinds
from ..settings import drivers
from . import (
    _driver_owners,
    _gpu_nodes,
    _nvidia_operator,
    _partitions,
    _pool_configs,
    _pool_outlook,
    _pooled,
    backends,
    engine,
)
from .nvidia import _UPTAKE

Report = Callable[[str], None]


def prepare(cluster: client.Client, props: Mapping[str, Any], report: Report) -> None:
    """Write the ConfigMaps and hand over the driver pods. `props` come from `backends.describe`."""
    wanted = _pooled.targets_of(props)
    _give_back(cluster, props, report)
    _pool_configs.write(cluster, wanted)
    owners = _driver_owners.Owners(cluster, wanted)
    nodes = list(cluster.items(kinds.NODE, metadata_only=True, labelSelector="nvidia.com/gpu.present=true"))
    owners.hand_over(nodes)
    owners.label(nodes)


def is_prepared(cluster: client.Client, props: Mapping[str, Any]) -> bool:
    is_marked = _pool_configs.has_had_pools(cluster, props["namespace"])
    return is_marked and not _pool_configs.missing(cluster, _pooled.targets_of(props))


def _give_back(cluster: client.Client, props: Mapping[str, Any], report: Report) -> None:
    """Roll the nodes off our plugin ConfigMap before it is unmounted, or they would all change at once."""
    wanted = _pooled.targets_of(props)
    current = None if wanted.plugin.name == targets.PLUGIN_MAP else _pool_configs.in_force(cluster, wanted)
    if not current or current.plugin.name != targets.PLUGIN_MAP:
        return
    kept = [targets.MIG] if current.mig.name == wanted.mig.name else []
    pools = [
        pool.model_copy(update={"labels": {key: pool.labels[key] for key in kept if key in pool.labels}})
        for pool in wanted.pools
    ]
    nodes = list(filter(_gpu_nodes.has_gpus, cluster.items(kinds.NODE)))
    changing = _pool_outlook.at_once(cluster, nodes, current, wanted)
    names = {name for name, is_ours in changing.items() if is_ours}
    window = names & set(props["window"]) if props.get("paced") else names
    backend = _partitions.Partitions(cluster, current.model_copy(update={"pools": pools}), _UPTAKE)
    _roll(backends._tested(backend, cluster, props), window, props, report)


def _roll(backend: engine.Backend, window: set[str] | None, props: Mapping[str, Any], report: Report) -> None:
    every = {node.name for node in backend.nodes() if node.available or node.state in ("working", "failed")}
    policy = drivers.Rollout.model_validate(props["policy"])
    engine.run(backend, every if window is None else window & every, policy, report)


def roll_all(cluster: client.Client, props: Mapping[str, Any], report: Report) -> None:
    """Change MIG and sharing on one node at a time. A cordoned node is left for a later update."""
    wanted = _pooled.targets_of(props)
    _nvidia_operator.await_start(cluster, props["namespace"], _UPTAKE)
    backend = _partitions.Partitions(cluster, wanted, _UPTAKE)
    if wanted.drivers != "none" and any(node.state != "done" for node in backend.nodes()):
        _nvidia_operator.await_daemon_sets(cluster, props["namespace"], _UPTAKE)
    _roll(backend, None, props, report)


def are_all_done(cluster: client.Client, props: Mapping[str, Any]) -> bool:
    backend = _partitions.Partitions(cluster, _pooled.targets_of(props), _UPTAKE)
    due = [node for node in backend.nodes() if node.state != "done" and (node.available or node.state != "pending")]
    return backend.is_prepared() and all(node.state == "idle" for node in due)
