"""Writing and removing one object. Each looks at the cluster first, since `pulumi destroy` runs no guard."""

import time
from collections.abc import Mapping, Sequence

from .._ledger import model, storage
from ..cluster import _replies, client, conditions, discovery
from ..data import trees
from ..desired import _manifests
from ..problems import errors
from . import bodies, contents, owners

# For a kind to be served, a webhook to answer, or finalizers to clear.
_SECONDS = 180
# Admission looks for this, and a controller makes it shortly after its namespace.
_NO_ACCOUNT_YET = "error looking up service account"


def place_of(record: model.Manifest) -> bodies.Place:
    return bodies.Place(client.Kind(record.api_version, record.plural), record.name, record.namespace)


def has_run(record: model.Manifest | None, body: bodies.Body) -> bool:
    """Return whether this is a Job that has already run. If it was cleaned up, creating it would run it again."""
    return bool(record and record.digest == body.digest and _manifests.kind_of(body.item) == "batch/Job")


def is_done(cluster: client.Client, body: bodies.Body) -> bool:
    record = _record(storage.read(cluster, body.stack), body)
    if not record or record.digest != body.digest:
        return False
    live = place_of(record).read(cluster)
    return body.was_written(live) if live else has_run(record, body)


def needs_replacing(cluster: client.Client, place: bodies.Place, sent: trees.Tree, reply: _replies.Reply) -> bool:
    """Return whether a rejected apply changes an immutable field: it is invalid as a change, yet valid if new."""
    if reply.outcome != "invalid" or not any(cause.field for cause in reply.causes):
        return False
    anew = _replies.dry_run(cluster, "POST", place.kind.path(place.namespace), sent)
    return anew.outcome == "exists" or "already allocated" in anew.message


def write(cluster: client.Client, body: bodies.Body) -> None:
    place = _served_place(cluster, body.item)
    name, sent = bodies.label(body.item["kind"], place.name, place.namespace), body.sent(place.namespace)
    live = place.read(cluster)
    if live and trees.get(live, "metadata.deletionTimestamp"):
        _await_deletion(cluster, place, live)
        live = None
    ledgers = storage.read_all(cluster)
    if not live and has_run(_record(ledgers.get(body.stack), body), body):
        return
    permits = _permits(ledgers.get(body.stack), live)
    if live and (owner := owners.other(live, body.stack, ledgers.values())) and "take" not in permits:
        raise errors.PlatformError(f"{name} {owner}, so it was not written. See `pulumi preview`.")
    is_proven = not live or any(has_created(ledger, live) for ledger in ledgers.values())
    _claim(cluster, body, place, live, is_created=is_proven)

    result = _applied_patiently(cluster, place, sent)
    may_replace = "delete" in permits or (is_proven and contents.is_disposable(sent))
    if live and may_replace and isinstance(result, _replies.Reply) and needs_replacing(cluster, place, sent, result):
        _delete(cluster, place, live)
        _claim(cluster, body, place, None, is_created=True)
        result = _applied_patiently(cluster, place, sent)
    if isinstance(result, _replies.Reply):
        # Pulumi stores the error, and the server may quote a value in any form.
        fields = ", ".join(cause.field for cause in result.causes if cause.field) or "its content"
        said = "; ".join(": ".join(filter(None, [cause.field, cause.message])) for cause in result.causes)
        reason = f"see `gpuctl diff` about {fields}" if _is_sensitive(body, ledgers.get(body.stack)) else said
        raise errors.PlatformError(f"The API server did not take {name} ({result.outcome}): {reason}")

    uid = result["metadata"]["uid"]
    _edit_record(cluster, body, uid=uid, digest=body.digest, secret_fields=body.secret_fields)
    for ledger in ledgers.values():
        if live and ledger.stack != body.stack and _without(ledger, live) != ledger:
            storage.change(cluster, ledger.stack, lambda theirs: _without(theirs, live))
    if _manifests.kind_of(body.item) == _manifests.CRD:
        client.wait(
            lambda: conditions.holds(place.read(cluster), "Established"),
            seconds=_SECONDS,
            failure=lambda: f"{name} is not established.",
        )


def _served_place(cluster: client.Client, item: trees.Tree) -> bodies.Place:
    def found() -> bodies.Place | None:
        place = next(bodies.places(discovery.served(cluster), item), None)
        return place if place and place.kind.api_version == item["apiVersion"] else None

    wanted = f"{item['kind']} of {item['apiVersion']}"
    return client.wait(found, seconds=_SECONDS, failure=lambda: f"the cluster does not serve {wanted}.")


