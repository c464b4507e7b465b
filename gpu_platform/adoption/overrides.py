"""The values that must override ours so that a release stays as it is. They are the user's own edits."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..charts import _nulls, rendering, trimming
from ..cluster import helm_records
from ..data import idle, late, trees
from ..releases import preparation

# These only decide who looks after CRDs, which is now us.
_OURS = (
    ("installCRDs",),
    ("crds", "enabled"),
    ("crds", "keep"),
    ("operator", "upgradeCRD"),
    ("operator", "cleanupCRD"),
)


def needed(
    prepared: preparation.Prepared, record: helm_records.Record, known: Mapping[late.Token, str], kubernetes: str
) -> trees.Tree:
    """Return the values that keep the release as Helm recorded it. They may hold secrets."""
    release = prepared.release
    chart, given = prepared.original or (prepared.chart, prepared.values)
    defaults, ours = chart.content.all_defaults, late.fill(given, known)
    unread = release.values.keys() - given.keys()
    reserved = {*idle.settings(release.safeguard), *(_OURS if "." not in release.key else ())}

    def differs(path: trees.Path, live: trees.Tree) -> bool:
        theirs, own = trees.get(live, path), trees.get(ours, path, trees.get(defaults, path))
        if late.holds_secret(trees.get(prepared.values, path)):
            theirs, own = _as_text(theirs), _as_text(own)
        return trees.get(live, path) is not None and theirs != own and path[0] not in unread and path not in reserved

    def render(values: trees.Tree) -> str:
        return rendering.render(release, chart, values, rendering.Setting(kubernetes=kubernetes))

    nulls = [path for path in _nulls.find(record.values) if path not in {*_nulls.find(ours), *reserved}]
    edited = [path for path in idle.settings(record.values) if differs(path, record.values)]
    edits = trees.pick(record.values, [*edited, *(path for path in nulls if path[0] not in unread)])
    # What only we would set goes back to the chart's default, or to nothing, where that makes a difference.
    blank = trees.merge(trees.map_settings(ours, lambda value: type(value)()), defaults)
    added = [p for p in idle.settings(ours) if trees.get(record.values, p) is None and differs(p, blank)]
    added = [path for path in added if not any(path[: len(null)] == null for null in nulls)]
    undone = trees.merge(ours, trees.pick(blank, added), edits)

    def same_without(paths: Sequence[trees.Path]) -> bool:
        return trimming.render_alike(undone, trees.merge(undone, trees.pick(ours, paths)), render)

    harmless = idle.convict(added, same_without)
    return trees.merge(trees.pick(blank, (path for path in added if path not in harmless)), edits)


def _as_text(tree: Any) -> Any:
    return trees.map_leaves(tree, lambda _, leaf: str(leaf))
