"""A project: a few lines that call the installed program, and an environment to run them in."""

import importlib.metadata
import json
import pathlib
import sysconfig
import venv

import gpu_platform
from gpu_platform.files import cache
from gpu_platform.problems import errors
from gpu_platform.settings import reference

from . import _program_copy

_STARTERS = ("Pulumi.yaml", "Pulumi.dev.yaml", ".gitignore")
SCHEMA = "stack.schema.json"
_MAIN = b"from gpu_platform_components import GpuPlatform\n\nGpuPlatform.from_config()\n"


def _requirement() -> str:
    """Where this installation came from, so that another machine gets the same."""
    ours = importlib.metadata.distribution("gpu-platform")
    origin, name = json.loads(ours.read_text("direct_url.json") or "{}"), "gpu-platform[cgpu,deployments]"
    if vcs := origin.get("vcs_info"):
        return f"{name} @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}\n"
    return f"{name} @ {origin['url']}\n" if origin else f"{name}=={ours.version}\n"


def write(folder: pathlib.Path, *, force: bool, thin: bool = False) -> list[str]:
    """Return the names of the files written. Stack files, and other files that users edit, are never overwritten.

    Where the project has a copy of the program, `force` renews that and `thin` drops it.
    """
    project = folder / "Pulumi.yaml"
    if project.exists() and b"name: gpu-platform" not in project.read_bytes():
        raise errors.PlatformError(
            f"{folder} is another Pulumi project. Choose another folder; to add a platform to it, see docs/library.md."
        )
    starters = _program_copy.shipped(*_STARTERS) | {"__main__.py": _MAIN, "requirements.txt": _requirement().encode()}
    files = {name: data for name, data in starters.items() if not (folder / name).exists()}
    files[SCHEMA] = reference.schema().encode()
    if _program_copy.exists(folder):
        files |= _program_copy.drop(folder, _MAIN) if thin else _program_copy.renewed(folder, force=force)
    for name, data in files.items():
        cache.write_atomically(folder / name, data)
    _environment(folder / ".venv")
    return sorted(files)


def _environment(folder: pathlib.Path) -> None:
    """Pulumi runs the program in `.venv`. A new one borrows our packages, so it needs no download."""
    if folder.exists():
        return
    venv.create(folder, symlinks=True)
    packages = pathlib.Path(sysconfig.get_path("purelib", "venv", {"base": str(folder), "platbase": str(folder)}))
    ours = dict.fromkeys([sysconfig.get_path("purelib"), str(pathlib.Path(gpu_platform.__file__).parents[1])])
    (packages / "gpu-platform.pth").write_text("".join(f"{path}\n" for path in ours))
