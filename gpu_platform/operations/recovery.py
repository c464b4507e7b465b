"""What to do about each release that a run left unfinished. No step deletes a workload, a volume or a key."""

import dataclasses
from collections.abc import Collection
from typing import Literal

from ..cluster import client, helm_records, hooks, kinds
from ..data import documents, trees


@dataclasses.dataclass(frozen=True, kw_only=True)
class Remedy:
    release: str
    # Helm: mark its pending revision failed; drop the records of an install that never succeeded; or give its data a
    # record again.
    helm: Literal["fail", "forget", "resume"] | None = None
    # Pulumi: take it into state, or drop it from there.
    state: Literal["add", "drop"] | None = None
    # Empty Secrets that its install hooks made, and would fail on.
    empty_secrets: tuple[str, ...] = ()
    manual: str | None = None

    def __str__(self) -> str:
        steps = {
            "fail": "mark Helm's pending revision as failed",
            "forget": "drop Helm's record, so that the next update installs it afresh over the objects that it has",
            "resume": "give it a Helm record again, so that the next update goes on with its data",
            "add": "record it in Pulumi's state",
            "drop": "remove it from Pulumi's state",
        }
        said = [steps[step] for step in (self.helm, self.state) if step]
        said += [f"delete the empty Secret {name}" for name in self.empty_secrets]
        return f"{self.release}: {'; '.join(filter(None, [*said, self.manual]))}"


def hook_secrets(cluster: client.Client, record: helm_records.Record) -> dict[str, bool]:
    """Return, for each Secret that an install-only hook created empty, whether it has content now."""
    found = {}
    for hook in hooks.install_only(record):
        if hook["kind"] != "Secret":
            continue
        made = documents.load_manifests(hook["manifest"])[0]
        live = cluster.get(kinds.SECRET, hook["name"], record.namespace)
        if live and not any({**trees.get(made, "data", {}), **trees.get(made, "stringData", {})}.values()):
            found[hook["name"]] = any(trees.get(live, "data", {}).values())
    return found


def remedy(
    release: str,
    history: helm_records.History | None,
    *,
    secrets: dict[str, bool],
    skipped: Collection[str],
    in_state: bool,
    pending_create: bool = False,
) -> Remedy | None:
    """Return the remedy for a release, or None if it needs none.

    `skipped` names its install-only hooks that have not succeeded yet. `pending_create` has no effect.
    """
    if history is None:
        return Remedy(release=release, state="drop") if in_state else None
    keys = [name for name, filled in secrets.items() if filled]
    if skipped and not keys and not history.deployed:
        return Remedy(release=release, helm="forget", state="drop" if in_state else None, empty_secrets=tuple(secrets))

    manual = None
    if skipped and keys:
        manual = (
            f"{keys[0]} holds a key, so it is not installed afresh. Finish {', '.join(skipped)} by hand, "
            "then waive the next preview's half-installed"
        )
    found = Remedy(
        release=release,
        helm="fail" if history.latest.pending else None,
        state=None if in_state else "add",
        manual=manual,
    )
    return found if found != Remedy(release=release) else None


def apply(cluster: client.Client, chosen: Remedy, record: helm_records.Record) -> None:
    """Make the remedy's changes in the cluster. The caller changes Pulumi's state."""
    for name in chosen.empty_secrets:
        live = cluster.get(kinds.SECRET, name, record.namespace)
        if live and not any(trees.get(live, "data", {}).values()):
            # If a Job writes a key into it this very moment, the deletion fails.
            unchanged = {"resourceVersion": live["metadata"]["resourceVersion"]}
            cluster.delete(kinds.SECRET, name, record.namespace, preconditions=unchanged)
    if chosen.helm == "fail":
        helm_records.mark_failed(cluster, record)
    elif chosen.helm == "forget":
        helm_records.forget(cluster, record)
