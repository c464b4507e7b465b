"""How the stack's memory, Pulumi's state and the cluster stand to each other."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Literal

from .._ledger import memory, model
from ..cluster import client, discovery, helm_records, kinds, observed
from ..data import late, trees
from ..diffs import objects, releases
from ..releases import changes
from ..runs import _pulumi_state, workspace
from . import observation


def deployed_once(past: memory.Memory) -> set[str]:
    """Return the releases that Pulumi's state may have."""
    return {*past.listed, *(name for name, claim in past.own.releases.items() if claim.first_deployed)}


def last_installs(past: memory.Memory) -> dict[str, str]:
    times = {name: claim.first_deployed for name, claim in past.own.releases.items()}
    return {name: f"{time.timestamp():.0f}" for name, time in times.items() if time}


def registered(past: memory.Memory, facts: model.Facts) -> str | None:
    """Return the name whose record in the control plane is this stack's, so that taking it over locks nobody out."""
    if past.own.restored:
        return past.own.restored.registration
    return facts.registration.cluster_name if facts.registration else None


def added(
    live: observed.Cluster, space: workspace.Workspace, held: observation.Holdings, changing: Sequence[changes.Change]
) -> observed.Cluster:
    """`live`, with what guards need to know of that."""
    past = held.memory
    unrecorded, vanished = held.own.keys() - past.confirmed, space.vanished & past.listed
    state: Literal["read", "unread", "old"] = "unread"
    is_in_doubt = unrecorded or space.vanished or past.is_ahead
    if is_in_doubt and (exported := _pulumi_state.read(space._owner, space.project, space._prefix)):
        unrecorded, vanished = held.own.keys() - exported.releases, space.vanished & exported.releases
        state = "old" if is_old(exported, past) else "read"
    by_hand = {}
    for change in changing:
        if record := past.changed_by_hand(change.prepared.release.id, space.histories):
            by_hand[record.id] = observed.HandChange(memory.describe(record), _differing(record, change))
    return dataclasses.replace(
        live,
        elsewhere=held.elsewhere,
        claimed=frozenset(deployed_once(past)),
        unrecorded=frozenset(unrecorded),
        vanished=frozenset(vanished),
        state=state,
        by_hand=by_hand,
        missing_volumes=missing_volumes(space, past.own.restored),
    )


def is_old(exported: _pulumi_state.State, past: memory.Memory) -> bool:
    stored = past.ledgers.get(past.own.stack)
    if not stored or stored.config is None:
        return False
    return any(stored.facts.part(key) not in (facts, {}) for key, facts in exported.facts.items() if key in model.PARTS)


def _differing(record: helm_records.Record, change: changes.Change) -> list[str]:
    wanted = dict(trees.leaves(late.fill(change.prepared.values, change.known)))
    theirs = dict(trees.leaves(record.values))
    paths = [path for path in theirs | wanted if path and theirs.get(path) != wanted.get(path)]
    return [trees.spell(path) for path in paths if not late.find(wanted.get(path))]


def missing_volumes(space: workspace.Workspace, restored: model.Restored | None) -> dict[str, list[str]]:
    """Return the missing volume claims of each release that has not started since it was restored."""
    found = {}
    for release, wanted in (restored.volumes if restored else {}).items():
        if release in space.histories and space.histories[release].latest._is_stub:
            namespace = release.partition("/")[0]
            present = {item["metadata"]["name"] for item in space.cluster.items(kinds.VOLUME_CLAIM, namespace)}
            # A volume that is reserved for a claim serves as well.
            reserved = (trees.get(item, "spec.claimRef", {}) for item in space.cluster.items(kinds.VOLUME))
            present |= {claim.get("name") for claim in reserved if claim.get("namespace") == namespace}
            found[release] = [f"{namespace}/{name}" for name in wanted if name not in present]
    return found


def vacant(
    cluster: client.Client, served: Mapping[str, discovery.Served], evidence: Mapping[str, releases.Evidence]
) -> set[str]:
    """Return the releases to install that would take over no object.

    Helm takes over only what has a release's marks.
    """

    @functools.cache
    def owners(kind: client.Kind) -> set[str | None]:
        marked = cluster.items(kind, metadata_only=True, labelSelector="app.kubernetes.io/managed-by=Helm")
        return {observed.resource("", item).release for item in marked}

    def is_vacant(name: str, items: Mapping[str, trees.Tree]) -> bool:
        wanted = {f"{item['apiVersion']}/{item['kind']}" for item in items.values() if not objects.hook_events(item)}
        return not any(name in owners(served[each].kind) for each in wanted & served.keys())

    installs = {name: each.after for name, each in evidence.items() if each.diff.action == "install"}
    return {name for name, items in installs.items() if is_vacant(name, items)}
