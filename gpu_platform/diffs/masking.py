"""Marking the leaves of rendered objects that must not be shown, or that mean nothing."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

from ..cluster import helm_records
from ..data import credentials, late, trees
from ..releases import changes
from . import _forms


@dataclasses.dataclass(frozen=True, eq=False)
class Hidden:
    """Compares as its value, and shows as a mask."""

    value: Any = dataclasses.field(repr=False)

    def __eq__(self, other: object) -> bool:
        return bool(self.value == (other.value if isinstance(other, Hidden) else other))


class Volatile:
    """Differs from one rendering to the next, so it equals anything."""

    def __eq__(self, other: object) -> bool:
        return True


def where_different(tree: Any, other: Any, mark: Callable[[Any], Any]) -> Any:
    """`tree`, with `mark` applied wherever another rendering of it has something else."""
    if tree == other:
        return tree
    if isinstance(tree, dict) and isinstance(other, dict):
        return {key: where_different(value, other.get(key), mark) for key, value in tree.items()}
    if isinstance(tree, list) and isinstance(other, list) and len(tree) == len(other):
        return [where_different(one, two, mark) for one, two in zip(tree, other, strict=True)]
    return mark(tree)


def shown(tree: Any) -> Any:
    def show(_: trees.Path, leaf: Any) -> Any:
        return late.MASK if isinstance(leaf, Hidden) else "[generated]" if isinstance(leaf, Volatile) else leaf

    return late.describe(trees.map_leaves(tree, show))


class Secrets:
    """The secret texts of one release, before and after a change. `names` are in the open, as a release's own is."""

    def __init__(self, texts: Iterable[str], names: Iterable[str] = ()) -> None:
        self._forms = _forms.Forms(texts, names)

    @classmethod
    def of(cls, change: changes.Change, derived: Iterable[str] = ()) -> "Secrets":
        """`derived` is what its chart is known to make of them."""
        values, release = change.prepared.values, change.prepared.release
        needed = late.find(values)
        texts = [value for token, value in change.known.items() if token in needed and token.is_secret]
        texts += [late.fill(leaf, change.known) for _, leaf in trees.leaves(values) if late.holds_secret(leaf)]
        texts += [trees.get(values, path) for path in credentials.inline(values)]
        if change.history:
            texts += changes.recorded_secrets(change.history.baseline)
        return cls([*texts, *derived], [release.id, release.chart.name, *change.prepared.survey.get("images", ())])

    @classmethod
    def _of_record(cls, record: helm_records.Record) -> "Secrets":
        return cls(changes.recorded_secrets(record), [record.id, record.chart])

    def scrub(self, text: str) -> str:
        """For text from elsewhere, such as a log, which may have a secret in any place."""
        return self._forms.mask_words(self._forms.mask_distinct(text))

    def hide(self, manifest: trees.Tree, *, guess: bool = True) -> trees.Tree:
        """Hide a Secret's data, and any leaf that holds a secret or looks like one.

        Without `guess`, a secret that could be there by chance hides nothing: the caller knows where it went.
        """
        suspects = set(credentials.inline(manifest))

        def hide(path: trees.Path, leaf: Any) -> Any:
            if isinstance(leaf, Hidden | Volatile):
                return leaf
            is_data = manifest["kind"] == "Secret" and path[0] in ("data", "stringData")
            is_image = path[-1] in ("image", "repository")
            holds = self._forms.is_in(leaf) or (guess and self._forms.may_be_in(leaf, only_whole=is_image))
            return Hidden(leaf) if is_data or holds or path in suspects else leaf

        return dict(trees.map_leaves(manifest, hide))
