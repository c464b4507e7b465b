"""The files that the package ships for projects, wherever it is installed."""

import pathlib

_INSTALLED = pathlib.Path(__file__).parents[1]


def files(*names: str) -> dict[str, bytes]:
    """Return the content of these installed files, and of the Python files in these installed folders, by path."""
    found: dict[str, bytes] = {}
    for name in names:
        place = source(name)
        paths = place.rglob("*.py") if place.is_dir() else [place]
        found |= {(name / file.relative_to(place)).as_posix(): file.read_bytes() for file in paths}
    return found


def source(name: str) -> pathlib.Path:
    in_wheel = _INSTALLED / ("gpu_platform_components" if name == "components" else f"gpuctl/template/{name}")
    return in_wheel if in_wheel.exists() else _INSTALLED / name  # or this is a checkout
