"""A node's partition, which is its MIG layout and its sharing: what it is, and what it is to be."""

import dataclasses
from collections.abc import Mapping
from typing import Literal

import pydantic

from .._pools import layouts, offers, sharing, targets
from .._pools.targets import MIG, PLUGIN
from ..cluster import conditions
from ..data import trees
from . import _gpu_nodes, model

MIG_STATE = "nvidia.com/mig.config.state"
# Our label on each node whose partition we have changed, and our annotation with its Record.
MARK, CHANGING, RECORD = "gpu-platform/partitioned", "changing", "gpu-platform/partition"
_METHOD = "nvidia.com/gpu.sharing-strategy"


class Record(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, defer_build=True)

    # The node's labels from before a pool set them. They are restored when no pool sets them any more.
    before: dict[str, str | None] = {}
    # How many GPUs the node has. Its labels stop showing that once the GPUs are divided.
    gpus: int | None = None
    stage: Literal["evicting", "restarting", "applying"] | None = None
    failure: str | None = None
    # Someone else had cordoned the node, so we must not uncordon it.
    keeps_cordon: bool = False


@dataclasses.dataclass(frozen=True)
class Seen:
    body: trees.Tree
    pool: targets.Pool | None
    record: Record
    gpus: layouts.Gpus
    # The labels that are ours to set. None removes one.
    wanted: Mapping[str, str | None]
    # What the node would advertise with those labels, if that is known; or why it cannot have them.
    offer: offers.Offer | None = None
    unfit: str | None = None

    @property
    def name(self) -> str:
        return _gpu_nodes.name(self.body)

    @property
    def labels(self) -> Mapping[str, str]:
        return _gpu_nodes.labels(self.body)

    @property
    def is_managed(self) -> bool:
        return bool(self.wanted or self.record.stage)

    @property
    def lacking(self) -> dict[str, str | None]:
        return {label: value for label, value in self.wanted.items() if self.labels.get(label) != value}

    @property
    def mig_state(self) -> str | None:
        return self.labels.get(MIG_STATE) if MIG in self.wanted else "success"

    @property
    def shortfall(self) -> str | None:
        """How the advertised resources differ from the expected ones. An unhealthy GPU still counts as capacity."""
        if not (usable := _gpu_nodes.amounts(self.body, "allocatable")):
            return "it advertises no GPU"
        if not self.offer:
            return None
        if self.offer.resources not in (usable, _gpu_nodes.amounts(self.body, "capacity")):
            return f"it advertises {offers.spell(usable)}, not {offers.spell(self.offer.resources)}"
        # The label is about whole GPUs, and so says nothing where all are divided.
        method = self.labels.get(_METHOD) if self.offer.resources.keys() & {sharing.GPU} else None
        if method and (method == "mps") != (self.offer.method == "mps"):
            return f"its sharing is {method}, not {self.offer.method}"
        return None

    @property
    def is_well(self) -> bool:
        return not self.lacking and self.mig_state == "success" and not self.shortfall

    @property
    def labels_to_restore(self) -> dict[str, str | None]:
        """The part of `record.before` that the node has not got back yet."""
        own = self.pool.labels if self.pool else {}
        return {label: was for label, was in self.record.before.items() if label in own or label in self.lacking}


def record_of(node: trees.Tree) -> Record:
    try:
        return Record.model_validate_json(trees.get(node, ["metadata", "annotations", RECORD], "{}"))
    except pydantic.ValidationError:
        return Record()


def wanted_labels(labels: Mapping[str, str], pool: targets.Pool | None, record: Record) -> dict[str, str | None]:
    wanted: dict[str, str | None] = {key: None for key in (MIG, PLUGIN) if labels.get(key, "").startswith(targets.OURS)}
    wanted |= {**record.before, **(pool.labels if pool else {})}
    # The MIG manager does nothing about a label that goes away.
    return wanted | ({MIG: layouts.OFF} if MIG in wanted and not wanted[MIG] else {})


def look(node: trees.Tree, pool: targets.Pool | None, menu: offers.Menu) -> Seen:
    labels, record = _gpu_nodes.labels(node), record_of(node)
    gpus = menu.gpus(labels, _gpu_nodes.amounts(node, "capacity").get(sharing.GPU, 0))
    # While a node changes, its labels may tell of one layout and count by another.
    is_settled = not record.stage and labels.get(MIG_STATE, "success") == "success"
    gpus = dataclasses.replace(gpus, count=(gpus.count if is_settled else None) or record.gpus or gpus.count)
    wanted = wanted_labels(labels, pool, record)
    if gpus.has_mig is False and wanted.get(MIG) == layouts.OFF:
        del wanted[MIG]
    seen = Seen(node, pool, record, gpus, wanted)
    try:
        after = {key: value for key, value in {**labels, **wanted}.items() if key in (MIG, PLUGIN) and value}
        return dataclasses.replace(seen, offer=menu.offer(gpus, after) if wanted else None)
    except layouts.UnfitError as error:
        return dataclasses.replace(seen, unfit=str(error))


def judge(seen: Seen) -> model.Node:
    state, detail = _state(seen)
    pool = seen.pool.name if seen.pool else None
    return model.Node(seen.name, state, detail=detail, available=conditions.schedulable(seen.body), pool=pool)


def _state(seen: Seen) -> tuple[model.State, str]:
    stage, lacking = seen.record.stage, seen.lacking
    if seen.record.failure and not seen.is_well:
        return "failed", seen.record.failure
    if seen.mig_state == "failed" and not lacking and stage in (None, "applying"):
        return "failed", f"the MIG manager could not apply {seen.wanted[MIG]}"
    if stage == "applying" and not lacking and seen.mig_state != "success":
        return "working", f"the MIG manager {_progress(seen)}"
    if stage:
        return "working", (stage == "applying" and seen.shortfall) or stage
    if MIG in lacking and not seen.gpus.product:
        return "unknown", "GPU Feature Discovery has not said which GPUs it has"
    if lacking:
        return "pending", _change(seen)
    if seen.mig_state != "success" or not _gpu_nodes.amounts(seen.body, "allocatable"):
        why = seen.shortfall if seen.mig_state == "success" else f"the MIG manager {_progress(seen)}"
        return "unknown" if conditions.schedulable(seen.body) else "idle", str(why)
    return ("pending", seen.shortfall) if seen.shortfall else ("done", "")


def _progress(seen: Seen) -> str:
    return f"says {seen.mig_state}" if seen.mig_state else "has not answered"


def _change(seen: Seen) -> str:
    def spelt(value: str | None) -> str:
        return (value or "none").removeprefix(targets.OURS)

    words = {MIG: "MIG", PLUGIN: "plugin config"}
    steps = [f"{words[key]} {spelt(seen.labels.get(key))} -> {spelt(new)}" for key, new in seen.lacking.items()]
    if seen.offer:
        steps.append(offers.change(_gpu_nodes.amounts(seen.body, "capacity"), seen.offer.resources))
    return "; ".join(steps)
