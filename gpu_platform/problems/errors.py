"""Failures that are shown to the user as they are, without a traceback."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

from . import findings


class PlatformError(Exception):
    """A failure whose text says what happened and what to do next."""


class RefusedError(PlatformError):
    """The run was refused for the reasons in `findings`, before it changed anything."""

    def __init__(self, reasons: Iterable[findings.Finding]) -> None:
        self.findings = tuple(reasons)
        super().__init__("Refused; nothing was changed.\n" + "\n".join(map(str, self.findings)))


class ToolError(PlatformError):
    """An external program is missing, or it failed."""


class FetchError(PlatformError):
    """A chart, a bundle or a program could not be downloaded or found."""


class ClusterError(PlatformError):
    """The API server was unreachable (`status` is None) or it rejected the request."""

    def __init__(self, message: str, status: int | None = None, answer: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status = status
        # The server's Status object, which may quote what was sent.
        self.answer = answer or {}


def invalid(key: str, *, found: str, allowed: str = "", next_step: str) -> RefusedError:
    """Return the error that refuses one setting."""
    return RefusedError([findings.Finding(id="config", key=key, found=found, allowed=allowed, next_step=next_step)])


def suggestion(word: str, known: Iterable[str]) -> str | None:
    """Return a question that offers the closest known name, or None if no name is close."""
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f"did you mean {by_lower[close[0]]}?" if close else None
