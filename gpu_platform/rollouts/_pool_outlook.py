"""What an update would make of the pools' capacity."""

from collections.abc import Mapping, Sequence

from .._pools import layouts, offers, room, sharing, targets
from ..data import trees
from . import _gpu_nodes, _partition_nodes, _partitions, model


def of(
    wanted: targets.Targets,
    nodes: Sequence[trees.Tree],
    partitions: _partitions.Partitions,
    judged: Mapping[str, model.Node],
) -> model.Outlook:
    """`nodes` are all that have GPUs, and `judged` those whose partition is ours to keep."""
    due = {name for name, node in judged.items() if node.state not in ("done", "idle")}
    places = [_place(node, partitions.seen.get(_gpu_nodes.name(node)), due) for node in nodes] if due else []
    is_ours = wanted.plugin.name == targets.PLUGIN_MAP or any(
        targets.PLUGIN in s.wanted for s in partitions.seen.values()
    )
    return model.Outlook(
        pools=wanted.pools,
        members={name: seen.pool.name for name, seen in partitions.seen.items() if seen.pool},
        divided={name: node.state for name, node in judged.items() if name in due},
        places=places,
        at_once=at_once(nodes, *partitions.menus) if is_ours else {},
    )


def _place(node: trees.Tree, seen: _partition_nodes.Seen | None, due: set[str]) -> room.Place:
    before = offers.Offer(_gpu_nodes.amounts(node, "capacity"))
    after = seen.offer if seen and seen.name in due else None
    pool = seen.pool.name if seen and seen.pool else None
    taints = trees.get(node, "spec.taints", [])
    return room.Place(_gpu_nodes.name(node), pool, _gpu_nodes.labels(node), taints, before, after)


def at_once(nodes: Sequence[trees.Tree], before: offers.Menu | None, after: offers.Menu) -> dict[str, bool]:
    """The nodes that the release itself would give other devices, since it changes what their labels mean.

    True where the label is ours, and so can be taken back beforehand.
    """

    def offer(menu: offers.Menu, gpus: layouts.Gpus, labels: Mapping[str, str]) -> object:
        try:
            return menu.offer(gpus, labels) or menu.config(labels)
        except layouts.UnfitError:
            return None

    found = {}
    for node in nodes if before else ():
        assert before
        labels = _gpu_nodes.labels(node)
        if (was := before.config(labels)) and was != after.config(labels):
            gpus = before.gpus(labels, _gpu_nodes.amounts(node, "capacity").get(sharing.GPU, 0))
            if offer(before, gpus, labels) != offer(after, gpus, labels):
                found[_gpu_nodes.name(node)] = labels.get(targets.PLUGIN, "").startswith(targets.OURS)
    return found
