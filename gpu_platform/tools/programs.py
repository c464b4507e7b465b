"""Find a suitable program on the PATH, or install the pinned one into the user's cache."""

import contextlib
import fnmatch
import functools
import hashlib
import os
import pathlib
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..data import documents
from ..files import cache, downloads
from ..problems import errors
from . import _on_path

_PINS = documents.load(pathlib.Path(__file__).with_name("pins.yaml").read_bytes())
_looking = threading.Lock()
# All of these programs are in Go and run briefly. By default they spend a fifth of that in the garbage collector.
_GO_PACE = {"GOGC": "400"}
# How Go words a failure of the machine.
_MACHINE_TROUBLE = re.compile(
    r"(/\S+: )?(no space left on device|disk quota exceeded|file too large|read-only file system|input/output error"
    r"|too many open files|cannot allocate memory|runtime: out of memory|failed to create new OS thread"
    r"|resource temporarily unavailable|signal: killed)"
)


class _UnfinishedError(errors.ToolError):
    """The program did not start, or did not run to its end."""


def report(text: str) -> None:
    """Progress goes to stderr, so that stdout stays fit for `eval` and `jq`."""
    print(text, file=sys.stderr, flush=True)


def find(name: str) -> pathlib.Path:
    with _looking:
        return _find(name)


def run(
    name: str,
    arguments: Sequence[str | os.PathLike[str]],
    *,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    cwd: pathlib.Path | None = None,
    timeout: float = 300,
) -> str:
    """Return the program's stdout. A ToolError holds its stderr, which the caller must mask if need be."""
    program = find(name)
    try:
        done = subprocess.run(
            [program, *arguments],
            input=stdin,
            env=_GO_PACE | dict(os.environ if env is None else env),
            cwd=cwd,
            timeout=timeout,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        raise _UnfinishedError(f"{name} did not finish in {timeout:g} seconds") from None
    except OSError as error:
        raise _UnfinishedError(f"{name} did not start ({error}); if that file is damaged, delete it") from None
    if done.returncode < 0:
        raise _UnfinishedError(f"{program} was ended by signal {-done.returncode}")
    if done.returncode:
        raise errors.ToolError(done.stderr.strip() or f"{name} exited with status {done.returncode}")
    return done.stdout


@contextlib.contextmanager
def _verdict(name: str, task: str) -> Iterator[None]:
    """A ToolError that leaves this block is the program's verdict on its input, which callers may act on and cache.

    A program that is missing, killed, late or out of room has given none, so that is raised as a plain PlatformError.
    """
    try:
        find(name)
    except errors.ToolError as error:
        raise errors.PlatformError(str(error)) from None
    try:
        yield
    except errors.ToolError as error:
        # The rest of the program's text may quote a secret.
        trouble = _MACHINE_TROUBLE.search(str(error))
        if reason := str(error) if isinstance(error, _UnfinishedError) else trouble and trouble[0]:
            raise errors.PlatformError(
                f"Cannot {task}: {reason}. The config is not the cause. "
                "Check this machine's load, memory and disks, then run this again."
            ) from None
        raise


@functools.cache
def _find(name: str) -> pathlib.Path:
    wanted = _PINS["programs"][name]
    if found := _on_path.find(name, wanted):
        return found
    system, needed = _system(), f"version {wanted['from']} or newer, below {wanted['below']}"
    packages = _PINS["packages"].get(system, {}).get(name)
    if not packages:
        names = ", ".join([name, *wanted.get("beside", [])])
        raise errors.ToolError(
            f"No suitable {name} is on the PATH, and no build is pinned for {system}. "
            f"Install {names} ({needed}) and run again."
        )
    folder = f"tools/{name}-{cache.fingerprint([package['sha256'] for package in packages])[:12]}"

    def program(installed: pathlib.Path) -> pathlib.Path:
        path = installed / ("go/bin" if name == "go" else "bin") / name
        if not (path.is_file() and path.stat().st_size):
            raise errors.ToolError(f"{path} is missing or empty. Delete {installed}, then run this again.")
        return path

    try:
        return cache._read_folder(folder, lambda into: install(packages, into), program)
    except errors.FetchError as error:
        raise errors.FetchError(f"{error} Or put {name} ({needed}) anywhere on the PATH.") from None


def _system() -> str:
    return f"{sys.platform}-{platform.machine()}"


def _is_pinned(name: str) -> bool:
    return name in _PINS["packages"].get(_system(), {})


def install(packages: Sequence[Mapping[str, Any]], into: pathlib.Path) -> None:
    """Download conda packages or makers' releases, check each against its pin, and unpack them."""
    for package in packages:
        url = package.get("url") or f"{_channel()}linux-64/{package['file']}"
        archive = into / url.rpartition("/")[2]
        size = f" ({package['megabytes']} MB)" if "megabytes" in package else ""
        report(f"Downloading {archive.name}{size}")
        downloads.save(url, archive, progress=_show_megabytes, as_stored=True)
        with archive.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if digest != package["sha256"]:
            raise errors.ToolError(
                f"{archive.name} has SHA-256 {digest}, not the pinned {package['sha256']}. "
                "Nothing was installed. Check for a proxy that alters downloads, then run again."
            )
        if "url" in package:
            _unpack_release(archive, package.get("take"), into / "bin")
        else:
            _unpack_conda(archive, into)
        archive.unlink()


def _channel() -> str:
    import rattler

    return rattler.Channel(os.environ.get("GPU_PLATFORM_CONDA_CHANNEL", "conda-forge")).base_url


def _unpack_release(download: pathlib.Path, take: str | None, into: pathlib.Path) -> None:
    """Unpack the programs that match `take` from a .tar.gz. Without `take`, the download is itself the program."""
    into.mkdir(exist_ok=True)
    if take:
        with tarfile.open(download) as archive:
            for member in archive:
                if fnmatch.fnmatch(member.name, take) and (content := archive.extractfile(member)):
                    (into / member.name.rpartition("/")[2]).write_bytes(content.read())
    else:
        shutil.copyfile(download, into / download.name)
    for program in into.iterdir():
        program.chmod(0o755)


def _unpack_conda(archive: pathlib.Path, into: pathlib.Path) -> None:
    from rattler import package_streaming

    # Extraction empties its destination first, and some programs come in two packages.
    with cache.scratch(into) as unpacked:
        try:
            package_streaming.extract(archive, unpacked / "package")
        except Exception as error:
            # It has its own types, and the archive is known to be whole.
            raise errors.ToolError(f"Cannot unpack into {into}: {error}. Free some space there.") from None
        shutil.copytree(unpacked / "package", into, symlinks=True, dirs_exist_ok=True, copy_function=os.replace)


def _show_megabytes(size: int) -> None:
    if sys.stderr.isatty():
        print(f"  {size // 10**6} MB", end="\r", file=sys.stderr)
