"""Giving each release only the values that its chart reads, so that one setting touches one release."""

import json
import re
from collections.abc import Callable, Collection, Iterator

from ..data import trees
from ..problems import errors
from . import content

_NAMED = re.compile(
    r"""\.Values\.(\w+)
      | \b(?:index|hasKey|get)\s+[$\w]*\.Values\s+"([^"]+)"
      | \bdig\s+"([^"]+)"[^}|]*?\s\(?[$\w]*\.Values(?![\w.])""",
    re.VERBOSE,
)
_VALUES = re.compile(r"""\.Values\b|["`]Values["`]""")
_COMMENT = re.compile(r"\{\{-?\s*/\*.*?\*/\s*-?\}\}", re.DOTALL)
_DEFINITION = re.compile(r"""\b(?:define|block)\s+["`]([^"`]+)""")
# A call whose helper is not named where it is made.
_COMPUTED_CALL = re.compile(r"""\btpl(\s+["`$.]|\s*\()|\binclude(\s+[`$.]|\s*\()""")


def keys_read(chart: content.Content) -> tuple[set[str], bool]:
    """Return the top-level keys that a chart names, and whether it also handles its values as a whole."""
    keys = {"global", "tags", *chart.defaults}
    keys |= set(trees.get(chart._schema, "properties", {}))
    for entry in chart.metadata.get("dependencies") or []:
        keys |= {entry.get("alias", entry["name"]), *re.findall(r"(?:^|,)\s*([^.,]+)", entry.get("condition", ""))}
    keys |= {subchart.name for subchart in chart.subcharts}
    opaque = False
    for text in map(_about_values, _texts(chart)):
        keys |= _named(text)
        opaque |= _takes_all(text)
    return keys, opaque


def _may_see_all(chart: content.Content) -> bool:
    """Whether an opaque chart can really see all values. Comments and uncalled helpers of subcharts cannot."""
    own = _COMMENT.sub("", "\n".join(_own_texts(chart)))
    helpers = _COMMENT.sub("", "\n".join(text for subchart in chart.subcharts for text in _texts(subchart, top=False)))
    is_named = any(f'"{name}"' in own or f"`{name}`" in own for name in _DEFINITION.findall(helpers))
    is_calling = is_named or _COMPUTED_CALL.search(own)
    return _takes_all(_about_values(f"{own}\n{helpers}" if is_calling else own))


def unread(read: Collection[str], values: trees.Tree, shared: Collection[str]) -> set[str]:
    """Return the shared keys that neither the chart nor a template inside the values names."""
    kept = {key for key in values if key in read or key not in shared}
    while more := (_named(json.dumps([values[key] for key in kept]).replace('\\"', '"')) & values.keys()) - kept:
        kept |= more
    return values.keys() - kept


def render_alike(full: trees.Tree, trimmed: trees.Tree, render: Callable[[trees.Tree], str]) -> bool:
    """Lines that differ between two renderings of the same values are random, and do not count."""
    try:
        first, other = render(full).splitlines(), render(trimmed).splitlines()
        second = first if first == other else render(full).splitlines()
    except errors.ToolError:
        return False
    same_length = len(first) == len(second) == len(other)
    return same_length and all(a != b or a == c for a, b, c in zip(first, second, other, strict=True))


def _about_values(text: str) -> str:
    """Return the pieces between braces that mention the values. The rest can be megabytes of CRDs."""
    pieces = text.replace("{{", "}}").split("}}")
    return "}}".join(piece for piece in pieces if "Values" in piece and _VALUES.search(piece))


def _takes_all(text: str) -> bool:
    return bool(_VALUES.search(_NAMED.sub("", text)))


def _named(text: str) -> set[str]:
    return {"".join(groups) for groups in _NAMED.findall(text)}


def _texts(chart: content.Content, *, top: bool = True) -> Iterator[str]:
    """A subchart's own templates see only its own values, but its parent may call its helpers."""
    yield from _own_texts(chart, top=top)
    for subchart in chart.subcharts:
        yield from _texts(subchart, top=False)


def _own_texts(chart: content.Content, *, top: bool = True) -> Iterator[str]:
    for name, data in chart.files.items():
        is_helper = name.startswith("templates/") and b"define " in data
        if (is_helper or (top and not name.startswith(("charts/", "crds/")))) and not name.endswith(".md"):
            yield data.decode(errors="replace")
