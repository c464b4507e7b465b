"""The user's cache: programs, charts and bundles. It never holds a secret."""

import contextlib
import hashlib
import json
import os
import pathlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from ..problems import errors
from . import _disk

_T = TypeVar("_T")


def root() -> pathlib.Path:
    if override := os.environ.get("GPU_PLATFORM_CACHE"):
        return pathlib.Path(override).absolute()
    return pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache") / "gpu-platform"


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def folder(name: str, fill: Callable[[pathlib.Path], object]) -> pathlib.Path:
    """Return a cached folder, which is either whole or absent. Of concurrent callers, one fills it."""
    final = root() / name
    if not os.path.isdir(final):  # noqa: PTH112 - Path.is_dir raises where the cache cannot be entered
        with _locked(final):
            if not final.is_dir():
                _fill(final, fill)
    return final


def _read_folder(name: str, fill: Callable[[pathlib.Path], object], read: Callable[[pathlib.Path], _T]) -> _T:
    """Return what `read` makes of a cached folder. If it raises, the folder is damaged and is filled again."""
    final = folder(name, fill)
    with contextlib.suppress(errors.PlatformError, OSError):
        return read(final)
    with _locked(final):
        # Another run may have mended it in the meantime.
        with contextlib.suppress(errors.PlatformError, OSError):
            return read(final)
        try:
            _fill(final, fill)
        except errors.FetchError as error:
            raise errors.FetchError(f"The copy in {final} is damaged, and no new one could be had. {error}") from None
    return read(final)


@contextlib.contextmanager
def _locked(final: pathlib.Path) -> Iterator[None]:
    import filelock

    with _disk.writing(final):
        final.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{final}.lock", timeout=3600):
            yield


def _fill(final: pathlib.Path, fill: Callable[[pathlib.Path], object]) -> None:
    partial = final.with_name(f"{final.name}.partial")
    _remove(partial)  # left by a killed run
    partial.mkdir()
    try:
        fill(partial)
        _remove(final)
        partial.rename(final)
    finally:
        _remove(partial)


def _remove(path: pathlib.Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with contextlib.suppress(OSError):
        path.unlink()


def remembered(name: str, compute: Callable[[], Any], *, keep: Callable[[], bool] = lambda: True) -> Any:
    """The JSON result of a pure computation; `name` must identify all of its inputs.

    `keep` is asked afterwards, and says whether the computation could read all that it needed.
    """
    # Not `.json`: the entries of that name have no checksum, and some record a failure as an answer.
    path = root() / f"{name}.answer"
    with contextlib.suppress(OSError):
        checksum, _, text = path.read_bytes().partition(b"\n")
        if checksum == _checksum(name, text):
            return json.loads(text)
    result = compute()
    if keep():
        text = json.dumps(result).encode()
        _remove(path)
        write_atomically(path, b"\n".join([_checksum(name, text), text]))
    return result


def _checksum(name: str, text: bytes) -> bytes:
    return hashlib.sha256(name.encode() + text).hexdigest().encode()


def write_atomically(path: pathlib.Path, data: bytes) -> None:
    """Readers see the old content or the new. An existing file keeps its mode, and a link its target."""
    with _disk.writing(path):
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        with _temporary(path.parent) as beside:
            written = pathlib.Path(beside, path.name)
            with written.open("wb") as file:
                file.write(data)
                file.flush()
                # A network file system may not say before this that it is full.
                os.fsync(file.fileno())
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(path, written)
            written.replace(path)


@contextlib.contextmanager
def scratch(parent: pathlib.Path | None = None) -> Iterator[pathlib.Path]:
    """Make a folder that only its owner can read, and remove it afterwards."""
    with _disk.writing(parent or os.environ.get("TMPDIR") or "/tmp"):
        temporary = _temporary(parent)
    with temporary as name, _disk.writing(name, only_if_full=True):
        yield pathlib.Path(name)


def _temporary(parent: pathlib.Path | None) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=".gpu-platform-", dir=parent)
