"""What a stack has yet to verify. It is in the ledger before the work, so no failed or killed update escapes it."""

from collections.abc import Collection, Mapping, Sequence

from .._ledger import model
from ..operations import verification

# By component, the items to verify: releases, NIM services, nodes and a runbook's step.
Scope = Mapping[str, frozenset[str]]
# The mark of an item that is due whatever the cluster shows.
_DUE = "due"


def opened(earlier: model.Unverified | None, current: model.Marks) -> model.Unverified:
    """Return what an update must verify. Marks that an earlier update left unverified win over the `current` ones."""
    earlier = earlier or model.Unverified()
    return model.Unverified(
        marks={key: marks | earlier.marks.get(key, {}) for key, marks in current.items()},
        failed={key: names for key, names in earlier.failed.items() if key in current},
    )


def scope(unverified: model.Unverified, current: model.Marks, expected: Scope | None = None) -> Scope:
    """Return the items whose marks have changed, together with those that a preview expects to change."""
    due = {}
    for key, before in unverified.marks.items():
        moved = {item for item, mark in before.items() if current.get(key, {}).get(item) != mark}
        due[key] = moved | (expected or {}).get(key, set())
    if "nim" in due:
        services = current["nim"]
        if due.get("nimOperator"):
            # A service without a mark was not created, because `--target` left it out.
            due["nim"] |= {name for name, mark in services.items() if mark}
        due["nim"] &= services.keys()
    return {key: frozenset(items) for key, items in due.items() if items}


def closed(
    unverified: model.Unverified, due: Scope, results: Sequence[verification.Result], postponed: Collection[str] = ()
) -> model.Unverified | None:
    """Return what the next update must still verify. Only a pass clears a failed check; going unchecked does not."""
    failed = {key: names for key, names in unverified.failed.items() if key in postponed}
    for result in results:
        has_failed = result.check in unverified.failed.get(result.component, ())
        if result.outcome == "failed" or (result.outcome == "unchecked" and has_failed):
            failed.setdefault(result.component, []).append(result.check)
    # Each NIM service has a check of its own, under its name.
    items = {key: failed[key] if key == "nim" else due[key] for key in failed} | {key: due[key] for key in postponed}
    marks = {key: dict.fromkeys(sorted(names), _DUE) for key, names in items.items()}
    return model.Unverified(marks=marks, failed=failed) if marks else None
