"""What the next update will do to each object, judged by the cluster and not by Pulumi's state."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from .._ledger import model
from ..cluster import _replies, client, discovery
from ..data import late, trees
from ..desired import _manifests
from ..diffs import releases
from ..diffs.fields import Field
from ..problems import errors
from . import bodies, contents, owners, writing

# `leave`: it goes from the config, and stays in the cluster.
Action = Literal["none", "create", "update", "replace", "delete", "leave"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Change:
    action: Action
    # The manifest's identity.
    id: str
    key: str = _manifests.KEY
    # The object's name, as `Kind namespace/name`.
    name: str
    # The object as it is sent, including its secrets. It is empty for an object that is removed.
    sent: trees.Tree = dataclasses.field(default_factory=dict, repr=False)
    live: trees.Tree | None = dataclasses.field(default=None, repr=False)
    # Whether the cluster serves the kind as a cluster-scoped one.
    is_cluster_wide: bool = False
    # The live object's owner, if that is not this stack's `manifests`.
    owner: owners.Owner | None = None
    is_created: bool = False
    fields: tuple[Field, ...] = ()
    # The immutable fields that force a replacement.
    fixed: tuple[str, ...] = ()
    # The data that its deletion would lose.
    holds: str | None = None
    # Why one that leaves the config is not deleted.
    spared: str | None = None
    # Whether it is to go, and Pulumi's state lacks the step that would remove it.
    is_unrecorded: bool = False

    @property
    def uid(self) -> str:
        return str(trees.get(self.live, "metadata.uid", ""))

    @property
    def subject(self) -> str:
        """The subject of a waiver. It has the UID, so that the waiver does not cover a later object of that name."""
        return f"{self.id}@{self.uid[:8]}"


@dataclasses.dataclass(frozen=True)
class Observer:
    cluster: client.Client
    served: Mapping[str, discovery.Served]
    stack: str
    ledgers: Mapping[str, model.Ledger]
    known: Mapping[late.Token, str] = dataclasses.field(repr=False)

    @property
    def records(self) -> Mapping[str, model.Manifest]:
        return self.ledgers[self.stack].manifests if self.stack in self.ledgers else {}

    def declared(self, manifest: _manifests.Manifest) -> Change:
        """Return the change to an object that the config declares. If nothing changes, that takes one read."""
        body, record = bodies.Body(manifest.item, self.stack, self.known), self.records.get(manifest.id)
        place = next(bodies.places(self.served, manifest.item), None)
        shown = place.namespace if place else trees.get(manifest.item, "metadata.namespace")
        change = Change(
            action="create",
            id=manifest.id,
            key=manifest.key,
            name=bodies.label(manifest.item["kind"], manifest.name, shown),
            sent=body.sent(place.namespace if place else manifest.namespace),
            is_cluster_wide=bool(place and not place.namespace),
        )
        if not place or not (live := place.read(self.cluster)):
            return dataclasses.replace(change, action="none") if writing.has_run(record, body) else change
        owner = owners.other(live, self.stack, self.ledgers.values())
        is_created = any(writing.has_created(ledger, live) for ledger in self.ledgers.values())
        change = dataclasses.replace(change, live=live, owner=owner, is_created=is_created)
        if not owner and body.was_written(live):
            return dataclasses.replace(change, action="none")
        result, fixed = self._tried(place, change.sent)
        edits = body.changes(live, result or trees.merge(live, change.sent), record.secret_fields if record else ())
        if not result:
            # Only the server can tell a field that is removed from one that it fills in again.
            edits = tuple(edit for edit in edits if edit.after is not None)
            edits += tuple(Field(at, "...", "...") for at in fixed if not any(e.path.startswith(at) for e in edits))
        holds = contents.held(self.cluster, live) if fixed else None
        return dataclasses.replace(
            change, action="replace" if fixed else "update", fields=edits, fixed=fixed, holds=holds
        )

    def _tried(self, place: bodies.Place, sent: trees.Tree) -> tuple[trees.Tree | None, tuple[str, ...]]:
        """Try the write. Return the resulting object, or else the immutable fields that force a replacement."""
        if late.find(sent) or place.kind.api_version != sent["apiVersion"]:
            return None, ()
        try:
            return bodies.applied(self.cluster, place, sent, dry_run=True), ()
        except errors.ClusterError as error:
            reply = _replies.of(error)
        is_replaced = writing.needs_replacing(self.cluster, place, sent, reply)
        return None, tuple(dict.fromkeys(cause.field for cause in reply.causes if cause.field and is_replaced))

    def dropped(self, declared: Sequence[Change]) -> Iterator[Change]:
        """Yield a change for each object that the stack has and the config no longer declares."""
        ids, uids = {change.id for change in declared}, {change.uid for change in declared}
        deleted: list[str] = []
        # A CRD comes after the objects that may be all that it holds.
        for name, record in sorted(self.records.items(), key=lambda pair: pair[1].kind == "CustomResourceDefinition"):
            found = name not in ids and writing.find_own(self.cluster, self.served, record, self.stack, self.ledgers)
            if not found or (live := found[1])["metadata"]["uid"] in uids:
                continue
            spared = writing.why_spared(record, live, self.stack)
            if not spared:
                deleted.append(live["metadata"]["uid"])
            yield Change(
                action="leave" if spared else "delete",
                id=name,
                name=bodies.label(record.kind, record.name, record.namespace),
                live=live,
                spared=spared,
                holds=None if spared else contents.held(self.cluster, live, deleted),
            )


def diffs(changes: Sequence[Change]) -> list[releases.Diff]:
    """Return one diff for all manifests, shaped like a release's. A replaced object is both removed and added."""

    def names(*actions: Action) -> tuple[str, ...]:
        return tuple(change.name for change in changes if change.action in actions and not change.is_unrecorded)

    edited = [change for change in changes if change.action in ("update", "replace")]
    if not names("create", "update", "replace", "delete"):
        return []
    diff = releases.Diff(
        release=_manifests.KEY,
        action="upgrade",
        chart="",
        added=names("create", "replace"),
        changed=tuple(releases.Changed(change.name, change.fields) for change in edited),
        removed=names("delete", "replace"),
    )
    return [diff]
