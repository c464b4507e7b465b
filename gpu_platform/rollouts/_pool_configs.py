"""The ConfigMaps of the MIG manager and the device plugin.

An entry is never changed or removed, since a node outside the window, or a cloud's node group, may still name it. So
these are no part of the release.
"""

import json

from .._pools import layouts, offers, targets
from ..cluster import client, kinds
from ..data import trees

# This ConfigMap keeps the pool steps in a stack after its last pool is removed, so the next update changes nothing.
_MARKER = "gpu-platform-pools"
# For a caller that asks only about labels.
NO_MENU = offers.Menu("", {})


def in_force(cluster: client.Client, wanted: targets.Targets) -> targets.Targets | None:
    """Return `wanted` with the ClusterPolicy's current strategy and ConfigMaps, or None without a ClusterPolicy."""
    if not (spec := trees.get(next(cluster.items(kinds.CLUSTER_POLICY), None), "spec")):
        return None

    def configs(operand: str) -> targets.Configs:
        return targets.Configs(**{key: trees.get(spec, [operand, "config", key], "") for key in ("name", "default")})

    current = {"plugin": configs("devicePlugin"), "mig": configs("migManager")}
    return wanted.model_copy(update=current | {"strategy": trees.get(spec, "mig.strategy", "")})


def _data(cluster: client.Client, wanted: targets.Targets, name: str) -> dict[str, str]:
    found = name and cluster.get(kinds.CONFIG_MAP, name, wanted.namespace)
    return dict(trees.get(found, "data", {}))


def menu(cluster: client.Client, wanted: targets.Targets, earlier: targets.Targets | None = None) -> offers.Menu:
    """Return the layouts and configs that nodes may name. Our ConfigMaps keep the entries of the `earlier` ones."""

    def sources(configs: targets.Configs, before: targets.Configs | None, ours: str) -> list[dict[str, str]]:
        names = [before.name] if before and configs.name == ours else []
        return [_data(cluster, wanted, name) for name in dict.fromkeys([*names, configs.name])]

    mig = dict(layouts.named()) if wanted.mig.name in ("", targets.MIG_MAP) else {}
    for data in sources(wanted.mig, earlier.mig if earlier else None, targets.MIG_MAP):
        mig |= layouts.in_file(data.get(layouts.FILE))
    mig |= {name: json.loads(text) for name, text in wanted.mig.entries.items()}
    if not wanted.plugin.name:
        return offers.Menu(wanted.strategy, mig)
    plugin = trees.merge(
        *sources(wanted.plugin, earlier.plugin if earlier else None, targets.PLUGIN_MAP), wanted.plugin.entries
    )
    return offers.Menu(wanted.strategy, mig, plugin | {"": plugin.get(wanted.plugin.default, "")})


def missing(cluster: client.Client, wanted: targets.Targets) -> list[trees.Tree]:
    """Return the wanted body of each of our ConfigMaps that is missing or differs."""
    if wanted.mig.name != targets.MIG_MAP and wanted.plugin.name != targets.PLUGIN_MAP:
        return []
    whole, contents = menu(cluster, wanted, in_force(cluster, wanted)), {}
    if wanted.mig.name == targets.MIG_MAP:
        contents[targets.MIG_MAP] = {layouts.FILE: layouts.as_file(whole.mig)}
    if wanted.plugin.name == targets.PLUGIN_MAP:
        contents[targets.PLUGIN_MAP] = {name: text for name, text in (whole.plugin or {}).items() if name}
    namespace = wanted.namespace
    return [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data}
        for name, data in contents.items()
        if data != _data(cluster, wanted, name)
    ]


def has_had_pools(cluster: client.Client, namespace: str) -> bool:
    return bool(cluster.get(kinds.CONFIG_MAP, _MARKER, namespace))


def write(cluster: client.Client, wanted: targets.Targets) -> None:
    metadata = {"name": _MARKER, "namespace": wanted.namespace}
    for body in [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}, *missing(cluster, wanted)]:
        cluster.apply(kinds.CONFIG_MAP, body)


def remove(cluster: client.Client, wanted: targets.Targets) -> None:
    """Delete those of our ConfigMaps that the ClusterPolicy no longer mounts."""
    current = in_force(cluster, wanted)
    for name in {_MARKER, targets.MIG_MAP, targets.PLUGIN_MAP} - (
        {current.mig.name, current.plugin.name} if current else set()
    ):
        cluster.delete(kinds.CONFIG_MAP, name, wanted.namespace)
