"""A rollout as the preview shows it."""

from collections.abc import Iterator

from . import _driver, model


def text(fleet: model.Fleet, window: list[str], most: int = 12) -> str:
    """Empty if no node has to change."""
    return "\n".join(_lines(fleet, window, most))


def _lines(fleet: model.Fleet, window: list[str], most: int) -> Iterator[str]:
    unknown = model._unknown(fleet.nodes, window)
    due = [node for node in model.waiting(fleet.nodes, window) if node.state != "unknown"]
    names = {node.name for node in (*due, *unknown)}
    outside = [node for node in fleet.nodes if node.name not in names]
    later = [node.name for node in outside if node.state in ("pending", "failed")]
    unread = [node.name for node in outside if node.state == "unknown"]
    if due or later or unknown or unread:
        pace = f"{fleet.policy.canary} first, then {fleet.policy.batch_size} at a time"
        pace += ", each with a smoke test" * bool(fleet.policy.smoke_test)
        yield f"{fleet.key} driver {fleet.target}: {len(due)} of {len(fleet.nodes)} nodes change, {pace}"
    for node in due[:most]:
        evicted = [pod.name for pod in fleet.pods.get(node.name, ()) if pod.evicted]
        evicts = f"evicts {_some(evicted, most) or 'no pod'}"
        what = evicts if node.state == "pending" else node.detail + f"; another try {evicts}" * bool(evicted)
        yield f"  {node.name} ({node.version or 'unknown'}, {node.state}): {what}"
    if due[most:]:
        yield f"  ... {len(due) - most} more; see `gpuctl nodes`"
    for node in unknown[:most]:
        yield f"  {node.name} (unknown): {node.detail}; the update waits until its version can be read"
    if unknown[most:]:
        yield f"  ... {len(unknown) - most} more are unknown; see `gpuctl nodes`"
    if due and (holders := [node.name for node in fleet.nodes if node.takes_a_slot and node.name not in names]):
        limit = fleet.policy.unavailable_limit(len(fleet.nodes))
        yield f"  cordoned, not ready or failed, and so taking {len(holders)} of {limit} slots: {_some(holders, most)}"
    if later:
        yield f"  outside the window: {_some(later, most)}; `gpuctl nodes --approve` takes the next batch"
    if unread:
        is_unasked = _driver.of(fleet).asks_only_the_window
        advice = "`gpuctl nodes --approve` asks the next batch" if is_unasked else "see `gpuctl nodes`"
        yield f"  outside the window, and of unknown version: {_some(unread, most)}; {advice}"


def _some(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
