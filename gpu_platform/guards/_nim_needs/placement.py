"""Workloads whose pods would find no node."""

import dataclasses
import re
from collections.abc import Mapping

from ... import catalog
from ...cluster import _scheduling
from ...data import documents, trees
from ...files import cache
from ...nim import _demands
from ...problems.findings import Finding
from . import room as rooms
from .scene import Lacks, Scene


def no_node(scene: Scene) -> Lacks:
    """Prevent a workload whose pods would stay Pending, because no node fits them even when it is empty."""
    if not scene.supplies:
        return
    room = rooms.Room(scene)
    # Many services ask for the same, and each answer may take a look at every node.
    answers: dict[tuple[str, int, int], Finding | None] = {}
    for demand in scene.starting:
        if scene.deployed.runs(demand):
            continue
        question = demand.shape, demand.group_size, demand.fewest_pods
        if question not in answers:
            answers[question] = _judge(room, demand)
        if finding := answers[question]:
            short = {"resources": "gpus" if rooms.GPU in demand.devices else None, "replicas": "replicas"}
            if finding.key == "replicas" and demand.autoscaled:
                key = scene.key(demand, "scale.hpa.minReplicas", "autoscale.minReplicas")
            else:
                key = scene.key(demand, finding.key, short.get(finding.key))
            yield demand, dataclasses.replace(finding, key=key)


def _judge(room: rooms.Room, demand: _demands.Demand) -> Finding | None:
    """Return a finding if the nodes cannot hold the workload's pods. Its key is a field of the spec."""
    asked, needed = demand.devices, demand.fewest_pods or 1
    on_whole_gpus, on_shared_gpus, uncertainty = 0.0, 0.0, None
    wants_several = any(asked.get(name, 0) > 1 for name in (rooms.GPU, f"{rooms.GPU}.shared"))
    for seat in room.seats(demand):
        pods = rooms.holds(room.offered(seat.node), asked)
        if asked == {rooms.GPU: 1} and not seat.uncertainty and room.awaits_uncounted_gpus(seat.node):
            return None
        if not pods:
            uncertainty = uncertainty or room.hope(seat.node, asked)
        elif seat.uncertainty:
            uncertainty = seat.uncertainty
        elif wants_several and (rooms.label_count(seat.node, "replicas") or 1) > 1:
            on_shared_gpus += pods
        else:
            on_whole_gpus += pods
            if on_whole_gpus >= needed:
                return None

    places = int(on_whole_gpus + on_shared_gpus)
    if places >= needed:
        field = "resources"
        found = (
            f"a pod asks for {spell(asked)}, and only nodes that share their GPUs have room, "
            "where several shares may be of one GPU"
        )
        advice = "select nodes with whole GPUs, or ask for one share"
    elif places:
        field = "replicas" if places >= demand.group_size else "multiNode.parallelism.pipeline"
        pods = needed if field == "replicas" else demand.group_size
        found = f"the service needs {pods} pods with {spell(asked)} each, and the nodes that it may use hold {places}"
        advice = "ask for fewer pods, or add nodes"
    else:
        field, found, advice = _obstacle(room, demand)
    hope = (uncertainty or room.growth) if places < needed else None
    return Finding(
        id="nim-no-node",
        # With room for one replica, it serves.
        severity="warning" if hope or places >= demand.group_size else "error",
        key=field,
        found=f"{found}. However, {hope}" if hope else found,
        next_step=f"If the pods stay Pending, {advice}." if hope else f"{advice[0].upper()}{advice[1:]}.",
        subject=":".join([*(f"{name}={n:g}" for name, n in asked.items()), cache.fingerprint(demand.placement)[:8]]),
    )


def _obstacle(room: rooms.Room, demand: _demands.Demand) -> tuple[str, str, str]:
    """Return the field, what was found and the advice, for a workload of which no node takes even one pod."""
    asked = demand.devices
    selected = [seat.node for seat in room.selected(demand) if not seat.uncertainty]
    selector = _scheduling.mapping(demand.placement, "nodeSelector")
    has_affinity = bool(_scheduling.node_terms(demand.placement))
    if not selected and (selector or has_affinity or not asked):
        conditions = []
        if selector:
            conditions.append("has " + ",".join(f"{key}={value}" for key, value in selector.items()))
        if has_affinity:
            conditions.append("fits its node affinity")
        if not conditions:
            conditions.append(
                "has an NVIDIA GPU, which a cache selects by default" if demand.is_cache else "has joined"
            )
        field = "affinity" if has_affinity and not selector else "nodeSelector"
        return field, f"no node {' and '.join(conditions)}", f"correct spec.{field}, or label the nodes"
    if large := [node for node in selected if rooms.holds(room.offered(node), asked)]:
        fewest = min((room.barring(demand, node) for node in large), key=len)
        taints = ", ".join(fewest)
        found = f"the pod does not tolerate {taints}, and each node that it could use is tainted"
        return "tolerations", found, f"add a toleration for {taints} to spec.tolerations"
    most = {name: max((room.offered(node).get(name, 0) for node in selected), default=0) for name in asked}
    nodes = "a node that it selects" if selector or has_affinity else "any node"
    found = f"the workload asks for {spell(asked)} in a pod, and the most that {nodes} has is {spell(most)}"
    return "resources", found, "ask for less in each pod, or add a node that has that many"


def spell(devices: Mapping[str, float]) -> str:
    """Return amounts of devices in words, as in "8 nvidia.com/gpu"."""
    return " and ".join(f"{amount:g} {name}" for name, amount in devices.items())


def too_few_for_tensors(scene: Scene) -> Lacks:
    """Warn of a multi-node service whose model would not load, because a pod has fewer GPUs than it uses."""
    for service in scene.services:
        tensor, gpus = trees.get(service.spec, "multiNode.parallelism.tensor"), service.devices.get(rooms.GPU)
        if isinstance(tensor, int) and gpus and gpus < tensor:
            finding = Finding(
                id="nim-spec",
                severity="warning",
                key=scene.key(service, "resources", "gpus"),
                found=f"a pod gets {gpus:g} {rooms.GPU}, and multiNode.parallelism.tensor makes it use {tensor}",
                next_step=f"Ask for {tensor} GPUs, or lower spec.multiNode.parallelism.tensor.",
            )
            yield service, finding


def unquoted_selectors(scene: Scene) -> Lacks:
    """Prevent a node selector that the NIM Operator would misread as a boolean or a number, and so make no pods."""
    is_newer = scene.operator is not None and scene.operator > catalog.nim_needs().operator.unquoted_selectors
    for service in scene.services:
        for name, value in _scheduling.mapping(service.spec, "nodeSelector").items():
            if _is_misread(value):
                finding = Finding(
                    id="nim-spec",
                    severity="warning" if is_newer else "error",
                    key=scene.key(service, "nodeSelector"),
                    found=f'the selector has {name}: "{value}". The NIM Operator drops the quotes, '
                    "reads the value as a boolean or a number, and then cannot make the pods",
                    next_step="Select by another label. From NIM Operator 3.0 on, "
                    "a service on one node can use spec.affinity.nodeAffinity instead.",
                    subject=f"{name}={value}",
                )
                yield service, finding


def _is_misread(value: object) -> bool:
    is_label = isinstance(value, str) and re.fullmatch(r"[A-Za-z0-9][\w.-]*", value)
    return bool(is_label) and not isinstance(documents._load_values(str(value).encode()), str)


CHECKS = (no_node, too_few_for_tensors, unquoted_selectors)