def _applied_patiently(cluster: client.Client, place: bodies.Place, sent: trees.Tree) -> trees.Tree | _replies.Reply:
    """Apply the object, and return it or the final rejection. It retries, because a new webhook may not answer yet."""
    deadline = time.monotonic() + _SECONDS
    while True:
        try:
            return bodies.applied(cluster, place, sent)
        except errors.ClusterError as error:
            reply = _replies.of(error)
        may_pass = reply.outcome in ("unknown", "absent") or _NO_ACCOUNT_YET in reply.message
        if not may_pass or time.monotonic() > deadline:
            return reply
        time.sleep(1)


def _record(ledger: model.Ledger | None, body: bodies.Body) -> model.Manifest | None:
    return ledger.manifests.get(_manifests.identity(body.item)) if ledger else None


def _is_sensitive(body: bodies.Body, ledger: model.Ledger | None) -> bool:
    record = _record(ledger, body)
    return bool(body.item["kind"] == "Secret" or body.secret_fields or (record and record.secret_fields))


def _permits(ledger: model.Ledger | None, live: trees.Tree | None) -> list[model.Permit]:
    return ledger.permits.get(live["metadata"]["uid"], []) if ledger and live else []


def has_created(ledger: model.Ledger, live: trees.Tree) -> bool:
    uid = live["metadata"]["uid"]
    records = (record for record in ledger.manifests.values() if is_created(record, live, ledger.stack))
    return any(records) or any(proof.uid == uid for proof in ledger.created)


def is_created(record: model.Manifest, live: trees.Tree, stack: str) -> bool:
    """Return whether the record proves that its stack created this very object."""
    if not record.is_created or not _denotes(record, live):
        return False
    # A run may have died before it could note the UID.
    is_marked = trees.get(live, ["metadata", "annotations", bodies.OWNER]) == stack
    return bool(record.uid == live["metadata"]["uid"]) if record.uid else is_marked


def as_item(record: model.Manifest) -> trees.Tree:
    metadata = {"name": record.name, "namespace": record.namespace}
    return {"apiVersion": record.api_version, "kind": record.kind, "metadata": metadata}


def _denotes(record: model.Manifest, item: trees.Tree) -> bool:
    return _manifests.identity(as_item(record)) == _manifests.identity(item)


def _claim(
    cluster: client.Client, body: bodies.Body, place: bodies.Place, live: trees.Tree | None, *, is_created: bool
) -> None:
    """Record the object in the ledger before it is written, so that a killed run leaves no unrecorded object."""
    name = _manifests.identity(body.item)

    def edit(ledger: model.Ledger) -> model.Ledger:
        once_secret = ledger.manifests[name].secret_fields if name in ledger.manifests else []
        record = model.Manifest(
            api_version=place.kind.api_version,
            plural=place.kind.plural,
            kind=body.item["kind"],
            name=place.name,
            namespace=place.namespace,
            uid=trees.get(live, "metadata.uid"),
            is_created=is_created,
            secret_fields=sorted({*once_secret, *body.secret_fields}),
        )
        # A kind that has no namespaces may be declared with another one now. Its old step must find nothing.
        others = {key: each for key, each in ledger.manifests.items() if not _denotes(each, as_item(record))}
        return ledger.but(manifests=others | {name: record})

    storage.change(cluster, body.stack, edit)


def _edit_record(cluster: client.Client, body: bodies.Body, **changes: object) -> None:
    name = _manifests.identity(body.item)

    def edit(ledger: model.Ledger) -> model.Ledger:
        return ledger.but(manifests=ledger.manifests | {name: ledger.manifests[name].but(**changes)})

    storage.change(cluster, body.stack, edit)


def _without(ledger: model.Ledger, live: trees.Tree) -> model.Ledger:
    """Return the ledger without an object that another stack has taken."""
    return ledger.but(
        manifests={name: record for name, record in ledger.manifests.items() if not _denotes(record, live)},
        created=[proof for proof in ledger.created if proof.uid != live["metadata"]["uid"]],
    )


