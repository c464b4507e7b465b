"""What Pulumi's provider last applied to an object, by the object's managed fields and by Pulumi's state."""

import json
from typing import Any

from ..data import trees

# The key by which Pulumi's state marks an encrypted value.
_SECRET = "4dabf18193072939515e22adb298388d"


def manager(live: trees.Tree) -> str | None:
    entry = _entry(live)
    return entry["manager"] if entry else None


def part_of(live: trees.Tree) -> trees.Tree:
    """The fields that the provider has set, without the server's defaults and what others have added or changed."""
    entry = _entry(live)
    # A Secret is applied as `stringData`, and stored as `data`.
    if not entry or live["kind"] == "Secret":
        return live
    return dict(_owned(live, entry["fieldsV1"]))


def _entry(live: trees.Tree) -> trees.Tree | None:
    for entry in trees.get(live, "metadata.managedFields", []):
        if entry["manager"].startswith("pulumi") and entry["operation"] == "Apply":
            return dict(entry)
    return None


def _owned(node: Any, field_set: trees.Tree) -> Any:
    """Kubernetes writes a field as `f:NAME`, and an item of a list as `k:KEYS`. What has neither is owned whole."""
    names = {key[2:]: inner for key, inner in field_set.items() if key.startswith("f:")}
    if isinstance(node, dict) and names:
        return {name: _owned(value, names[name]) for name, value in node.items() if name in names}
    keyed = [(json.loads(key[2:]), inner) for key, inner in field_set.items() if key.startswith("k:")]
    if not (keyed and isinstance(node, list)):
        return node
    items = []
    for item in node:
        items += [_owned(item, inner) for keys, inner in keyed if keys.items() <= item.items()]
    return items


def is_stored(wanted: Any, stored: Any) -> bool:
    """Whether the state's inputs are the wanted ones. What is encrypted there counts as equal."""
    if isinstance(stored, dict) and _SECRET in stored:
        return True
    if isinstance(wanted, dict) and isinstance(stored, dict):
        return all(is_stored(wanted.get(key), stored.get(key)) for key in wanted | stored)
    if isinstance(wanted, list) and isinstance(stored, list):
        return len(wanted) == len(stored) and all(map(is_stored, wanted, stored))
    return bool(wanted == stored)


def holds_secret(stored: trees.Tree) -> bool:
    return any(_SECRET in path for path, _ in trees.leaves(stored))
