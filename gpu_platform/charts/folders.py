"""A folder of charts, as archives or unpacked."""

import pathlib
from collections.abc import Iterator

from ..data import versions
from ..files import archives
from ..problems import errors
from . import content


def charts_in(folder: pathlib.Path) -> Iterator[tuple[pathlib.Path, content.Content]]:
    """Yield the charts up to two levels down, whatever their files are called."""
    return ((path, found) for path, found in _read_all(folder) if isinstance(found, content.Content))


def _read_all(folder: pathlib.Path) -> Iterator[tuple[pathlib.Path, content.Content | errors.FetchError]]:
    if (folder / "Chart.yaml").is_file():
        candidates = [folder]
    else:
        candidates = []
        for entry in sorted(folder.iterdir()):
            nested = entry.is_dir() and not (entry / "Chart.yaml").is_file()
            candidates += sorted(entry.iterdir()) if nested else [entry]
    for path in candidates:
        if path.suffix == ".tgz" or (path / "Chart.yaml").is_file():
            try:
                yield path, content.read(path)
            except errors.FetchError as error:
                yield path, error


def find(folder: pathlib.Path, name: str, version: str) -> content.Content:
    if not folder.is_dir():
        raise errors.FetchError(f"{folder} is not a folder. Correct `charts.folder`.")
    for usual in (folder / f"{name}-{version}.tgz", folder / f"{name}-{version}"):
        if usual.exists():
            return content.read(usual)
    try:
        charts = list(_read_all(folder))
    except OSError as error:
        raise archives._unreadable(error) from None
    others, damaged = [], []
    for path, chart in charts:
        if isinstance(chart, errors.FetchError):
            damaged.append(str(path.relative_to(folder)))
        elif chart.name == name:
            if versions.same(chart.version, version):
                return chart
            others.append(chart.version)
    hint = f" It may be in a file that cannot be read: {', '.join(damaged)}." if damaged else ""
    raise errors.FetchError(
        f"{folder} has no {name} {version} (it has {', '.join(others) or 'no version of it'}). "
        f"Add the chart to that folder, or choose a version that is there.{hint}"
    )