def remove(cluster: client.Client, stack: str, name: str) -> str | None:
    """Delete what the stack created, unless that loses data. Return a note if the object stays."""
    ledgers = storage.read_all(cluster)
    if stack not in ledgers or not (record := ledgers[stack].manifests.get(name)):
        return None
    reason, left = None, []
    if found := find_own(cluster, discovery.served(cluster), record, stack, ledgers):
        place, live = found
        reason = _why_kept(cluster, record, live, ledgers[stack])
        if not reason:
            _delete(cluster, place, live)
        elif _manifests.kind_of(live) == _manifests.NAMESPACE:
            _withdraw(cluster, place, live, stack)
        elif not is_created(record, live, stack):
            cluster.patch(place.kind, live, {"metadata": {"annotations": {bodies.OWNER: None, bodies.DIGEST: None}}})
        left = [_proof(place, live)] if reason and is_created(record, live, stack) else []

    def edit(ledger: model.Ledger) -> model.Ledger:
        staying = {key: each for key, each in ledger.manifests.items() if key != name}
        return _with_proofs(ledger, left).but(manifests=staying)

    storage.change(cluster, stack, edit)
    return reason and f"{bodies.label(record.kind, record.name, record.namespace)} stays in the cluster: {reason}."


def foreseen(cluster: client.Client, ledger: model.Ledger) -> model.Ledger:
    """Return the ledger with proof of what would stay behind if all its manifests were removed."""
    served, left = discovery.served(cluster) if ledger.manifests else {}, []
    for record in ledger.manifests.values():
        found = find_own(cluster, served, record, ledger.stack, {ledger.stack: ledger})
        if found and is_created(record, found[1], ledger.stack) and _why_kept(cluster, record, found[1], ledger):
            left.append(_proof(*found))
    return _with_proofs(ledger, left)


def why_spared(record: model.Manifest, live: trees.Tree, stack: str) -> str | None:
    """Return why the object is never deleted, even with a waiver, or None if it can be."""
    if not is_created(record, live, stack):
        return "this stack did not create it"
    return "no update deletes a namespace" if _manifests.kind_of(live) == _manifests.NAMESPACE else None


def _why_kept(cluster: client.Client, record: model.Manifest, live: trees.Tree, ledger: model.Ledger) -> str | None:
    if (reason := why_spared(record, live, ledger.stack)) or "delete" in _permits(ledger, live):
        return reason
    held = contents.held(cluster, live)
    return held and f"it holds {held}"


def _proof(place: bodies.Place, live: trees.Tree) -> model.Created:
    """Return the ledger entry that lets `gpuctl destroy --purge` delete the object."""
    where = {"api_version": place.kind.api_version, "plural": place.kind.plural, "namespace": place.namespace}
    return model.Created(**where, kind=live["kind"], name=place.name, uid=live["metadata"]["uid"])


def _with_proofs(ledger: model.Ledger, proofs: Sequence[model.Created]) -> model.Ledger:
    return ledger.but(created=list({(each.plural, each.id): each for each in (*ledger.created, *proofs)}.values()))


def find_own(
    cluster: client.Client,
    served: Mapping[str, discovery.Served],
    record: model.Manifest,
    stack: str,
    ledgers: Mapping[str, model.Ledger],
) -> tuple[bodies.Place, trees.Tree] | None:
    """Return a record's live object, unless it is gone or has another owner. Its API version may have changed."""
    place = next(bodies.places(served, as_item(record)), place_of(record))
    live = place.read(cluster)
    return (place, live) if live and not owners.other(live, stack, ledgers.values()) else None


def _withdraw(cluster: client.Client, place: bodies.Place, live: trees.Tree, stack: str) -> None:
    """Remove from a namespace what its manifest gave it. It is never deleted, and can be declared again."""
    metadata = {"name": place.name, "annotations": {bodies.OWNER: stack}}
    bodies.applied(cluster, place, {"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": metadata})


def _delete(cluster: client.Client, place: bodies.Place, live: trees.Tree) -> None:
    same = {"uid": live["metadata"]["uid"]}
    cluster.delete(place.kind, place.name, place.namespace, propagationPolicy="Background", preconditions=same)
    _await_deletion(cluster, place, live)


def _await_deletion(cluster: client.Client, place: bodies.Place, live: trees.Tree) -> None:
    name = bodies.label(live["kind"], place.name, place.namespace)
    client.wait(
        lambda: trees.get(place.read(cluster), "metadata.uid") != live["metadata"]["uid"],
        seconds=_SECONDS,
        failure=lambda: f"{name} is still being deleted; see its finalizers, and what uses it.",
    )
