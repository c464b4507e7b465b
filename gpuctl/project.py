"""The Pulumi project around the working directory."""

import pathlib

from gpu_platform.problems import errors
from gpu_platform.settings import _projects


def above(start: pathlib.Path) -> pathlib.Path | None:
    return _projects.folder_above(start)


def root() -> pathlib.Path:
    if found := above(pathlib.Path.cwd()):
        return found
    raise errors.PlatformError("There is no Pulumi.yaml here or above. Run this inside the project.")


def _here() -> _projects.Project | None:
    return _projects.above(pathlib.Path.cwd())


def _required() -> _projects.Project:
    found = _projects.at(root())
    assert found
    return found


def _name() -> str:
    """Return the Pulumi project's name. A user's own project has its own name, and still uses our config namespace."""
    return found.name if (found := _here()) else "gpu-platform"


def of_config(file: pathlib.Path) -> pathlib.Path:
    """Return the folder that a config file's relative paths start from. `stackConfigDir` may be outside the project."""
    if (here := _here()) and here.stack_folder.resolve() == file.parent.resolve():
        return here.file.parent
    return above(file.parent) or file.parent.absolute()


def stack_file(root: pathlib.Path, stack: str) -> pathlib.Path:
    found = _projects.at(root)
    return found.stack_file(stack) if found else root / f"Pulumi.{stack.rpartition('/')[2]}.yaml"
