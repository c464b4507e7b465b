"""Live objects against the manifests that were last applied, which Pulumi's state has."""

import dataclasses
import urllib.parse

from .._ledger import storage
from .._manifests import bodies, owners, writing
from ..cluster import _replies, client, kinds
from ..data import trees
from ..desired import _manifests
from ..diffs.fields import Field
from ..problems import errors
from . import drift


@dataclasses.dataclass(frozen=True, kw_only=True)
class Drift(drift.Drift):
    body: bodies.Body | None = dataclasses.field(default=None, repr=False)

    def _mend(self, cluster: client.Client) -> None:
        assert self.body
        if self.deleted:
            # The ledger must learn that the new object is the stack's own work.
            writing.write(cluster, self.body)
        else:
            super()._mend(cluster)


def find(cluster: client.Client, body: bodies.Body) -> list[drift.Drift]:
    ledgers = storage.read_all(cluster)
    record = ledgers[body.stack].manifests.get(_manifests.identity(body.item)) if body.stack in ledgers else None
    if not record:
        return []
    place, name = writing.place_of(record), bodies.label(record.kind, record.name, record.namespace)
    found = Drift(release=_manifests.KEY, name=name, body=body)
    live = place.read(cluster)
    if not live and writing.has_run(record, body):
        return []
    sent = body.sent(place.namespace)
    repair = ("PATCH", f"{place.path}?{urllib.parse.urlencode(bodies.FORCED)}", sent, bodies.APPLY)
    if not live:
        return [dataclasses.replace(found, deleted=True, repair=repair)]
    if owner := owners.other(live, body.stack, ledgers.values()):
        return [dataclasses.replace(found, name=f"{name}, which {owner}")]
    if _is_scaled(cluster, live) and trees.get(sent, "spec.replicas") is not None:
        sent["spec"] = sent["spec"] | {"replicas": live["spec"]["replicas"]}
    try:
        mended = bodies.applied(cluster, place, sent, dry_run=True)
    except errors.ClusterError as error:
        if _replies.of(error).outcome != "invalid":
            raise errors.PlatformError(f"{name} could not be compared: {body.secrets.scrub(str(error))}") from None
        return [dataclasses.replace(found, fields=(Field("(immutable fields)", "...", "..."),))]
    edits = body.changes(live, mended, record.secret_fields)
    return [dataclasses.replace(found, fields=edits, repair=repair)] if edits else []


def _is_scaled(cluster: client.Client, live: trees.Tree) -> bool:
    if trees.get(live, "spec.replicas") is None:
        return False
    targets = (
        each["spec"]["scaleTargetRef"] for each in cluster.items(kinds.AUTOSCALER, live["metadata"].get("namespace"))
    )
    return any((target["kind"], target["name"]) == (live["kind"], live["metadata"]["name"]) for target in targets)
