"""Nodes and ConfigMaps against the pools of the last update."""

from collections.abc import Iterator

from .._manifests import bodies
from .._pools import targets
from ..cluster import client, kinds
from ..diffs.fields import Field
from ..rollouts import _gpu_nodes, _partition_nodes, _pool_configs
from .drift import Drift


def find(cluster: client.Client, wanted: targets.Targets) -> Iterator[Drift]:
    for body in _pool_configs.missing(cluster, wanted):
        name, namespace = body["metadata"]["name"], body["metadata"]["namespace"]
        is_gone = not cluster.get(kinds.CONFIG_MAP, name, namespace)
        path = f"{kinds.CONFIG_MAP.path(namespace, name)}?fieldManager=gpu-platform&force=true"
        edits = () if is_gone else (Field("data", "...", "..."),)
        repair = ("PATCH", path, body, bodies.APPLY)
        yield Drift(release=wanted.release, name=f"ConfigMap {name}", deleted=is_gone, fields=edits, repair=repair)
    for node in filter(_gpu_nodes.has_gpus, cluster.items(kinds.NODE) if wanted.pools else ()):
        labels = _gpu_nodes.labels(node)
        if not (pool := wanted.pool_of(labels)):
            continue
        lacking = _partition_nodes.look(node, pool, _pool_configs.NO_MENU).lacking
        if fields := tuple(Field(f'labels["{key}"]', labels.get(key), value) for key, value in lacking.items()):
            # Setting a label repartitions the GPUs under running pods, so only a rollout may set one.
            advice = f"For nodes that join later, {pool.joining}. For the existing nodes, see `gpuctl nodes`."
            name = f"Node {_gpu_nodes.name(node)}, of the pool {pool.name}"
            yield Drift(release=wanted.release, name=name, fields=fields, _advice=advice)
