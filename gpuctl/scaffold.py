"""A new project: the program, which the wheel carries as a template, and an environment to run it in."""

import importlib.metadata
import json
import pathlib
import sysconfig
import venv

import gpu_platform
from gpu_platform.files import cache
from gpu_platform.problems import errors
from gpu_platform.settings import reference

_PROGRAM = ("__main__.py", "components", "stacks")
_STARTERS = ("Pulumi.yaml", "Pulumi.dev.yaml", ".gitignore")
SCHEMA = "stack.schema.json"


def _template(*names: str) -> dict[str, bytes]:
    here = pathlib.Path(__file__).parent
    root = here / "template" if (here / "template").is_dir() else here.parent  # or this is a checkout
    paths = (path for name in names for path in (root / name, *(root / name).rglob("*.py")))
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths if path.is_file()}


def _requirement() -> str:
    """Where this installation came from, so that another machine gets the same."""
    ours = importlib.metadata.distribution("gpu-platform")
    origin, name = json.loads(ours.read_text("direct_url.json") or "{}"), "gpu-platform[cgpu,deployments]"
    if vcs := origin.get("vcs_info"):
        return f"{name} @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}\n"
    return f"{name} @ {origin['url']}\n" if origin else f"{name}=={ours.version}\n"


def write(folder: pathlib.Path, *, force: bool) -> list[str]:
    """Return the names of the files written. Stack files, and other files that users edit, are never overwritten."""
    program = _template(*_PROGRAM) | {SCHEMA: reference.schema().encode()}
    starters = _template(*_STARTERS) | {"requirements.txt": _requirement().encode()}
    differing = [
        name for name, data in program.items() if (folder / name).exists() and (folder / name).read_bytes() != data
    ]
    if differing and not force:
        raise errors.invalid(
            str(folder),
            found=f"has its own {', '.join(differing[:3])}",
            allowed="a new folder, or a project whose program is unchanged",
            next_step="choose another; or commit it, then pass --force to write this version's program over it",
        )
    project = folder / "Pulumi.yaml"
    if project.exists() and b"name: gpu-platform" not in project.read_bytes():
        raise errors.PlatformError(f"{folder} is another Pulumi project. Choose another folder.")
    files = program | {name: data for name, data in starters.items() if not (folder / name).exists()}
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
