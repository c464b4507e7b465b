"""What a chart makes of a secret, by whatever route. Rendering it with another secret of the same form shows that."""

import difflib
import re
import string
from collections.abc import Callable, Mapping
from typing import Any

import yaml

from ..data import late, trees
from ..problems import errors
from . import masking

Render = Callable[[trees.Tree], dict[str, trees.Tree]]
# An object's name, the key that a leaf stands under, and the leaf.
Trace = tuple[str, str, Any]

_SHIFTED = str.maketrans(
    string.ascii_lowercase + string.ascii_uppercase + string.digits,
    "bcdefahijklmnopqrstuvwxyzg" + "BCDEFAHIJKLMNOPQRSTUVWXYZG" + "1234567891",
)
_BETWEEN_WORDS = re.compile(r"""((?:[\s"':,()]|=(?=[\w\[]))+)""")


def look_alike(secret: str) -> str:
    """Another text, which a check of the length or the kinds of character takes or rejects alike."""
    other = secret.translate(_SHIFTED)
    return other if other != secret else "x" * len(secret)


def with_look_alikes(values: trees.Tree, known: Mapping[late.Token, str]) -> trees.Tree:
    swapped = {token: look_alike(text) if token.is_secret else text for token, text in known.items()}
    return dict(late.fill(values, swapped))


def find(render: Render, values: trees.Tree, swapped: trees.Tree) -> set[Trace] | None:
    """The leaves that depend on what was swapped. None if the chart does not render with both."""
    try:
        ours, others = render(values), render(swapped)
    except (errors.ToolError, yaml.YAMLError):
        return None
    traces = set()
    for name in ours.keys() & others.keys():
        for path, leaf in trees.leaves(ours[name]):
            if not isinstance(leaf, dict | list) and leaf != trees.get(others[name], path):
                traces.add((name, _key(path), leaf))
    return traces


def hide(name: str, item: trees.Tree, traces: set[Trace]) -> trees.Tree:
    """By key and value, since another version of the chart may have put the leaf elsewhere in a list."""

    def hidden(path: trees.Path, leaf: Any) -> Any:
        return masking.Hidden(leaf) if (name, _key(path), leaf) in traces else leaf

    return dict(trees.map_leaves(item, hidden))


def masked_failure(failure: str, render: Render, swapped: trees.Tree, secrets: masking.Secrets) -> str:
    """A chart's error, without the words that differ when it fails in the same place on other secrets."""
    try:
        render(swapped)
    except (errors.ToolError, yaml.YAMLError) as error:
        if _places(str(error)) == _places(failure):
            return _masked_difference(secrets._forms.mask_distinct(failure), str(error))
    return secrets.scrub(failure)


def _masked_difference(text: str, other: str) -> str:
    words, kept = _BETWEEN_WORDS.split(text), list[str]()
    matcher = difflib.SequenceMatcher(None, words, _BETWEEN_WORDS.split(other), autojunk=False)
    for action, start, end, _, _ in matcher.get_opcodes():
        # Words are at even places, and what stands between them at odd ones.
        kept += [words[at] if action == "equal" or at % 2 or not words[at] else late.MASK for at in range(start, end)]
    mask = re.escape(late.MASK)
    return re.sub(rf"{mask}(?:{_BETWEEN_WORDS.pattern}{mask})+", late.MASK, "".join(kept))


def _places(failure: str) -> list[str]:
    return re.findall(r"templates/[\w./-]+(?::\d+)*", failure)


def _key(path: trees.Path) -> str:
    return next((step for step in reversed(path) if isinstance(step, str)), "")
