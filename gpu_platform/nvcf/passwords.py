"""Cassandra keeps the passwords of its first start, whatever its chart is given later."""

import hashlib
from collections.abc import Mapping
from typing import Any

from ..catalog import _hazards
from ..cluster import client, kinds, namespaces
from ..data import late, trees
from ..desired import specs
from ..problems import errors

LABEL = "gpu-platform/generated-"
# Where a user gives the password instead.
KEYS = {
    "cassandra-service": "nvcf.cassandra.servicePassword",
    "cassandra-superuser": "nvcf.cassandra.superuserPassword",
}


def cassandra(part: specs.Part) -> specs.Release | None:
    return next((release for release in part.releases if release.name == "cassandra"), None)


def generated(part: specs.Part) -> list[late.Token]:
    """Return the passwords that Cassandra or OpenBao needs and config does not give."""
    own_keys = {"cassandra": "cassandra", "openbao-server": "openbao"}
    needed = late.find([r.values.get(own_keys[r.name]) for r in part.releases if r.name in own_keys])
    return sorted((token for token in needed if token.kind == "generated"), key=str)


def credential(values: trees.Tree, entry: trees.Tree) -> Any:
    """Return what a release's values give for a credential, as `catalog.page` has it."""
    return _hazards.Credential.model_construct(**entry).given_by(values)


def mark(password: str) -> str:
    """Return a short hash, which is safe to show only because the password is long and random."""
    return hashlib.sha256(password.encode()).hexdigest()[:16]


def claim(cluster: client.Client, namespace: str, marks: Mapping[str, str]) -> None:
    """Label the namespace with the passwords' marks, unless its volumes were made with others."""
    labels = namespaces.labels_of(cluster, namespace) or {}
    foreign = [KEYS[name] for name, own in marks.items() if labels.get(LABEL + name) != own]
    if foreign and any(cluster.items(kinds.VOLUME_CLAIM, namespace, metadata_only=True)):
        raise errors.PlatformError(
            f"The volumes in {namespace} were made with other passwords than the generated ones. "
            f"Set {' and '.join(foreign)} to those that Cassandra has."
        )
    namespaces.ensure(cluster, namespace, {LABEL + name: own for name, own in marks.items()}, "passwords")
