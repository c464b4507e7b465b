"""A project: a few lines that call the installed program, and an environment to run them in."""

import json
import pathlib
import shlex
import sysconfig
import venv

import yaml

import gpu_platform
from gpu_platform.data import documents
from gpu_platform.files import cache
from gpu_platform.problems import errors
from gpu_platform.settings import _projects, reference

from . import _program_copy, _renovate, _requirements, _shipped

_STARTERS = ("Pulumi.yaml", "Pulumi.dev.yaml", ".gitignore")
SCHEMA = "stack.schema.json"
_RENOVATE_CONFIGS = ("renovate.json*", ".github/renovate.json*", ".gitlab/renovate.json*", ".renovaterc*")
_RENOVATE_PRESET = "renovate-gpu-platform.json"
_MAIN = b"from gpu_platform_components import GpuPlatform\n\nGpuPlatform.from_config()\n"
_RELAY_SETTING = f"plugins:\n  languages:\n    - {{name: python, path: {_projects.RELAY}}}\n"


def write(folder: pathlib.Path, *, force: bool, thin: bool = False, _for_runners: bool = False) -> list[str]:
    """Return the names of the files written. Stack files, and other files that users edit, are never overwritten.

    Where the project has a copy of the program, `force` renews that and `thin` drops it.
    """
    project = _projects.at(folder)
    if project and project.name != "gpu-platform":
        raise errors.PlatformError(
            f"{folder} is another Pulumi project. Choose another folder; to add a platform to it, see docs/library.md."
        )
    starters = _shipped.files(*_STARTERS) | {"__main__.py": _MAIN}
    is_checkout = _program_copy.is_checkout(folder)
    if is_checkout and _for_runners:
        raise errors.PlatformError(f"{folder} is a checkout of gpu-platform. Give --ci a folder for your own project.")
    starters |= {} if is_checkout else _shipped_in("examples/project")
    if project:
        del starters["Pulumi.yaml"]
        if project.stack_file("dev") != folder / "Pulumi.dev.yaml":
            del starters["Pulumi.dev.yaml"]
    files = {name: data for name, data in starters.items() if not (folder / name).exists()}
    files[SCHEMA] = reference.schema().encode()
    files |= {} if is_checkout else _requirements.renewed(folder, for_runners=_for_runners)
    if _program_copy.exists(folder):
        files |= _program_copy.drop(folder, _MAIN) if thin else _program_copy.renewed(folder, force=force)
    for name, data in files.items():
        cache.write_atomically(folder / name, data)
    _requirements.drop_older_wheels(folder)
    _environment(folder / ".venv")
    return sorted(files)


def _write_workflows(folder: pathlib.Path) -> tuple[list[pathlib.Path], list[pathlib.Path]]:
    """Return the files written, and those that differ from ours and were left."""
    top = _repository_root(folder)
    place = f"PROJECT: {json.dumps(folder.relative_to(top).as_posix())}".encode()
    written, kept = [], []
    for name, data in _shipped_in("examples/workflows").items():
        path, data = top / ".github/workflows" / name, data.replace(b'PROJECT: "."', place)
        if not path.exists():
            cache.write_atomically(path, data)
            written.append(path)
        elif path.read_bytes() != data:
            kept.append(path)
    return written, kept


def _renovate_config(project: _projects.Project) -> tuple[pathlib.Path, bytes]:
    """Where our Renovate config belongs, and its content. Beside a config of the user's, it is a preset to extend."""
    top = _repository_root(project.file.parent.resolve())
    preset = _renovate.config(project, top)
    # Other managers would edit the locked requirements, which must change together.
    alone = preset | {"enabledManagers": ["custom.jsonata"]}
    existing = [path for pattern in _RENOVATE_CONFIGS for path in top.glob(pattern)]
    is_alone = all(path == top / "renovate.json" and _renovate.is_ours(path.read_bytes()) for path in existing)
    content = json.dumps(alone if is_alone else preset, indent=2) + "\n"
    return top / ("renovate.json" if is_alone else _RENOVATE_PRESET), content.encode()


def _repository_root(folder: pathlib.Path) -> pathlib.Path:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


def _add_relay(project: _projects.Project) -> None:
    python = shlex.quote(f"{project.virtualenv or '.venv'}/bin/python")
    script = f'#!/bin/sh\nexec "$(dirname "$0")"/../{python} -m gpuctl._relay "$@"\n'
    cache.write_atomically(file := project.file.parent / _projects.RELAY / "pulumi-language-python", script.encode())
    file.chmod(0o755)
    if project.has_relay:
        return
    content = project.file.read_bytes().rstrip(b"\n") + b"\n" + _RELAY_SETTING.encode()
    try:
        documents.load_bounded(content, unique_keys=True)
    except (ValueError, yaml.YAMLError):
        raise errors.PlatformError(f"Now merge this into {project.file.name} yourself:\n{_RELAY_SETTING}") from None
    cache.write_atomically(project.file, content)


def _shipped_in(folder: str) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted(_shipped.source(folder).iterdir())}


def _environment(folder: pathlib.Path) -> None:
    """Pulumi runs the program in `.venv`. A new one borrows our packages, so it needs no download."""
    if folder.exists():
        return
    venv.create(folder, symlinks=True)
    packages = pathlib.Path(sysconfig.get_path("purelib", "venv", {"base": str(folder), "platbase": str(folder)}))
    ours = dict.fromkeys([sysconfig.get_path("purelib"), str(pathlib.Path(gpu_platform.__file__).parents[1])])
    (packages / "gpu-platform.pth").write_text("".join(f"{path}\n" for path in ours))
