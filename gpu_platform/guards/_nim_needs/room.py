"""Which nodes a workload's pods may go to, and how many devices those have or may get. Other pods are not counted."""

import dataclasses
import functools
import math
import re
from collections.abc import Iterator, Mapping

from ... import catalog
from ...cluster import _scheduling, observed
from ...diffs import releases
from ...images import _drivers
from ...nim import _demands
from .scene import Scene

GPU = "nvidia.com/gpu"
_STATE = "nvidia.com/gpu-driver-upgrade-state"
_DIVIDES = re.compile(r"spec\.(devicePlugin\.config|mig\.|migManager\.config)")
_ARRIVING = "the GPU Operator, which this update installs, has yet to find and label the GPUs"


@dataclasses.dataclass(frozen=True)
class Seat:
    """A node that a workload may use."""

    node: observed.Node
    # Why it may turn out that the workload cannot use it.
    uncertainty: str | None = None


def holds(offered: Mapping[str, float], asked: Mapping[str, float]) -> float:
    """Return how many times the offered devices cover the asked ones."""
    return min((offered.get(name, 0) // amount for name, amount in asked.items()), default=math.inf)


def label_count(node: observed.Node, name: str) -> int | None:
    text = node.labels.get(f"{GPU}.{name}", "")
    return int(text) if text.isdecimal() else None


class Room:
    """The cluster's nodes, with the devices that each offers or will offer after this update."""

    def __init__(self, scene: Scene) -> None:
        assert scene.supplies
        self._scene, self._supplies, self.nodes = scene, scene.supplies, scene.supplies.nodes
        self._usable: dict[str, dict[str, observed.Node]] = {}
        situation = scene.situation
        release, was = situation.wanted.get("gpu-operator"), situation.was("gpu-operator")
        self._is_arriving = bool(release and not (was and was.deployed))
        # Until something announces a GPU, any node may have some.
        self._is_blind = self._is_arriving and not any(map(_announces, self.nodes))
        evidence = situation.evidence.get(release.id) if release else None
        self._is_redivided = bool(evidence and _changes_division(evidence))
        # What each node's pool is yet to make it offer.
        self._coming: dict[str, Mapping[str, float]] = {}
        for fleet in situation.fleets:
            self._coming |= {place.name: place.after.resources for place in fleet._outlook.places if place.after}

    @functools.cached_property
    def _cloud(self) -> str | None:
        managed = catalog.nim_needs().nodes.managed
        if (platform := self._scene.situation.settings.platform) in managed:
            return platform
        labels: set[str] = set()
        for node in self.nodes:
            labels.update(node.labels)
        return next((name for name, sign in managed.items() if any(each.startswith(sign) for each in labels)), None)

    @functools.cached_property
    def growth(self) -> str | None:
        """The reason why a node that is missing now may come, if there is one."""
        found = self._scene.installed(catalog.nim_needs().nodes.autoscalers)
        if found or self._supplies.has_cluster_autoscaler:
            return f"{found or 'the cluster autoscaler'} may add such a node"
        return self._cloud and f"a node pool of {self._cloud.upper()} may add such a node"

    def selected(self, demand: _demands.Demand) -> Iterator[Seat]:
        """Yield the nodes whose labels fit the workload, whatever their taints and devices."""
        allows, to_come = _scheduling.node_filter(demand.placement), catalog.nim_needs().nodes.discovered
        wants_gpu_node = demand.is_cache and "nodeSelector" not in demand.placement
        for node in self.nodes:
            if wants_gpu_node:
                if catalog.nim_needs().operator.cache_nodes in node.labels or _drivers.has_gpus(node):
                    yield Seat(node)
                elif self._is_blind:
                    yield Seat(node, _ARRIVING)
            elif allows(node.name, node.labels, ()):
                yield Seat(node)
            elif (self._is_arriving or node.name in self._silent) and allows(node.name, node.labels, to_come):
                yield Seat(node, _ARRIVING if self._is_arriving else self._silent[node.name])

    def barring(self, demand: _demands.Demand, node: observed.Node) -> list[str]:
        """Return the keys of the node's lasting taints that the workload does not tolerate."""
        return [
            taint["key"]
            for taint in node._taints
            if not _scheduling.tolerates(demand.placement, taint)
            and not re.fullmatch(catalog.nim_needs().nodes.passing, taint["key"])
            and not (taint["key"] in demand.devices and self._cloud)
        ]

    def usable(self, demand: _demands.Demand) -> Mapping[str, observed.Node]:
        """Return by name the nodes that take one of its pods, or may. Workloads placed alike share the answer."""
        if demand.shape not in self._usable:
            self._usable[demand.shape] = {
                node.name: node
                for node in (seat.node for seat in self.seats(demand))
                if holds(self.offered(node), demand.devices) or self.hope(node, demand.devices)
            }
        return self._usable[demand.shape]

    def seats(self, demand: _demands.Demand) -> Iterator[Seat]:
        """Yield the nodes whose labels and taints fit the workload, whatever their devices."""
        for seat in self.selected(demand):
            if not (taints := self.barring(demand, seat.node)):
                yield seat
            elif demand.text("runtimeClassName") or demand.devices.keys() >= set(taints):
                yield Seat(seat.node, "its runtime class or the API server may add a toleration")

    @functools.cached_property
    def _silent(self) -> dict[str, str]:
        """The nodes that may have GPUs and announce none, each with the reason."""
        return {
            node.name: _ARRIVING if self._is_arriving else "a GPU node announces no GPUs just now"
            for node in self.nodes
            if not _announces(node) and (self._is_blind or _drivers.has_gpus(node))
        }

    def offered(self, node: observed.Node) -> Mapping[str, float]:
        """Return a node's devices. While it gets its driver, its labels tell what it will announce."""
        if self._awaits_driver(node) and (count := _labelled(node)):
            return {**node._devices, GPU: count}
        return node._devices

    def awaits_uncounted_gpus(self, node: observed.Node) -> bool:
        """Tell whether a node will announce at least one GPU, while nothing says how many."""
        return self._awaits_driver(node) and _drivers.has_gpus(node) and not _labelled(node)

    def _awaits_driver(self, node: observed.Node) -> bool:
        is_changing = node.labels.get(_STATE, "") not in ("", "upgrade-done", "upgrade-failed")
        return node.name in self._silent and (self._is_arriving or is_changing)

    def hope(self, node: observed.Node, asked: Mapping[str, float]) -> str | None:
        """Say why a node that has too few devices may get enough, if it may."""
        offered = self.offered(node)
        reasons = [self._hope(node, name, amount) for name, amount in asked.items() if offered.get(name, 0) < amount]
        return reasons[0] if reasons and all(reasons) else None

    def _hope(self, node: observed.Node, resource: str, amount: float) -> str | None:
        if resource.startswith("nvidia.com/") and (node.name in self._silent or _announces(node)):
            if amount <= self._coming.get(node.name, {}).get(resource, 0):
                return "its pool's MIG layout or sharing has yet to reach the node"
            if self._is_redivided:
                return "this update changes how the GPU Operator divides GPUs"
            if node.name in self._silent and (resource != GPU or amount <= (_labelled(node) or math.inf)):
                return self._silent[node.name]
            if resource.startswith("nvidia.com/mig-") and resource not in node._devices:
                return "a MIG layout may yet make such slices"
        is_known = resource == GPU or resource.startswith("nvidia.com/mig-") or resource in self._resources
        return None if is_known else f"a device plugin or a scheduler may yet provide {resource}"

    @functools.cached_property
    def _resources(self) -> set[str]:
        names: set[str] = set()
        for node in self.nodes:
            names.update(node._devices)
        return names


def _changes_division(evidence: releases.Evidence) -> bool:
    """Tell whether an update of the GPU Operator changes its MIG or sharing settings."""
    for name, edits in evidence.changes.items():
        paths = [edit.path for edit in edits if not edit.path.startswith("metadata")]
        if any(name.startswith("ConfigMap ") or _DIVIDES.match(path) for path in paths):
            return True
    return False


def _announces(node: observed.Node) -> bool:
    return any(name.startswith("nvidia.com/") for name in node._devices)


def _labelled(node: observed.Node) -> int:
    return (label_count(node, "count") or 0) * (label_count(node, "replicas") or 1)
