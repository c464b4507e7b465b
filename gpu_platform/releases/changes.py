"""What the next update will do to one release, judged by Helm's record and not by Pulumi's state."""

import dataclasses
import hashlib
import re
from collections.abc import Mapping
from typing import Literal

from ..cluster import helm_records
from ..data import credentials, late, trees
from . import preparation

Action = Literal["install", "upgrade", "none"]


@dataclasses.dataclass(frozen=True)
class Change:
    prepared: preparation.Prepared
    history: helm_records.History | None
    action: Action
    # Late values that exist already, this release's own among them.
    known: Mapping[late.Token, str] = dataclasses.field(repr=False)
    # Helm keeps it in the record, and a new one makes Pulumi upgrade the release.
    description: str


def decide(
    prepared: preparation.Prepared,
    history: helm_records.History | None,
    known: Mapping[late.Token, str],
    *,
    vanished: bool = False,
    _last_install: str = "",
) -> Change:
    """`_last_install` tells the install that has vanished from each one before it."""
    stamp = _stamp(prepared)
    if history is None:
        # Pulumi may still believe in a release that was uninstalled, and must not find it unchanged.
        # A preview and its update must agree on this text, or an update plan would reject it.
        again = f" again={_last_install}" if vanished else ""
        return Change(prepared, None, "install", known, f"{stamp} revision=1{again}")
    record = history.latest
    known = {**_learn(prepared.values, history.baseline.values), **known}
    if (
        record.status == "deployed"
        and record.description.startswith(f"{stamp} ")
        and record.values == late.fill(prepared.values, known)
    ):
        return Change(prepared, history, "none", known, record.description)
    return Change(prepared, history, "upgrade", known, f"{stamp} revision={record.revision + 1}")


def recorded_digest(record: helm_records.Record) -> str | None:
    match = re.match(r"gpu-platform chart=(\w+)", record.description)
    return match[1] if match else None


def recorded_secrets(record: helm_records.Record) -> list[str]:
    """Return the secrets in a record's values, which today's config may no longer have."""
    return list(_recorded_secrets_by_path(record).values())


def _recorded_secrets_by_path(record: helm_records.Record) -> dict[trees.Path, str]:
    marks = record.description.partition(" secret=")[2].partition(" ")[0].split(",")
    suspects = set(credentials.inline(record.values))
    texts = {path: leaf for path, leaf in trees.leaves(record.values) if isinstance(leaf, str)}
    return {path: text for path, text in texts.items() if path in suspects or _mark(path) in marks}


def _mark(path: trees.Path) -> str:
    return hashlib.sha256(trees.spell(path).encode()).hexdigest()[:6]


def _stamp(prepared: preparation.Prepared) -> str:
    """Return the chart's content, and which values are secret: the record says neither."""
    marks = sorted(_mark(path) for path, leaf in trees.leaves(prepared.values) if late.holds_secret(leaf))
    secret = f" secret={','.join(marks)}" if marks else ""
    digest = prepared.chart.content.digest
    if prepared.original:
        # Promotion pins the vendor's chart, whatever nulls a stack has worked into its copy.
        digest = f"{prepared.original[0].content.digest}/{digest[:16]}"
    return f"gpu-platform chart={digest}{secret}"


def _learn(values: trees.Tree, deployed: trees.Tree) -> dict[late.Token, str]:
    """Generated passwords and registration IDs, as an earlier update wrote them."""
    learned = {}
    for path, leaf in trees.leaves(values):
        for token in late.find(leaf):
            was = trees.get(deployed, path)
            if token.kind in ("generated", "registration") and leaf == str(token) and isinstance(was, str):
                learned[token] = was
    return learned
