"""The user's cache: programs, charts and bundles. It never holds a secret."""

import contextlib
import hashlib
import json
import os
import pathlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from typing import Any


def root() -> pathlib.Path:
    if chosen := os.environ.get("GPU_PLATFORM_CACHE"):
        return pathlib.Path(chosen).absolute()
    return pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache") / "gpu-platform"


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def folder(name: str, fill: Callable[[pathlib.Path], object]) -> pathlib.Path:
    """A cached folder that is either whole or absent. Of concurrent callers, one fills it."""
    final = root() / name
    if final.is_dir():
        return final
    import filelock

    final.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{final}.lock", timeout=3600):
        if not final.is_dir():
            partial = final.with_name(f"{final.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)  # left by a killed run
            partial.mkdir()
            try:
                fill(partial)
                partial.rename(final)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return final


def remembered(name: str, compute: Callable[[], Any]) -> Any:
    """The JSON result of a pure computation; `name` must identify all of its inputs."""
    path = root() / f"{name}.json"
    with contextlib.suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    result = compute()
    write_atomically(path, json.dumps(result).encode())
    return result


def write_atomically(path: pathlib.Path, data: bytes) -> None:
    """Readers see the old content or the new. An existing file keeps its mode, and a link its target."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch(path.parent) as beside:
        written = beside / path.name
        written.write_bytes(data)
        if path.exists():
            shutil.copymode(path, written)
        written.replace(path)


@contextlib.contextmanager
def scratch(parent: pathlib.Path | None = None) -> Iterator[pathlib.Path]:
    """A folder that only its owner can read, removed afterwards."""
    with tempfile.TemporaryDirectory(prefix=".gpu-platform-", dir=parent) as name:
        yield pathlib.Path(name)
