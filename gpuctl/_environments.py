"""The variables and files of a stack's ESC environments, which Pulumi sets for the program and not for us."""

import contextlib
import json
import os
import pathlib
import tempfile
from collections.abc import Iterator, Mapping

from gpu_platform.data import trees

# Pulumi is made to report the variables and files under this config key.
KEY = "gpuctl:environment"
# The user's own value of each variable that an environment has overwritten.
_original_values: dict[str, str | None] = {}
# The folders that hold the environments' files. They are removed when the process ends.
_folders: list[tempfile.TemporaryDirectory[str]] = []


def names(document: trees.Tree) -> list[str]:
    """Return the environments of a stack file, named as a message would name them."""
    declared = document.get("environment") or []
    imports = declared if isinstance(declared, list) else trees.get(declared, "imports", [])
    named = [f"the environment {next(iter(each)) if isinstance(each, dict) else each}" for each in imports]
    if trees.get(declared, "values"):
        named.append("the stack file's `environment.values`")
    return named


def asking(document: trees.Tree) -> trees.Tree:
    """Return the stack file with one more config key, which ESC fills in after it has merged the imports."""
    declared = document["environment"]
    question = {"variables": "${environmentVariables}", "files": "${files}"}
    values = {"environmentVariables": {}, "files": {}, "pulumiConfig": {KEY: question}}
    definition = declared if isinstance(declared, dict) else {"imports": declared}
    return document | {"environment": trees.merge({"values": values}, definition)}


def enter(answer: trees.Tree) -> None:
    """Set a stack's variables in this process, after undoing those of the previous stack."""
    variables = {
        name: value if isinstance(value, str) else "" if value is None else json.dumps(value)
        for name, value in (answer.get("variables") or {}).items()
        if not isinstance(value, dict | list)
    }
    if files := answer.get("files"):
        _folders.append(folder := tempfile.TemporaryDirectory(prefix=".gpu-platform-"))
        for number, (name, content) in enumerate(files.items()):
            (path := pathlib.Path(folder.name, str(number))).write_text(str(content))
            variables[name] = str(path)
    _assign(_original_values)
    _original_values.clear()
    _original_values.update(_assign(variables))


@contextlib.contextmanager
def left() -> Iterator[None]:
    """Restore the user's own variables for the block, so that Pulumi never runs with another stack's login."""
    entered = _assign(_original_values)
    try:
        yield
    finally:
        _assign(entered)


def _assign(variables: Mapping[str, str | None]) -> dict[str, str | None]:
    """Set the variables, remove those that are None, and return their previous values."""
    before = {name: os.environ.pop(name, None) for name in variables}
    os.environ.update({name: value for name, value in variables.items() if value is not None})
    return before
