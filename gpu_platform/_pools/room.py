"""Which pods would fit nowhere once the pools have changed. Only NVIDIA's resources are counted."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..cluster import _scheduling
from ..data import trees
from . import offers

_PLACEMENT = ("nodeSelector", "affinity", "tolerations")


@dataclasses.dataclass(frozen=True)
class Place:
    """A GPU node."""

    name: str
    pool: str | None
    labels: Mapping[str, str]
    taints: Sequence[trees.Tree]
    before: offers.Offer
    # What the node will advertise, or None if that does not change.
    after: offers.Offer | None = None


@dataclasses.dataclass(frozen=True)
class Claim:
    """A pod that requests GPUs, or one that is declared and does not run."""

    name: str
    node: str | None
    devices: Mapping[str, float]
    # The parts of its spec that the scheduler reads.
    placement: trees.Tree
    # The NIMService that the pod belongs to, as `namespace/name`.
    service: str | None = None


def claim(pod: trees.Tree, devices: Mapping[str, float]) -> Claim:
    metadata, labels = pod["metadata"], pod["metadata"].get("labels", {})
    is_nim = labels.get("app.kubernetes.io/part-of") == "nim-service"
    return Claim(
        f"{metadata['namespace']}/{metadata['name']}",
        pod["spec"].get("nodeName"),
        devices,
        {field: pod["spec"][field] for field in _PLACEMENT if field in pod["spec"]},
        f"{metadata['namespace']}/{labels.get('app.kubernetes.io/instance') or labels.get('app')}" if is_nim else None,
    )


def homeless(places: Sequence[Place], claims: Iterable[Claim]) -> Iterator[tuple[Claim, bool]]:
    """Yield each claim that would fit nowhere, and whether that is only because the suitable nodes would be full."""
    free = {place.name: dict[str, float]((place.after or place.before).resources) for place in places}
    changing = {place.name for place in places if place.after}
    alike = collections.defaultdict(list)
    for each in claims:
        if each.node in free and each.node not in changing:
            _take(free[each.node], each.devices)
        elif each.node in changing or not each.node:
            alike[repr((each.devices, each.placement, not each.node))].append(each)
    for group in sorted(alike.values(), key=lambda group: -sum(group[0].devices.values())):
        first = group[0]
        suited = _suited(places, first, after=True)
        if not (node := next(suited, None)):
            # One that has no place today loses nothing.
            if first.node or any(_suited(places, first, after=False)):
                yield from ((each, False) for each in group)
            continue
        if first.node:
            for each in group:
                while node and not _holds(free[node], each.devices):
                    node = next(suited, None)
                if node:
                    _take(free[node], each.devices)
                else:
                    yield each, True


def _holds(free: Mapping[str, float], devices: Mapping[str, float]) -> bool:
    return all(free.get(name, 0) >= amount for name, amount in devices.items())


def _take(free: dict[str, float], devices: Mapping[str, float]) -> None:
    for name, amount in devices.items():
        free[name] = free.get(name, 0) - amount


def _suited(places: Sequence[Place], wanted: Claim, *, after: bool) -> Iterator[str]:
    """Yield the nodes that would take the claim if they were empty."""
    allows = _scheduling.node_filter(wanted.placement)
    for place in places:
        offer = (after and place.after) or place.before
        if not _holds(offer.resources, wanted.devices):
            continue
        if any(wanted.devices.get(name, 0) > 1 for name in offer.one_each):
            continue
        labels = {**place.labels, offers.PRODUCT: offer.product} if offer.product else place.labels
        # Kubernetes' own taints pass, and a cluster often tolerates NVIDIA's for whoever asks for a GPU.
        lasting = (taint for taint in place.taints if not taint["key"].startswith(("node.kubernetes.io/", "nvidia")))
        if allows(place.name, labels, ()) and all(_scheduling.tolerates(wanted.placement, each) for each in lasting):
            yield place.name
