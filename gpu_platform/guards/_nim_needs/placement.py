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
    if not scene.supplies:
        return
    room = rooms.Room(scene)
    # Many services ask for the same, and each answer may take a look at every node.
    answers: dict[tuple[str, int, int], Finding | None] = {}
    for demand in (each for each in scene.starting if not scene.deployed.runs(each)):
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
    """The finding's key is a field of the spec."""
    asked, whole, sliced, doubt = demand.devices, 0.0, 0.0, None
    needed = demand.fewest_pods or 1
    wants_several = any(asked.get(name, 0) > 1 for name in (rooms.GPU, f"{rooms.GPU}.shared"))
    for seat in room.seats(demand):
        pods = rooms.holds(room.offered(seat.node), asked)
        if asked == {rooms.GPU: 1} and not seat.doubt and room.awaits_uncounted_gpus(seat.node):
            return None
        if not pods:
            doubt = doubt or room.hope(seat.node, asked)
        elif seat.doubt:
            doubt = seat.doubt
        elif wants_several and (rooms.label_count(seat.node, "replicas") or 1) > 1:
            sliced += pods
        elif (whole := whole + pods) >= needed:
            return None

    if (places := int(whole + sliced)) >= needed:
        field, found = "resources", f"asks for {spell(asked)}, and only nodes that share their GPUs have room"
        allowed, next_step = "one share for a pod, since several may be of one GPU", "select nodes with whole GPUs"
    elif places:
        field = "replicas" if places >= demand.group_size else "multiNode.parallelism.pipeline"
        pods = needed if field == "replicas" else demand.group_size
        found = f"needs {pods} pods with {spell(asked)} each, and the nodes that it may use hold {places}"
        allowed, next_step = "as many pods as the nodes hold", "lower it, or add nodes"
    else:
        field, found, allowed, next_step = _obstacle(room, demand)
    hope = (doubt or room.growth) if places < needed else None
    return Finding(
        id="nim-no-node",
        # With room for one replica, it serves.
        severity="warning" if hope or places >= demand.group_size else "error",
        key=field,
        found=f"{found}; {hope}" if hope else found,
        allowed=allowed,
        next_step=f"unless that will do, {next_step}" if hope else next_step,
        subject=":".join([*(f"{name}={n:g}" for name, n in asked.items()), cache.fingerprint(demand.placement)[:8]]),
    )


def _obstacle(room: rooms.Room, demand: _demands.Demand) -> tuple[str, str, str, str]:
    """The field, what was found, what is allowed and the next step, where no node takes even one pod."""
    asked = demand.devices
    selected = [seat.node for seat in room.selected(demand) if not seat.doubt]
    selector = _scheduling.mapping(demand.placement, "nodeSelector")
    has_affinity = bool(_scheduling.node_terms(demand.placement))
    if not selected and (selector or has_affinity or not asked):
        labels = ",".join(f"{key}={value}" for key, value in selector.items())
        found = " and ".join(filter(None, [labels and f"has {labels}", "fits its node affinity" * has_affinity]))
        found = found or ("has an NVIDIA GPU, which a cache selects by default" if demand.is_cache else "has joined")
        field = "affinity" if has_affinity and not selector else "nodeSelector"
        return field, f"no node {found}", "a selection that some node matches", "correct it, or label the nodes"
    if large := [node for node in selected if rooms.holds(room.offered(node), asked)]:
        taints = min((room.barring(demand, node) for node in large), key=len)
        found = f"does not tolerate {', '.join(taints)}, and each node that it could use is tainted"
        return "tolerations", found, "a toleration for each taint of some such node", "add one"
    most = {name: max((room.offered(node).get(name, 0) for node in selected), default=0) for name in asked}
    nodes = "a node that it selects" if selector or has_affinity else "any node"
    found = f"asks for {spell(asked)} in a pod, and the most that {nodes} has is {spell(most)}"
    return "resources", found, "what one node has", "ask for less, or add such a node"


def spell(devices: Mapping[str, float]) -> str:
    return " and ".join(f"{amount:g} {name}" for name, amount in devices.items())


def too_few_for_tensors(scene: Scene) -> Lacks:
    for service in scene.services:
        tensor, gpus = trees.get(service.spec, "multiNode.parallelism.tensor"), service.devices.get(rooms.GPU)
        if isinstance(tensor, int) and gpus and gpus < tensor:
            finding = Finding(
                id="nim-spec",
                severity="warning",
                key=scene.key(service, "resources", "gpus"),
                found=f"gives a pod {gpus:g} {rooms.GPU}, and multiNode.parallelism.tensor has it use {tensor}",
                allowed="as many GPUs in a pod as its tensor parallelism",
                next_step=f"ask for {tensor}",
            )
            yield service, finding


def unquoted_selectors(scene: Scene) -> Lacks:
    is_newer = scene.operator is not None and scene.operator > catalog.nim_needs().operator.unquoted_selectors
    for service in scene.services:
        for name, value in _scheduling.mapping(service.spec, "nodeSelector").items():
            if _is_misread(value):
                finding = Finding(
                    id="nim-spec",
                    severity="warning" if is_newer else "error",
                    key=scene.key(service, "nodeSelector"),
                    found=f'has {name}: "{value}". The NIM Operator drops the quotes, and then cannot make the pods',
                    allowed="a value that YAML reads as text without them",
                    next_step="select by another label or, from operator 3.0 and on one node, by affinity.nodeAffinity",
                    subject=f"{name}={value}",
                )
                yield service, finding


def _is_misread(value: object) -> bool:
    is_label = isinstance(value, str) and re.fullmatch(r"[A-Za-z0-9][\w.-]*", value)
    return bool(is_label) and not isinstance(documents._load_values(str(value).encode()), str)


CHECKS = (no_node, too_few_for_tensors, unquoted_selectors)
