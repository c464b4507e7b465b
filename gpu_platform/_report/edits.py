"""The changed fields of an object that Pulumi's provider writes, with no secret among them.

The config says which new values are secret. Nothing in the cluster says which old ones were, once they have left it.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

from .._manifests import bodies
from ..data import late, trees
from ..diffs import fields, masking
from ..nim import workloads
from ..plans import nim
from . import applied

# Where a spec has free text, which may once have been a secret.
_FREE_TEXT = {"annotations", "args", "command", "env", "labels", "proxy"}


def between(
    before: trees.Tree, after: trees.Tree, wanted: bodies.Body, had_no_secret: Callable[[], bool]
) -> list[fields.Field]:
    """`had_no_secret` is asked only if an old value could be one."""

    def compare(old: trees.Tree) -> list[fields.Field]:
        kind = {"kind": wanted.item["kind"]}
        return list(fields.compare(wanted.secrets.hide(kind | old), wanted.secrets.hide(kind | after)))

    def hide(path: trees.Path, leaf: Any) -> Any:
        is_suspect = bodies._field(path) in wanted.secret_fields or not _FREE_TEXT.isdisjoint(path)
        is_text = isinstance(leaf, str) and path[-1] not in ("name", workloads.REVISION)
        return masking.Hidden(leaf) if is_suspect and is_text else leaf

    plain, masked = compare(before), compare(trees.map_leaves(before, hide))
    if plain == masked or had_no_secret():
        return plain
    # A masked old value masks the new one too, which needs no mask of its own.
    new_values = {edit.path: edit.after for edit in plain if edit.after is not None}
    return [
        dataclasses.replace(edit, after=new_values.get(edit.path, late.MASK)) if edit.before and edit.after else edit
        for edit in masked
    ]


def has_plain_services(live: trees.Tree) -> bool:
    """A service's revision is a digest of its spec with secrets as tokens, so a live spec with that digest has none."""
    manifest = applied.part_of(live) | {"kind": live["kind"], "metadata": live["metadata"]}
    services = workloads.Workload("", manifest).services
    digests = (nim._stamped(unstamped(service.spec))["annotations"][workloads.REVISION] for service in services)
    return bool(services) and list(digests) == [service.revision for service in services]


def unstamped(node: Any) -> Any:
    """Without the revision that we give each service."""
    if isinstance(node, list):
        return [unstamped(item) for item in node]
    if not isinstance(node, dict):
        return node
    rest = {key: unstamped(value) for key, value in node.items() if key != workloads.REVISION}
    if rest.get("annotations") == {}:
        del rest["annotations"]
    return rest
