"""A stack's config as the program gets it: the stack file's, over its ESC environments', over the project's."""

import json
import pathlib
from collections.abc import Callable
from typing import Any

from gpu_platform.data import trees
from gpu_platform.files import cache
from gpu_platform.settings import _projects, parsing, stack

from . import _environments, _inheritance, config_file

# By full key, as `pulumi config --json` prints them.
Entries = dict[str, dict[str, Any]]


class StackConfig:
    """One stack's merged config. Pulumi does the merging, and each call reads the file anew."""

    def __init__(self, file: pathlib.Path, project: _projects.Project, ask: Callable[..., Entries]) -> None:
        """`ask` runs `pulumi config --json` with these flags."""
        self._file, self._project, self._ask = file, project, ask

    def decrypted(self) -> Entries:
        """Return every key, decrypted. Also set the variables of the stack's environments, as Pulumi does."""
        document = config_file._document(self._file)
        if not document.get("environment"):
            _environments.enter({})
            return self._ask("--show-secrets")
        entries = self._with(json.dumps(_environments.asking(document)).encode(), "--show-secrets")
        _environments.enter(entries.pop(_environments.KEY)["objectValue"])
        return entries

    def raw(self) -> trees.Tree:
        """Return our keys. `secrets` comes from the stack file alone, and stays encrypted."""
        return self._merged(self._own())

    def rewritten(self, wanted: trees.Tree, *, whole: trees.Tree | None = None) -> bytes:
        """The content of a stack file that makes `raw` equal to `wanted`.

        `whole` is for a file that serves one run: those keys go into it in full, whatever they would hide.
        """
        environments = _environments.names(config_file._document(self._file))
        if environments or self._has_defaults():
            wanted = _inheritance.own_config(self._own(), wanted, self._merged, self._project, environments)
        return config_file.rewritten(self._file, wanted | (whole or {}))

    def _own(self) -> trees.Tree:
        return parsing.raw_of(config_file._document(self._file), self._file)

    def _has_defaults(self) -> bool:
        return any(str(default.path[0]).startswith(f"{stack.PROJECT}:") for default in self._project.defaults)

    def _merged(self, own: trees.Tree) -> trees.Tree:
        if not (config_file._document(self._file).get("environment") or self._has_defaults()):
            return own
        merged = parsing.own_keys(masked(self._with(config_file.rewritten(self._file, own), "--open")))
        # Pulumi sends a single value as text, and a secret not at all.
        spelt = {key: value for key, value in own.items() if key == "secrets" or not isinstance(value, dict)}
        return {key: value for key, value in merged.items() if key != "secrets"} | spelt

    def _with(self, content: bytes, flag: str) -> Entries:
        with cache.scratch() as scratch:
            (candidate := scratch / self._file.name).write_bytes(content)
            return self._ask(flag, f"--config-file={candidate}")


def masked(entries: Entries) -> trees.Tree:
    """Return the entries by full key, as a stack file would hold them, without the text of any secret."""
    config = {}
    for key, entry in entries.items():
        value = entry.get("objectValue", entry.get("value"))
        if entry["secret"] and key == f"{stack.PROJECT}:secrets" and isinstance(value, dict):
            value = {name: {"secure": ""} for name in value}
        elif entry["secret"]:
            value = {"secure": ""}
        config[key] = value
    return config
