"""Who owns a live object."""

import dataclasses
from collections.abc import Iterable
from typing import Literal

from .._ledger import model
from ..cluster import conditions, namespaces, observed
from ..data import trees
from . import bodies


@dataclasses.dataclass(frozen=True)
class Owner:
    # A `component` is a part of a stack other than its `manifests`. A `client` is a tool such as kubectl.
    kind: Literal["release", "stack", "component", "controller", "client"]
    name: str

    def __str__(self) -> str:
        return {
            "release": f"belongs to the Helm release {self.name}",
            "stack": f"belongs to the stack {self.name}",
            "component": f"belongs to a component of the stack {self.name}",
            "controller": f"is controlled by {self.name}",
            "client": f"was made by someone else ({self.name})",
        }[self.kind]

    @property
    def would_write_again(self) -> bool:
        """Whether the owner would overwrite or delete the object if we took it."""
        return self.kind in ("release", "component", "controller")


def other(live: trees.Tree, stack: str, ledgers: Iterable[model.Ledger]) -> Owner | None:
    """Return the object's owner, or None if it belongs to this stack's `manifests`."""
    metadata, ledgers = live["metadata"], list(ledgers)
    if release := observed.resource(live["kind"], live).release:
        return Owner("release", release)
    if marked := trees.get(metadata, ["annotations", bodies.OWNER]):
        return None if marked == stack else Owner("stack", marked)
    for ledger in ledgers:
        # `kubectl replace` takes the mark away.
        if any(record.uid == metadata["uid"] for record in ledger.manifests.values()):
            return None if ledger.stack == stack else Owner("stack", ledger.stack)
    # A namespace that the stack deploys to is shared with its releases.
    claim = namespaces.claim(stack.partition(":")[0])
    if live["kind"] == "Namespace" and trees.get(metadata, "labels", {}).items() >= claim.items():
        return None
    identity = (live["kind"], metadata.get("namespace"), metadata["name"])
    if conditions.by_pulumi(live):
        for ledger in ledgers:
            if any((each.kind, each.namespace, each.name) == identity for each in ledger.objects):
                return Owner("component", ledger.stack)
    if references := metadata.get("ownerReferences"):
        return Owner("controller", "{kind} {name}".format(**references[0]))
    writers = [entry["manager"] for entry in metadata.get("managedFields", []) if not entry.get("subresource")]
    return Owner("client", ", ".join(dict.fromkeys(writers)) or "unknown")
