"""Versions as vendors spell them: with or without a `v`, and sometimes without a patch."""

import re

import semver

Version = semver.Version


def parse(text: str) -> Version:
    """Raise ValueError unless `text` is a version."""
    return Version.parse(text.strip().removeprefix("v"), optional_minor_and_patch=True)


def same(left: str, right: str) -> bool:
    return left.removeprefix("v") == right.removeprefix("v")


def line(text: str) -> tuple[int, int]:
    """Major and minor, also of a distribution's version such as v1.34.3-eks-113cf36."""
    match = re.match(r"\s*v?(\d+)\.(\d+)", text)
    if not match:
        raise ValueError(f"{text!r} does not start with MAJOR.MINOR")
    return int(match[1]), int(match[2])
