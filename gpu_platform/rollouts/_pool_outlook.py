"""What an update would make of the pools' capacity."""

from collections.abc import Iterable, Mapping, Sequence

from .._pools import layouts, offers, room, sharing, targets
from ..cluster import client
from ..data import trees
from . import _gpu_nodes, _partition_nodes, _partitions, _pool_configs, model


def of(
    cluster: client.Client,
    wanted: targets.Targets,
    nodes: Sequence[trees.Tree],
    partitions: _partitions.Partitions,
    judged: Mapping[str, model.Node],
) -> model.Outlook:
    """Return the outlook. `nodes` are all the GPU nodes, and `judged` are those whose partition we manage."""
    seen = partitions.seen
    due = {
        name for name, node in judged.items() if node.state in ("pending", "working", "failed") or seen[name].lacking
    }
    is_ours = wanted.plugin.name == targets.PLUGIN_MAP or any(targets.PLUGIN in each.wanted for each in seen.values())
    return model.Outlook(
        pools=wanted.pools,
        members={name: each.pool.name for name, each in seen.items() if each.pool},
        divided=frozenset(due),
        places=[_place(node, seen.get(_gpu_nodes.name(node)), due) for node in nodes] if due else [],
        at_once=at_once(cluster, nodes, partitions.in_force, wanted) if is_ours else {},
    )


def _place(node: trees.Tree, seen: _partition_nodes.Seen | None, due: set[str]) -> room.Place:
    before = offers.Offer(_gpu_nodes.amounts(node, "capacity"))
    after = seen.offer if seen and seen.name in due else None
    pool = seen.pool.name if seen and seen.pool else None
    taints = trees.get(node, "spec.taints", [])
    return room.Place(_gpu_nodes.name(node), pool, _gpu_nodes.labels(node), taints, before, after)


def at_once(
    cluster: client.Client, nodes: Iterable[trees.Tree], current: targets.Targets | None, wanted: targets.Targets
) -> dict[str, bool]:
    """Return the nodes whose devices would change as soon as the release mounts our ConfigMap, or stops mounting it.

    The value is True where the node's label is ours, so that we can remove the label beforehand.
    """
    if not current or targets.PLUGIN_MAP not in (current.plugin.name, wanted.plugin.name):
        return {}
    if (current.plugin.name, current.plugin.default) == (wanted.plugin.name, wanted.plugin.default):
        return {}
    before, after = _pool_configs.menu(cluster, current), _pool_configs.menu(cluster, wanted, current)
    found = {}
    for node in nodes:
        labels = _gpu_nodes.labels(node)
        if (was := before.config(labels)) and was != after.config(labels):
            gpus = before.gpus(labels, _gpu_nodes.amounts(node, "capacity").get(sharing.GPU, 0))
            if _outcome(before, gpus, labels) != _outcome(after, gpus, labels):
                found[_gpu_nodes.name(node)] = labels.get(targets.PLUGIN, "").startswith(targets.OURS)
    return found


def _outcome(menu: offers.Menu, gpus: layouts.Gpus, labels: Mapping[str, str]) -> object:
    try:
        return menu.offer(gpus, labels) or menu.config(labels)
    except layouts.UnfitError:
        return None
