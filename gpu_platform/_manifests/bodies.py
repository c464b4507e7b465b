"""What is sent to the API server for a manifest, and how a live object compares with that."""

import dataclasses
import functools
import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..cluster import client, discovery
from ..data import late, trees
from ..desired import _manifests
from ..diffs import fields, masking
from ..files import cache

# Annotations: the stack that an object belongs to, and a digest of its manifest.
OWNER, DIGEST = "gpu-platform/stack", "gpu-platform/manifest"
APPLY = "application/apply-patch+yaml"
FORCED = {"fieldManager": "gpu-platform-manifests", "force": "true"}
_UNSHOWN = (OWNER, DIGEST, "kubectl.kubernetes.io/last-applied-configuration")


@dataclasses.dataclass(frozen=True)
class Body:
    # The manifest as it is in the plan, with tokens in place of late values.
    item: trees.Tree
    stack: str
    known: Mapping[late.Token, str] = dataclasses.field(repr=False)

    @classmethod
    def of_step(cls, inputs: Mapping[str, Any]) -> "Body":
        """Build a body from the inputs that Pulumi's state keeps for the step that writes it."""
        values = json.loads(inputs.get("values") or "{}")
        known: dict[late.Token, str] = {}
        for text, value in values.items():
            known |= dict.fromkeys(late.find(text), value)
        return cls(json.loads(inputs["object"]), inputs["stack"], known)

    @functools.cached_property
    def digest(self) -> str:
        """The manifest's digest. Secrets are still tokens in it, because a digest would give a weak one away."""
        return cache.fingerprint(self.item)[:16]

    @functools.cached_property
    def _late(self) -> trees.Tree:
        """The manifest, with a Secret's `stringData` moved to `data`. A server-side apply never removes those keys."""
        if _manifests.kind_of(self.item) != _manifests.SECRET:
            return self.item
        given = self.item.get("stringData", {})
        texts = {name: late.encoded(text) for name, text in given.items() if isinstance(text, str)}
        # The API server is left to reject what is not text.
        others = {name: value for name, value in given.items() if name not in texts}
        rest = {name: value for name, value in self.item.items() if name != "stringData"}
        return trees.merge(rest, {"data": texts}, {"stringData": others} if others else {})

    def sent(self, namespace: str | None) -> trees.Tree:
        """Return the object to send to the API server. Values that are not known yet stay tokens."""
        marks = {"annotations": {OWNER: self.stack, DIGEST: self.digest}, "namespace": namespace}
        return dict(trees._without_nulls(trees.merge(late.fill(self._late, self.known), {"metadata": marks})))

    @property
    def secret_fields(self) -> list[str]:
        return sorted({_field(path) for path, leaf in trees.leaves(self._late) if late.holds_secret(leaf)})

    @functools.cached_property
    def secrets(self) -> masking.Secrets:
        texts = (self.known[token] for token in late.find(self.item) & self.known.keys() if token.is_secret)
        return masking.Secrets(texts, [self.item["metadata"]["name"]])

    def was_written(self, live: trees.Tree) -> bool:
        """Return whether this body is what was last applied. A later edit by hand is drift, and does not count."""
        notes = trees.get(live, "metadata.annotations", {})
        if (notes.get(OWNER), notes.get(DIGEST)) != (self.stack, self.digest):
            return False
        if trees.get(live, "metadata.deletionTimestamp"):
            return False
        # The digest does not cover late values. Admission may have moved them within their lists.
        wanted = [(path, leaf) for path, leaf in trees.leaves(self._late) if late.find(leaf)]
        present = {(_field(path), leaf) for path, leaf in trees.leaves(live) if wanted and isinstance(leaf, str)}
        return all((_field(path), late.fill(leaf, self.known)) in present for path, leaf in wanted)

    def changes(self, live: trees.Tree, result: trees.Tree, once_secret: Collection[str]) -> tuple[fields.Field, ...]:
        """Return the changed fields with secrets masked. `once_secret` names fields that held a secret earlier."""
        secret = {*once_secret, *self.secret_fields}

        def hidden(path: trees.Path, leaf: Any) -> Any:
            return masking.Hidden(leaf) if _field(path) in secret else leaf

        before, after = (self.secrets.hide(trees.map_leaves(_content(side), hidden)) for side in (live, result))
        return tuple(fields.compare(before, after))


def _field(path: trees.Path) -> str:
    return trees.spell([step for step in path if isinstance(step, str)])


def _content(item: trees.Tree) -> trees.Tree:
    notes = trees.get(item, "metadata.annotations", {})
    metadata = {name: trees.get(item, ["metadata", name]) for name in ("finalizers", "ownerReferences")}
    metadata["labels"] = trees.get(item, "metadata.labels", {})
    metadata["annotations"] = {name: text for name, text in notes.items() if name not in _UNSHOWN}
    return {name: value for name, value in item.items() if name != "status"} | {"metadata": metadata}


@dataclasses.dataclass(frozen=True)
class Place:
    """Where the API has an object."""

    kind: client.Kind
    name: str
    namespace: str | None

    @property
    def path(self) -> str:
        return self.kind.path(self.namespace, self.name)

    def read(self, cluster: client.Client) -> trees.Tree | None:
        live: trees.Tree | None = cluster.get(self.kind, self.name, self.namespace)
        return live


def places(served: Mapping[str, discovery.Served], item: trees.Tree) -> Iterator[Place]:
    """Yield the object's place under each API version that serves its kind, starting with its own version."""
    group, _, kind = _manifests.kind_of(item).partition("/")
    entries = [e for e in served.values() if e.name == kind and e.kind.api_version.rpartition("/")[0] == group]
    for entry in sorted(entries, key=lambda entry: entry.kind.api_version != item["apiVersion"]):
        yield Place(entry.kind, item["metadata"]["name"], _manifests.namespace_of(item) if entry.namespaced else None)


def label(kind: str, name: str, namespace: str | None) -> str:
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"


def applied(cluster: client.Client, place: Place, body: trees.Tree, *, dry_run: bool = False) -> trees.Tree:
    """Apply the body on the server, and return the object. Fields that were applied before and are left out go."""
    query = FORCED | ({"dryRun": "All"} if dry_run else {})
    return dict(cluster.call("PATCH", place.path, body, query=query, headers={"Content-Type": APPLY}))
