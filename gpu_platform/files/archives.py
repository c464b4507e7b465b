"""Reading and writing .tgz archives as file trees in memory."""

import gzip
import hashlib
import io
import os
import pathlib
import tarfile
import zlib
from collections.abc import Iterator, Mapping

from ..problems import errors
from . import _disk

MAX_BYTES = 100 * 2**20
MAX_FILES = 20_000

Files = Mapping[str, bytes]


def read(path: pathlib.Path) -> dict[str, bytes]:
    """Return the regular files of an archive. Links are left out, and no name leads outside."""
    files: dict[str, bytes] = {}
    total = 0
    try:
        # Not the stream mode, which misreads the extra field of Helm's gzip header (python/cpython#107398).
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            for count, member in enumerate(archive):
                name = pathlib.PurePosixPath(member.name)
                total += member.size
                if total > MAX_BYTES or count >= MAX_FILES:
                    raise ValueError(f"it holds more than {MAX_BYTES} bytes or {MAX_FILES} files")
                if name.is_absolute() or ".." in name.parts:
                    raise ValueError(f"its entry {member.name!r} leads outside the archive")
                if member.isfile() and (content := archive.extractfile(member)):
                    files[str(name)] = content.read()
            _read_to_checksum(stream)
    except (OSError, EOFError, ValueError, tarfile.TarError, zlib.error) as error:
        raise errors.FetchError(f"Cannot read the archive {path}: {error}. Get a fresh copy.") from None
    return files


def _read_to_checksum(stream: gzip.GzipFile) -> None:
    """Tar takes a damaged header for the end and has no checksum of content. Gzip has one, after the last byte."""
    try:
        while stream.read(2**16):
            if stream.tell() > 2 * MAX_BYTES:
                raise ValueError(f"it holds more than {MAX_BYTES} bytes")
    except gzip.BadGzipFile as error:
        # These are bytes after a whole archive, which Helm and tar ignore too.
        if not str(error).startswith("Not a gzipped file"):
            raise


def _walk(folder: pathlib.Path | str, *, follow_links: bool = False) -> Iterator[tuple[str, list[str], list[str]]]:
    """Walk like os.walk, but raise for a folder that cannot be listed."""

    def fail(error: OSError) -> None:
        raise error

    return os.walk(folder, onerror=fail, followlinks=follow_links)


def _unreadable(error: OSError) -> errors.FetchError:
    return errors.FetchError(f"Cannot read {error.filename}: {error.strerror}. Make it readable, or get a fresh copy.")


def below(files: Files, prefix: str) -> dict[str, bytes]:
    return {name.removeprefix(prefix): data for name, data in files.items() if name.startswith(prefix)}


def pack(files: Files, top: str) -> bytes:
    """Pack without times, owners or modes, so that the same files give the same archive."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name in sorted(files):
            member = tarfile.TarInfo(f"{top}/{name}")
            member.size = len(files[name])
            archive.addfile(member, io.BytesIO(files[name]))
    return gzip.compress(packed.getvalue(), compresslevel=6, mtime=0)


def write(files: Files, folder: pathlib.Path) -> None:
    for name, content in files.items():
        with _disk.writing(folder / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def digest(files: Files) -> str:
    """Hash the content, so that the digest does not depend on who packed it."""
    summed = hashlib.sha256()
    for name in sorted(files):
        summed.update(f"{name}\0{len(files[name])}\0".encode())
        summed.update(files[name])
    return summed.hexdigest()
