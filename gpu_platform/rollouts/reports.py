"""A rollout as the preview shows it."""

import collections
from collections.abc import Iterator

from .._pools import offers
from ..problems import _wording
from . import _driver, model


def text(fleet: model.Fleet, window: list[str], most: int = 12) -> str:
    """Empty if no node has to change."""
    if not fleet._is_paced:
        window = [node.name for node in fleet.nodes]
    if lines := list(_lines(fleet, window, most)):
        lines += [*_capacity(fleet._outlook), *_unreached(fleet, most)]
    return "\n".join(lines)


def _lines(fleet: model.Fleet, window: list[str], most: int) -> Iterator[str]:
    unknown = model._unknown(fleet.nodes, window)
    due = [node for node in model.waiting(fleet.nodes, window) if node.state != "unknown"]
    names = {node.name for node in (*due, *unknown)}
    outside = [node for node in fleet.nodes if node.name not in names]
    later = [node.name for node in outside if node.state in ("pending", "failed")]
    unread = [node.name for node in outside if node.state == "unknown"]
    if not fleet._is_paced:
        # The operator neither waits for these nor needs their versions.
        unknown = [node for node in unknown if node.name in fleet._outlook.divided]
    if due or later or unknown or unread:
        what = "pools" if fleet._outlook.pools or fleet._outlook.divided else f"driver {fleet.target}".rstrip()
        yield f"{fleet.key} {what}: {len(due)} of {len(fleet.nodes)} nodes change, {_pace(fleet)}"
    for node in due[:most]:
        evicted = [pod.name for pod in fleet.pods.get(node.name, ()) if pod.evicted]
        evicts = f"evicts {_wording.listed(evicted, most) or 'no pod'}"
        what = f"{node.detail}; another try {evicts}" if evicted else node.detail
        if node.state == "pending":
            what = "; ".join([*_changes(fleet, node), evicts])
        facts = [f"pool {node.pool}"] if node.pool else []
        if _has_driver(fleet, node):
            facts.append(node.version or "unknown")
        yield f"  {node.name} ({', '.join([*facts, node.state])}): {what}"
    if due[most:]:
        yield f"  ... {len(due) - most} more; see `gpuctl nodes`"
    for node in unknown[:most]:
        yield f"  {node.name} (unknown): {node.detail}; the update waits until its version can be read"
    if unknown[most:]:
        yield f"  ... {len(unknown) - most} more are unknown; see `gpuctl nodes`"
    holders = [node.name for node in fleet.nodes if node.takes_a_slot and node.name not in names]
    if due and holders and fleet._is_paced:
        limit = fleet.policy.unavailable_limit(len(fleet.nodes))
        slots = f"{len(holders)} of {limit} slots"
        yield f"  cordoned, not ready or failed, and so taking {slots}: {_wording.listed(holders, most)}"
    if later:
        yield f"  outside the window: {_wording.listed(later, most)}; `gpuctl nodes --approve` takes the next batch"
    if unread:
        is_unasked = _driver.of(fleet).asks_only_the_window
        advice = "`gpuctl nodes --approve` asks the next batch" if is_unasked else "see `gpuctl nodes`"
        yield f"  outside the window, and of unknown version: {_wording.listed(unread, most)}; {advice}"


def _pace(fleet: model.Fleet) -> str:
    if fleet._is_paced:
        where = " in each pool" if fleet._outlook.pools else ""
        tested = ", each with a smoke test" if fleet.policy.smoke_test else ""
        return f"{fleet.policy.canary} first{where}, then {fleet.policy.batch_size} at a time{tested}"
    if fleet._outlook.upgrades_itself or fleet._outlook.divided:
        return "with no canary and no window"
    return "each when someone deletes its driver pod, since autoUpgrade is off"


def _has_driver(fleet: model.Fleet, node: model.Node) -> bool:
    return node.name in fleet._outlook.versions or node.name not in fleet._outlook.divided


def _changes(fleet: model.Fleet, node: model.Node) -> Iterator[str]:
    target = fleet._outlook.versions.get(node.name)
    if fleet._outlook.pools and target and target != node.version:
        yield f"driver {node.version} -> {target}"
    if node.name in fleet._outlook.divided:
        yield node.detail


def _capacity(outlook: model.Outlook) -> Iterator[str]:
    """Of each pool that changes, once all its nodes have."""
    for name in sorted({place.pool or "" for place in outlook.places if place.after}):
        before, after = collections.Counter[str](), collections.Counter[str]()
        for place in (place for place in outlook.places if (place.pool or "") == name):
            before.update(place.before.resources)
            after.update((place.after or place.before).resources)
        yield f"  capacity {f'of the pool {name}' if name else 'outside the pools'}: {offers.change(before, after)}"
        for pool in (pool for pool in outlook.pools if pool.name == name and pool.labels):
            yield f"    for nodes that join later, {pool.joining}, once these are done"


def _unreached(fleet: model.Fleet, most: int) -> Iterator[str]:
    outlook, by_reason = fleet._outlook, collections.defaultdict(list)

    def gets_a_driver(node: model.Node) -> bool:
        is_behind = node.version not in (None, outlook.versions.get(node.name))
        return node.state == "pending" and (is_behind or node.name not in outlook.divided)

    if not any(map(gets_a_driver, fleet.nodes)):
        return
    for name, reason in outlook.unreached.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        yield f"  no driver change reaches {_wording.listed(names, most)}: {reason}"
