"""The Pulumi project around the working directory."""

import pathlib

from gpu_platform.data import documents
from gpu_platform.problems import errors


def above(start: pathlib.Path) -> pathlib.Path | None:
    start = start.absolute()
    return next((folder for folder in (start, *start.parents) if (folder / "Pulumi.yaml").is_file()), None)


def root() -> pathlib.Path:
    if found := above(pathlib.Path.cwd()):
        return found
    raise errors.PlatformError("There is no Pulumi.yaml here or above. Run this inside the project.")


def _name() -> str:
    """A project of the user's own has a name of its own. Our config keys keep their namespace there."""
    found = above(pathlib.Path.cwd())
    return str(documents.read_mapping(found / "Pulumi.yaml").get("name")) if found else "gpu-platform"


def of_config(file: pathlib.Path) -> pathlib.Path:
    """What the relative paths in a config file start from."""
    return above(file.parent) or file.parent.absolute()


def stack_file(root: pathlib.Path, stack: str) -> pathlib.Path:
    return root / f"Pulumi.{stack.rpartition('/')[2]}.yaml"
