"""What a change of MIG or sharing would cost the pods that use GPUs."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence

from .._pools import offers, room, targets
from ..data import trees
from ..nim import _demands
from ..problems import _wording
from ..problems.findings import Finding
from ..rollouts import model
from .situation import Situation

_KEY = "gpuOperator.pools"


def no_room(situation: Situation) -> Iterator[Finding]:
    """Warn of GPU pods that would stay Pending after a pool's MIG layout or sharing has changed."""
    for fleet in situation.fleets:
        outlook = fleet._outlook
        if not outlook.places:
            continue
        lost = collections.defaultdict(list)
        for claim, is_crowded in room.homeless(outlook.places, _claims(situation, outlook)):
            name = f"the NIM {claim.service}" if claim.service else claim.name
            lost[is_crowded].append(f"{name} ({offers.spell(claim.devices)})")
        for is_crowded, names in sorted(lost.items()):
            why = "the nodes that suit them would be full" if is_crowded else "no node that suits them offers that"
            yield Finding(
                id="pool-no-room",
                severity="warning",
                key=_KEY,
                found=f"once the pools have changed, {_wording.counted(len(names), 'pod')} would fit nowhere, "
                f"since {why}: {_grouped(names)}",
                next_step="Unless they are meant to stop or more nodes are coming, change their requests and "
                "selectors in the same update, or keep some nodes as they are for them.",
            )


def _grouped(names: Sequence[str]) -> str:
    counts = collections.Counter(names)
    return _wording.listed((f"{count} of {name}" if count > 1 else name for name, count in counts.items()), 12)


def _claims(situation: Situation, outlook: model.Outlook) -> Iterator[room.Claim]:
    """Yield what each GPU pod asks for. A NIM of the config counts as declared, since the update may change it."""
    declared = {}
    for demand in _demands.of(situation.plan.workloads):
        devices = {name: amount for name, amount in demand.devices.items() if name.startswith("nvidia.com/")}
        if not demand.is_cache:
            declared[demand.id] = room.Claim(demand.id, None, devices, demand.placement, demand.id)
    running = {claim.service for claim in outlook.claims}
    for claim in outlook.claims:
        own = declared.get(claim.service or "")
        yield dataclasses.replace(own, node=claim.node) if own and own.devices else claim
    yield from (claim for name, claim in declared.items() if claim.devices and name not in running)


def at_once(situation: Situation) -> Iterator[Finding]:
    """Prevent a device plugin change that would reach nodes outside their turn, under running GPU pods."""
    for fleet in situation.fleets:
        window = set(fleet._window(situation.settings.consent.nodes))
        if ours := [name for name, is_ours in fleet._outlook.at_once.items() if is_ours and name not in window]:
            yield Finding(
                id="pool-at-once",
                key=_KEY,
                found="no pool has sharing or a MIG strategy of its own any more, so the device plugin loses its "
                f"config, and {_wording.listed(ours)} outside the window would change at once",
                next_step="Add those nodes to consent.nodes, so that they go first. "
                "Or give their pool `sharing: {}` until its nodes are done.",
                subject=f"{ours[0]}:window",
            )
        if others := [name for name, is_ours in fleet._outlook.at_once.items() if not is_ours]:
            yield Finding(
                id="pool-at-once",
                key=_KEY,
                found="the device plugin gets another default config or MIG strategy, "
                f"so {_wording.listed(others)} would offer other devices at once, under running GPU pods",
                next_step="First put those nodes in a pool whose settings say what they have now. "
                "Or stop their GPU workloads, then add the waiver to `allow`.",
                subject=f"{others[0]}:default",
            )


def not_reloaded(situation: Situation) -> Iterator[Finding]:
    """Warn of a device plugin config edit that would reach each node only when its pod happens to restart."""
    was, wanted = situation.was("gpu-operator"), situation.wanted.get("gpu-operator")
    if not (was and was.deployed and wanted):
        return
    before, after = (trees.get(each.values, "devicePlugin.config", {}) for each in (was, wanted))
    if trees.get(before, "name") != trees.get(after, "name") or not isinstance(old := trees.get(before, "data"), dict):
        return
    rolled = set()
    for fleet in situation.fleets:
        outlook = fleet._outlook
        changing = {outlook.members.get(name) for name in outlook.divided}
        rolled |= {pool.labels.get(targets.PLUGIN) for pool in outlook.pools if pool.name in changing}
    edited = [name for name, text in old.items() if trees.get(after, ["data", name], text) != text]
    if idle := [name for name in edited if name not in rolled]:
        yield Finding(
            id="sharing-not-reloaded",
            severity="warning",
            key="gpuOperator.values.devicePlugin.config.data",
            found=f"this update edits {', '.join(idle)}, "
            "and no device plugin reads that again until its pod happens to restart",
            next_step="Give the edited entry a new name, and put its nodes in a pool with `sharing: {config: NAME}`.",
        )


GUARDS = (no_room, at_once, not_reloaded)
