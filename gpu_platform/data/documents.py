"""YAML, read the way the Go programs around us read it."""

import functools
import itertools
import json
import pathlib
import re
from typing import Any

import yaml

from ..problems import errors

MAX_FILE_BYTES = 2**20
MAX_DEPTH = 64
MAX_NODES = 100_000

_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.CSafeLoader):
    """Resolves scalars like Go's yaml.v3, which Pulumi uses: `no`, `1:30` and dates are text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


class _ManifestLoader(_Loader):
    """Kubernetes still reads `yes` and `off` as booleans."""


def _integer(loader: _Loader, node: yaml.ScalarNode) -> int:
    digits = node.value.replace("_", "")
    return int(digits, 8) if re.fullmatch(r"[-+]?0[0-7]+", digits) else int(digits, 0)


# A pattern is tried only on scalars that start with one of its characters, so most text meets none.
for _name, _pattern, _starts in (
    ("null", r"~|null|Null|NULL|", ["", *"~nN"]),
    ("bool", r"true|True|TRUE|false|False|FALSE", [*"tTfF"]),
    ("int", r"[-+]?(0[0-7]*|[1-9](_?[0-9])*|0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+)", [*"-+0123456789"]),
    ("float", r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", [*"-+.0123456789"]),
    ("merge", r"<<", ["<"]),
):
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(f"(?:{_pattern})$"), _starts)
_Loader.add_constructor(_TAG + "int", _integer)
_ManifestLoader.add_implicit_resolver(
    _TAG + "bool", re.compile(r"(?:yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF)$"), list("yYnNoO")
)


class _ValuesLoader(_ManifestLoader):
    """Helm reads `yes` and `off` as booleans, and also `y` and `n`."""


_ValuesLoader.add_implicit_resolver(_TAG + "bool", re.compile(r"[yYnN]$"), list("yYnN"))
_ValuesLoader.bool_values = {**_ManifestLoader.bool_values, "y": True, "n": False}


def load(text: str | bytes) -> Any:
    return yaml.load(text, _Loader)


def load_all(text: str | bytes) -> list[Any]:
    return [document for document in yaml.load_all(text, _Loader) if document]


def load_manifests(text: str | bytes) -> list[dict[str, Any]]:
    """Parse the objects in a manifest. They are shared between calls, so the caller must not change them."""
    pieces = re.split(r"(?m)^(?=---\s)", text.decode() if isinstance(text, bytes) else text)
    return list(itertools.chain.from_iterable(map(_manifests, pieces)))


# A release is rendered several times in a run, mostly to the same objects, and a CRD can take a second to parse.
@functools.lru_cache(maxsize=4096)
def _manifests(text: str) -> list[dict[str, Any]]:
    return [found for found in yaml.load_all(text, _ManifestLoader) if isinstance(found, dict) and found]


def load_bounded(data: bytes, *, unique_keys: bool = False) -> Any:
    """Parse YAML, and raise ValueError if it nests or expands beyond the limits."""
    return _load_within_limits(data, _Loader, unique_keys=unique_keys)


def _load_values(data: bytes) -> Any:
    """Parse a chart's values.yaml within the same limits. Helm passes it through JSON, so every key becomes text."""
    return json.loads(json.dumps(_load_within_limits(data, _ValuesLoader, unique_keys=False), default=str))


def read_mapping(path: pathlib.Path, *, may_be_empty: bool = False) -> dict[str, Any]:
    """Read a file that a user wrote. Errors give a position and never quote it: it may hold secrets."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES} bytes")
        _check_spaces(data)
        content = load_bounded(data, unique_keys=True)
        if content is None and may_be_empty:
            return {}
        if not isinstance(content, dict):
            raise ValueError("it is empty" if content is None else "its top level is not a mapping")
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise errors.invalid(
            str(path),
            found=f"the file cannot be read: {_reason(error)}",
            allowed="one YAML mapping, in UTF-8 or UTF-16",
            next_step="Correct the file or its path.",
        ) from None
    return content


def _reason(error: Exception) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        mark = error.problem_mark
        return f"line {mark.line + 1}, column {mark.column + 1}: {error.problem} {error.context or ''}".strip()
    if isinstance(error, yaml.reader.ReaderError):
        return f"byte {error.position} is not UTF-8 text"
    return error.strerror or str(error) if isinstance(error, OSError) else str(error)


def _check_spaces(data: bytes) -> None:
    """Reject a no-break space in a key. It cannot be seen, and the parser would take it for part of the key."""
    if match := re.search(rb"(?m)^[ -]*[\w:.-]*(?<![\w.-])\xc2\xa0", data):
        line = data.count(b"\n", 0, match.end()) + 1
        raise ValueError(f"line {line} has a no-break space where YAML needs a plain one")


def _load_within_limits(data: bytes, kind: type[_Loader], *, unique_keys: bool) -> Any:
    _check_depth(data)
    loader = kind(data)
    root = loader.get_single_node()
    _check_nodes(root, unique_keys=unique_keys)
    return loader.construct_document(root) if root else None


def _check_depth(data: bytes) -> None:
    # On events, because libyaml composes by recursion in C.
    depth = 0
    for event in yaml.parse(data, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise ValueError(f"it nests deeper than {MAX_DEPTH} levels")


def _check_nodes(root: yaml.Node | None, *, unique_keys: bool) -> None:
    pending = [(root, 0)]
    for _ in range(MAX_NODES):
        if not pending:
            return
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise ValueError(f"its aliases nest deeper than {MAX_DEPTH} levels")
        if isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise ValueError(f"line {key.start_mark.line + 1}: a key is not text")
                if unique_keys and key.value in seen:
                    raise ValueError(f"line {key.start_mark.line + 1}: the key {key.value!r} is given twice")
                seen.add(key.value)
                pending.append((value, depth + 1))
    raise ValueError(f"it expands to more than {MAX_NODES} values")
