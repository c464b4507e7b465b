"""Which values a chart's templates read, at any depth."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Any

from ..data import trees
from . import content

_Paths = set[trees.Path]

_ACTION = re.compile(r"\{\{-?\s*(?!/\*)([^\s/].*?)\s*-?\}\}", re.DOTALL)
_KEYWORD = re.compile(r"(else\s+)?(if|with|range|define|block|end)\b")
_BINDING = re.compile(r"(\$\w+)\s*:?=")
# A variable, the dot or a chain of fields; and the keys that `index` or `get` would follow from there.
_OPERAND = re.compile(r'(?<![\w)"])(\$\w*(?:\.\w+)*|(?:\.\w+)+|\.(?!\w))((?:\s+"[^"]*")*)')
_LOOKS_UP = re.compile(r"\b(index|get|hasKey)\s+$")
_DUMPS = re.compile(r"\bto(Yaml|YamlPretty|Json|RawJson|PrettyJson|Toml)\b")


@dataclasses.dataclass
class Reads:
    # Spelt out by a template, a dependency's condition or the chart's schema.
    named: _Paths = dataclasses.field(default_factory=set)
    # Written out or walked through whole, whatever keys they have.
    dumped: _Paths = dataclasses.field(default_factory=set)
    # Given to a helper or a function, where we lose sight of them.
    handed: _Paths = dataclasses.field(default_factory=set)
    # Every field and key that a template mentions, of whatever.
    words: set[str] = dataclasses.field(default_factory=set)

    def names(self, path: trees.Path) -> bool:
        return any(named[: len(path)] == path for named in self.named)

    def may_read(self, path: trees.Path, defaults: trees.Tree) -> bool:
        """Whether the chart reads this key, if only while some feature is on."""
        for depth in range(1, len(path)):
            above = path[:depth]
            is_free = not trees.get(defaults, above) or path[depth] in self.words
            if above in self.dumped or (above in self.handed and is_free):
                return True
        return self.names(path)


def of(chart: content.Content) -> Reads:
    reads = Reads()
    _scan_chart(chart, (), reads)
    for paths in (reads.named, reads.dumped, reads.handed):
        # A subchart's globals are the parent's too.
        paths |= {path[path.index("global") :] for path in paths if "global" in path}
    return reads


def _scan_chart(chart: content.Content, root: trees.Path, reads: Reads) -> None:
    for name, data in chart.files.items():
        if not name.startswith(("charts/", "crds/")) and not name.endswith(".md"):
            _scan(data.decode(errors="replace"), root, reads)
    reads.named |= set(_in_schema(chart._schema, root))
    for entry in chart.metadata.get("dependencies") or []:
        conditions = str(entry.get("condition", "")).replace(",", " ").split()
        reads.named |= {(*root, *condition.split(".")) for condition in conditions}
        reads.named |= {("tags", tag) for tag in entry.get("tags") or []}
    for key, subchart in chart._nested():
        _scan_chart(subchart, (*root, key), reads)


def _in_schema(schema: Any, path: trees.Path) -> Iterator[trees.Path]:
    yield path
    for name, child in trees.get(schema, "properties", {}).items():
        yield from _in_schema(child, (*path, name))


def _scan(template: str, root: trees.Path, reads: Reads) -> None:
    """Follows `with` and variables, by which templates name most keys only in part."""
    dots: list[_Paths] = [set()]
    variables: dict[str, _Paths] = {}
    for action in map(_plain, _ACTION.findall(template)):
        reads.words |= set(re.findall(r'[."]([\w-]+)', action))
        opening = _KEYWORD.match(action)
        keyword = opening[2] if opening else None
        if (keyword == "end" or action.startswith("else")) and len(dots) > 1:
            dots.pop()
        binding = _BINDING.search(action)
        used = set(_operands(action[binding.end() if binding else 0 :], root, dots[-1], variables))
        reads.named |= used
        if keyword == "range" or _DUMPS.search(action):
            reads.dumped |= used
        elif not keyword and (not binding or re.search(r"\b(include|tpl)\b", action)):
            reads.handed |= used
        if binding:
            variables[binding[1]] = set() if keyword == "range" else used
        if keyword == "with":
            dots.append(used)
        elif keyword in ("range", "define", "block"):
            dots.append(set())
        elif keyword == "if" or action.startswith("else"):
            dots.append(dots[-1])


def _plain(action: str) -> str:
    """Rewrite `(a | default dict).b` as `a.b`, and `dig "b" 0 a` as `index a "b"`."""
    action = re.sub(r'\bdig((?:\s+"[^"]*")+)\s+(?:"[^"]*"|\([^()]*\)|\S+)\s+\(?([$.][\w.]*)', r"index \2\1", action)
    guarded = re.compile(r"\((?:default \(?dict\)? )?([$.][\w.]*)(?: \| default \(?dict\)?)?\)")
    while guarded.search(action):
        action = guarded.sub(r"\1", action)
    return action


def _operands(action: str, root: trees.Path, dot: _Paths, variables: dict[str, _Paths]) -> Iterator[trees.Path]:
    for match in _OPERAND.finditer(action):
        start, *steps = match[1].rstrip(".").split(".")
        if _LOOKS_UP.search(action, endpos=match.start()):
            steps += re.findall(r'"([^"]*)"', match[2])
        if "Values" in steps:
            yield (*root, *steps[steps.index("Values") + 1 :])
        else:
            yield from ((*base, *steps) for base in (variables.get(start, ()) if start else dot))
