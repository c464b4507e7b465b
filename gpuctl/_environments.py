"""The variables and files of a stack's ESC environments, which Pulumi sets for the program and not for us."""

import contextlib
import json
import os
import pathlib
import tempfile
from collections.abc import Iterator, Mapping

from gpu_platform.data import trees

# Under this config key, Pulumi is made to hand them over.
KEY = "gpuctl:environment"
# For each variable that an environment has set, the user's own value.
_users: dict[str, str | None] = {}
# Each is removed as the process ends.
_folders: list[tempfile.TemporaryDirectory[str]] = []


def names(document: trees.Tree) -> list[str]:
    """The environments of a stack file, for messages."""
    declared = document.get("environment") or []
    imports = declared if isinstance(declared, list) else trees.get(declared, "imports", [])
    named = [f"the environment {next(iter(each)) if isinstance(each, dict) else each}" for each in imports]
    return named + ["the stack file's `environment.values`"] * bool(trees.get(declared, "values"))


def asking(document: trees.Tree) -> trees.Tree:
    """The stack file with one more config key, which ESC fills in after it has merged the imports."""
    declared = document["environment"]
    question = {"variables": "${environmentVariables}", "files": "${files}"}
    values = {"environmentVariables": {}, "files": {}, "pulumiConfig": {KEY: question}}
    definition = declared if isinstance(declared, dict) else {"imports": declared}
    return document | {"environment": trees.merge({"values": values}, definition)}


def enter(answer: trees.Tree) -> None:
    """Set these in place of those of the stack before."""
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
    _assign(_users)
    _users.clear()
    _users.update(_assign(variables))


@contextlib.contextmanager
def left() -> Iterator[None]:
    """Pulumi is run as the user would run it, and never with the login of another stack."""
    entered = _assign(_users)
    try:
        yield
    finally:
        _assign(entered)


def _assign(variables: Mapping[str, str | None]) -> dict[str, str | None]:
    """Return what they were."""
    before = {name: os.environ.pop(name, None) for name in variables}
    os.environ.update({name: value for name, value in variables.items() if value is not None})
    return before
