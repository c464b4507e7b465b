"""Telling credentials from other text, where no secretRef marks them."""

import re
from collections.abc import Iterator
from typing import Any

from . import late, trees

_CREDENTIAL = re.compile(
    r"(password|passwd|passphrase|token|credentials?|(api|access|secret|private|service)_?key|client_?secret"
    r"|_secret|dockerconfigjson)$",
    re.IGNORECASE,
)
# These name a Secret or one of its keys, or switch something on.
_REFERENCE = re.compile(r"^(existing|use|enable|automount|force)|(pull|tls)secret$", re.IGNORECASE)
_SHAPES = re.compile(r"nvapi-[\w-]{20}|-----BEGIN [A-Z ]*PRIVATE KEY|://[^/\s:@]+:[^/\s@$]+@")
# Cassandra's default password, which is also the name of a release, a namespace and several config keys.
_PUBLISHED = "cassandra"


def names_one(name: str) -> bool:
    # `secretKey` is Kubernetes' usual name for a key inside a Secret.
    return bool(_CREDENTIAL.search(name)) and not _REFERENCE.search(name) and name != "secretKey"


def inline(tree: Any) -> Iterator[trees.Path]:
    """Yield the paths of the leaves that look like a credential typed in place."""
    for path, leaf in trees.leaves(tree):
        if not path or not isinstance(leaf, str) or late.find(leaf) or leaf.lower() in ("", "true", "false"):
            continue
        name = str(path[-1])
        if name == "value":
            # An environment variable, or NVCF's `secret: {name, value}`.
            name = "token" if path[-2:-1] == ("secret",) else str(trees.get(tree, (*path[:-1], "name"), ""))
        is_pointer = leaf.startswith(("/", "$(", "${", "{{"))
        if _SHAPES.search(leaf) or (names_one(name) and not is_pointer):
            yield path


def masked(tree: Any) -> Any:
    """Return the tree with its secrets and inline credentials masked."""
    hidden = set(inline(tree))
    return late.describe(trees.map_leaves(tree, lambda path, leaf: late.MASK if path in hidden else leaf))
