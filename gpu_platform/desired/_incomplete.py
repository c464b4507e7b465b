"""Why a plan does not list all of its releases."""

from collections.abc import Iterable

from ..problems import findings
from . import specs


def notes(parts: Iterable[specs.Part]) -> list[findings.Finding]:
    """Return the notes of the parts that are incomplete, such as a plane whose bundle could not be fetched."""
    found: list[findings.Finding] = []
    for part in parts:
        if not part.complete:
            found += part.notes
    return found
