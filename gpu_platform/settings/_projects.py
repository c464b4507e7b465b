"""A project's file: where its stack files are, and the config that it gives to every stack."""

import copy
import dataclasses
import json
import pathlib
import re
from typing import Any

from ..data import documents, trees
from ..problems import errors
from . import parsing, stack

_NAMES = ("Pulumi.yaml", "Pulumi.yml")
# The folder of the relay, which `gpuctl init --large-config` puts in the place of Pulumi's Python host.
RELAY = ".relay"
_STEP = re.compile(r'\["((?:[^"\\]|\\.)*)"\]|\[(\d+)\]|([^.\[]+)')
_DECLARATION = {"type", "items", "description", "secret", "default", "value"}


@dataclasses.dataclass(frozen=True)
class Default:
    """A value that a stack gets if it has none at that path. The path starts with a key in full."""

    path: trees.Path
    value: Any


@dataclasses.dataclass(frozen=True)
class Project:
    file: pathlib.Path
    name: str
    stack_folder: pathlib.Path
    # In the order in which Pulumi applies them.
    defaults: tuple[Default, ...]
    # The folder of the Python that Pulumi runs the program with, if the file names one.
    virtualenv: str | None
    has_relay: bool

    def stacks(self) -> list[str]:
        """Return the names of the stacks that have a file."""
        return sorted(
            file.stem.removeprefix("Pulumi.") for file in self.stack_folder.glob(f"Pulumi.*{self.file.suffix}")
        )

    def stack_file(self, name: str) -> pathlib.Path:
        return self.stack_folder / f"Pulumi.{name.rpartition('/')[2]}{self.file.suffix}"

    def merged(self, config: trees.Tree) -> trees.Tree:
        """Return a stack file's `config` as Pulumi completes it, for commands that run without Pulumi."""
        merged = copy.deepcopy(config)
        for default in self.defaults:
            key = str(default.path[0])
            short = key.removeprefix(f"{self.name}:")
            _set_default(merged, (short if short in merged else key, *default.path[1:]), copy.deepcopy(default.value))
        return merged


def file_in(folder: pathlib.Path) -> pathlib.Path | None:
    return next((folder / name for name in _NAMES if (folder / name).is_file()), None)


def folder_above(start: pathlib.Path) -> pathlib.Path | None:
    start = start.absolute()
    return next((folder for folder in (start, *start.parents) if file_in(folder)), None)


def above(start: pathlib.Path) -> Project | None:
    folder = folder_above(start)
    return at(folder) if folder else None


def at(folder: pathlib.Path) -> Project | None:
    if not (file := file_in(folder)):
        return None
    document = documents.read_mapping(file)
    name, config = str(document.get("name")), parsing.as_pulumi_sends(document.get("config"))
    # `config: FOLDER` is the older spelling.
    stacks = config if isinstance(config, str) else document.get("stackConfigDir") or ""
    entries = sorted(config.items()) if isinstance(config, dict) else []
    defaults = (_default(file, name, key, entry) for key, entry in entries)
    has_relay = any(trees.get(each, "path") == RELAY for each in trees.get(document, "plugins.languages", []))
    virtualenv = trees.get(document, "runtime.options.virtualenv")
    return Project(file, name, folder / str(stacks), tuple(filter(None, defaults)), virtualenv, has_relay)


def _default(file: pathlib.Path, project: str, key: str, entry: Any) -> Default | None:
    namespace, _, spelt = key.partition(":") if ":" in key else (project, "", key)
    is_bare = isinstance(entry, float) or (isinstance(entry, dict) and not entry.keys() <= _DECLARATION)
    if is_bare and namespace == stack.PROJECT:
        raise errors.invalid(
            f"config.{key}",
            found=f"the value is a bare {'mapping' if isinstance(entry, dict) else 'fraction'}, "
            f"which Pulumi refuses in {file.name}",
            allowed="text, a whole number, true or false, a list, or `value:` with anything under it",
            next_step="Put it under `value:`." if isinstance(entry, dict) else "Put it in quotes.",
        )
    value = entry.get("default", entry.get("value")) if isinstance(entry, dict) else entry
    steps = _STEP.findall(spelt)
    if value is None or not steps:
        return None
    first, *rest = (int(index) if index else name or quoted.replace('\\"', '"') for quoted, index, name in steps)
    # Below a key, Pulumi reads such text as `config set --path` does.
    if rest and isinstance(value, str) and re.fullmatch(r"true|false|0|-?[1-9][0-9]{0,17}", value):
        value = json.loads(value)
    return Default((f"{namespace}:{first}", *rest), value)


def _set_default(node: Any, path: trees.Path, value: Any) -> None:
    step, rest = path[0], path[1:]
    start = value
    if rest:
        start = [] if isinstance(rest[0], int) else {}
    if isinstance(node, list) and isinstance(step, int) and step <= len(node):
        if step == len(node):
            node.append(start)
    elif isinstance(node, dict) and isinstance(step, str):
        if step not in node or (rest and node[step] is None):
            node[step] = start
    else:
        return
    if rest:
        _set_default(node[step], rest, value)
