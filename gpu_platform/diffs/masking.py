"""Marking the leaves of rendered objects that must not be shown, or that mean nothing."""

import base64
import dataclasses
import json
from collections.abc import Callable, Iterable
from typing import Any

from .. import changes, credentials, late, trees

# A shorter secret would mask innocent text. Where the chart puts one, its leaf is hidden regardless.
_SHORTEST = 4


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
    """The secret texts of one release, before and after a change."""

    def __init__(self, texts: Iterable[str]) -> None:
        forms = set()
        for text in (text for text in texts if len(text) >= _SHORTEST):
            forms |= {text, json.dumps(text)[1:-1], *(line.strip() for line in text.splitlines() if len(line) > 16)}
            for shift in range(3):
                # Inside longer base64 the ends depend on the neighbours, and the rest on the alignment.
                encoded = base64.b64encode(bytes(shift) + text.encode()).decode()
                forms |= {encoded[4:-4]} if len(encoded) >= 16 else set()
            forms.add(base64.b64encode(text.encode()).decode())
        self._forms = sorted(filter(None, forms), key=len, reverse=True)

    @classmethod
    def of(cls, change: changes.Change) -> "Secrets":
        values = change.prepared.values
        texts = [value for token, value in change.known.items() if token in late.find(values) and token.is_secret]
        texts += [late.fill(leaf, change.known) for _, leaf in trees.leaves(values) if late.holds_secret(leaf)]
        texts += [trees.get(values, path) for path in credentials.inline(values)]
        if change.history:
            texts += changes.recorded_secrets(change.history.baseline)
        return cls(texts)

    def scrub(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, late.MASK)
        return text

    def hide(self, manifest: trees.Tree) -> trees.Tree:
        """Hide a Secret's data, and any leaf that holds a secret or looks like one."""
        suspects = set(credentials.inline(manifest))

        def hide(path: trees.Path, leaf: Any) -> Any:
            if isinstance(leaf, Hidden | Volatile):
                return leaf
            is_data = manifest["kind"] == "Secret" and path[0] in ("data", "stringData")
            holds = isinstance(leaf, str) and any(form in leaf for form in self._forms)
            return Hidden(leaf) if is_data or holds or path in suspects else leaf

        return dict(trees.map_leaves(manifest, hide))
