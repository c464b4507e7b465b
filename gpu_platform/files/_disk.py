"""Writes that fail, in plain words. The system's own error names no path when a disk fills up."""

import contextlib
import errno
import pathlib
from collections.abc import Iterator

from ..problems import errors

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class WriteError(errors.PlatformError, OSError):
    """A file or a folder could not be written."""


def failure(place: pathlib.Path | str, error: OSError) -> WriteError:
    advice = "Free some space there" if error.errno in _FULL else "Make that place writable"
    return WriteError(f"Cannot write {place}: {error.strerror or error}. {advice}, then run this again.")


@contextlib.contextmanager
def writing(place: pathlib.Path | str, *, only_if_full: bool = False) -> Iterator[None]:
    """`only_if_full` is for a block that does more than write, whose other errors are not about this place."""
    try:
        yield
    except OSError as error:
        if isinstance(error, WriteError) or (only_if_full and error.errno not in _FULL):
            raise
        raise failure(place, error) from None
