"""Rewriting a stack file while keeping its comments, order and quoting."""

import codecs
import copy
import io
import pathlib
import re
from collections.abc import Mapping
from typing import Any

import ruamel.yaml
from ruamel.yaml import representer, scalarstring

from gpu_platform.data import documents, trees
from gpu_platform.problems import errors
from gpu_platform.settings import parsing, stack


class _Representer(representer.RoundTripRepresenter):
    """Spells a null out, as Pulumi does: in `values` it means something."""


_Representer.add_representer(type(None), lambda self, _: self.represent_scalar("tag:yaml.org,2002:null", "null"))


def _content(path: pathlib.Path) -> bytes:
    """A stack that inherits all its config may have no file yet."""
    return path.read_bytes() if path.exists() else b""


def _document(path: pathlib.Path) -> trees.Tree:
    return documents.read_mapping(path, may_be_empty=True) if path.exists() else {}


def header(path: pathlib.Path) -> trees.Tree:
    """What says how the file's secrets are encrypted."""
    keys = ("secretsprovider", "encryptionsalt", "encryptedkey")
    return {name: value for name, value in _document(path).items() if name in keys}


def rewritten(path: pathlib.Path, wanted: Mapping[str, Any]) -> bytes:
    """The file's content with our keys equal to `wanted`. The file itself is not touched."""
    current = parsing.raw_of(_document(path), path)
    original = _content(path)
    if current == wanted:
        return original
    encoding = "utf-8-sig" if original.startswith(codecs.BOM_UTF8) else "utf-8"
    if original.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    text = original.decode(encoding)
    # An edit in place goes wrong where an anchor is shared; then the changed keys are written afresh.
    for in_place in (True, False):
        edited = _edit(text.replace("\r\n", "\n"), current, wanted, in_place)
        if parsing.raw_of(documents.load(edited), path) == wanted:
            return (edited.replace("\n", "\r\n") if "\r\n" in text else edited).encode(encoding)
    raise errors.PlatformError(
        f"{path} cannot be rewritten safely, probably for a merge key (<<) under `config`. "
        "Write those keys out in full and run again."
    )


def _edit(text: str, current: trees.Tree, wanted: Mapping[str, Any], in_place: bool) -> str:
    editor = _editor(text)
    document = editor.load(text) or {}
    config = document["config"] = document.get("config") or {}
    for key in dict.fromkeys([*current, *wanted]):
        spelling = key if key in config else f"{stack.PROJECT}:{key}"
        if key not in wanted:
            config.pop(spelling, None)
        elif key not in current or current[key] != wanted[key]:
            old = config.get(spelling) if in_place else None
            config[spelling] = _merged(old, current.get(key), wanted[key])
    output = io.StringIO()
    editor.dump(document, output)
    return output.getvalue()


def _editor(text: str) -> ruamel.yaml.YAML:
    editor = ruamel.yaml.YAML()
    editor.Representer = _Representer
    editor.preserve_quotes = True
    editor.width = 2**20
    editor.explicit_start = bool(re.search(r"^---", text, re.MULTILINE))
    step = re.search(r"^config:.*\n(?:\s*(?:#.*)?\n)*( +)", text, re.MULTILINE)
    dash = re.search(r"^( *)[^\s#-].*: *(?:#.*)?\n(?:\s*#.*\n)*\1( *)- ", text, re.MULTILINE)
    offset = len(dash[2]) if dash else 2
    editor.indent(mapping=len(step[1]) if step else 2, sequence=offset + 2, offset=offset)
    return editor


def _merged(node: Any, was: Any, wanted: Any) -> Any:
    """`node`, which reads as `was`, changed as little as possible to read as `wanted`."""
    if node is not None and was == wanted:
        return node
    if isinstance(node, dict) and isinstance(was, dict) and isinstance(wanted, dict):
        for key in was.keys() - wanted.keys():
            node.pop(key, None)
        for key, value in wanted.items():
            if key not in was or was[key] != value:
                node[key] = _merged(node.get(key), was.get(key), value)
        return node
    if isinstance(node, list) and isinstance(was, list) and isinstance(wanted, list):
        while len(node) > len(wanted):
            node.pop()
        for index, value in enumerate(wanted):
            if index < len(node):
                node[index] = _merged(node[index], was[index], value)
            else:
                node.append(copy.deepcopy(value))
        return node
    if isinstance(node, scalarstring.ScalarString) and isinstance(wanted, str) and "\n" not in wanted:
        return type(node)(wanted)
    return copy.deepcopy(wanted)
