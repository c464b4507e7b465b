"""Comparing versions that need not be semantic ones, such as the driver 595.91.07 or an image's tag."""

import contextlib
import re

from . import versions


def is_ordered(version: str) -> bool:
    return bool(_numbers(version))


def is_older(version: str, other: str) -> bool:
    """False where either has no order, as `latest` and a digest have none."""
    own, theirs = _numbers(version), _numbers(other)
    if own == theirs:
        # They may still differ as a release and its candidate.
        with contextlib.suppress(ValueError):
            return versions.parse(version) < versions.parse(other)
    # A driver's branch, such as 580, is not older than a version on that branch.
    shared = min(len(own), len(theirs))
    return own[:shared] < theirs[:shared]


def _numbers(version: str) -> list[int]:
    start = re.match(r"v?(\d+(?:\.\d+)*)(?![0-9A-Za-z])", version)
    return [int(number) for number in start[1].split(".")] if start else []
