"""What a change of MIG or sharing would cost the pods that use GPUs."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence

from .._pools import offers, room, targets
from ..data import trees
from ..nim import _demands
from ..problems.findings import Finding
from ..rollouts import model
from ..rollouts.reports import _some
from .situation import Situation

_KEY = "gpuOperator.pools"


def no_room(situation: Situation) -> Iterator[Finding]:
    for outlook in (fleet._outlook for fleet in situation.fleets if fleet._outlook.places):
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
                found=f"once the pools have changed, {len(names)} pods would fit nowhere, since {why}: "
                + _counted(names),
                allowed="that, if they are to stop or other nodes are to come",
                next_step="change their requests and selectors with the pools, or keep nodes as they are for them",
            )


def _counted(names: Sequence[str]) -> str:
    return _some([f"{n} of {name}" if n > 1 else name for name, n in collections.Counter(names).items()], 12)


def _claims(situation: Situation, outlook: model.Outlook) -> Iterator[room.Claim]:
    """A NIM that the config declares counts as it is declared, since the update may change its requests too."""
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
    for fleet in situation.fleets:
        window = set(fleet._window(situation.settings.consent.nodes))
        if ours := [name for name, is_ours in fleet._outlook.at_once.items() if is_ours and name not in window]:
            yield Finding(
                id="pool-at-once",
                key=_KEY,
                found="no pool has sharing or a MIG strategy of its own any more, so the device plugin loses its "
                f"config, and {_some(ours, 5)} outside the window would change at once",
                allowed="that update with all those nodes in the window, where they go first",
                next_step="add them to consent.nodes; or give their pool `sharing: {}` until its nodes are done",
                subject=f"{ours[0]}:window",
            )
        if others := [name for name, is_ours in fleet._outlook.at_once.items() if not is_ours]:
            yield Finding(
                id="pool-at-once",
                key=_KEY,
                found=f"the device plugin gets another default config or MIG strategy, so {_some(others, 5)} would "
                "offer other devices at once, under running GPU pods",
                allowed="a change that reaches each node by its own label",
                next_step="first put those nodes in a pool that says what they have now; or stop their GPU "
                "workloads, and waive this",
                subject=f"{others[0]}:default",
            )


def not_reloaded(situation: Situation) -> Iterator[Finding]:
    was, wanted = situation.was("gpu-operator"), situation.wanted.get("gpu-operator")
    if not (was and was.deployed and wanted):
        return
    before, after = (trees.get(each.values, "devicePlugin.config", {}) for each in (was, wanted))
    if trees.get(before, "name") != trees.get(after, "name") or not isinstance(old := trees.get(before, "data"), dict):
        return
    rolled = set()
    for outlook in (fleet._outlook for fleet in situation.fleets):
        changing = {outlook.members.get(name) for name in outlook.divided}
        rolled |= {pool.labels.get(targets.PLUGIN) for pool in outlook.pools if pool.name in changing}
    edited = [name for name, text in old.items() if trees.get(after, ["data", name], text) != text]
    if idle := [name for name in edited if name not in rolled]:
        yield Finding(
            id="sharing-not-reloaded",
            severity="warning",
            key="gpuOperator.values.devicePlugin.config.data",
            found=f"changes {', '.join(idle)}, which no device plugin reads again until its pod happens to restart",
            allowed="an edit that a rollout carries to the nodes",
            next_step="give the edited entry a new name, and its nodes a pool with `sharing: {config: NAME}`",
        )


GUARDS = (no_room, at_once, not_reloaded)
