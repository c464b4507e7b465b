"""Looking for a user's own copy of a program, also behind a version manager's shim."""

import contextlib
import os
import pathlib
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..data import versions


def find(name: str, wanted: Mapping[str, Any]) -> pathlib.Path | None:
    """Return the first suitable copy on the PATH. `wanted` is the program's entry under `programs` in pins.yaml."""
    return next((program for program in _candidates(name, wanted) if _suits(program, wanted)), None)


def is_first(program: pathlib.Path) -> bool:
    """Return whether a shell would run this copy of the program when given its name."""
    found = shutil.which(program.name)
    return bool(found and _behind_shim(pathlib.Path(found).absolute()).resolve() == program.resolve())


def _candidates(name: str, wanted: Mapping[str, Any]) -> Iterator[pathlib.Path]:
    for folder in dict.fromkeys(os.get_exec_path()):
        if found := shutil.which(name, path=folder):
            program = _behind_shim(pathlib.Path(found).absolute())
            yield program.resolve() if "beside" in wanted else program


def _behind_shim(program: pathlib.Path) -> pathlib.Path:
    """Return the program behind a shim. A shim picks a version by folder and environment, and ours differ."""
    real = program.resolve()
    if real.name == "mise":
        manager: str | pathlib.Path = real
    elif program.parent.name == "shims":
        manager = "asdf"
    else:
        return program
    return pathlib.Path(_ask([manager, "which", program.name], os.environ) or program)


def _suits(program: pathlib.Path, wanted: Mapping[str, Any]) -> bool:
    if not all(program.with_name(companion).exists() for companion in wanted.get("beside", [])):
        return False
    # One that is to run with a bare environment is asked with one, which rules out a shim of any other kind.
    environment = {"PATH": "/usr/bin:/bin"} if wanted.get("bare") else os.environ
    match = re.search(
        r"\d+\.\d+\.\d+", _ask([program, *wanted["ask"]], environment, "/" if wanted.get("bare") else None)
    )
    return bool(match and versions.parse(wanted["from"]) <= versions.parse(match[0]) < versions.parse(wanted["below"]))


def _ask(command: Sequence[str | pathlib.Path], environment: Mapping[str, str], folder: str | None = None) -> str:
    """Return what the command prints, or an empty string if it fails."""
    quiet = {"PULUMI_SKIP_UPDATE_CHECK": "true", "HELMFILE_UPGRADE_NOTICE_DISABLED": "true"}
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        options: dict[str, Any] = {"stdin": subprocess.DEVNULL, "capture_output": True, "errors": "replace"}
        done = subprocess.run(command, env={**environment, **quiet}, cwd=folder, timeout=20, check=True, **options)
        return str(done.stdout.strip())
    return ""
