"""Newer versions than a config has."""

import dataclasses
from collections.abc import Iterable, Iterator

from .. import catalog
from ..catalog import _compatibility, _support, upgrade_paths
from ..data import versions
from ..nvcf import products
from ..plans import whole
from ..problems import errors
from ..runs import workspace
from ..settings import _table


@dataclasses.dataclass(frozen=True, kw_only=True)
class Available:
    component: str
    current: str
    newer: list[str]
    # The steps to the newest.
    path: list[str]
    notes: dict[str, str]
    # Why the repository was not asked, so that only the catalog's versions are listed.
    unchecked: str | None = None
    # Its vendor no longer supports `current`.
    unsupported: bool = False


def available(space: workspace.Workspace, plan: whole.Plan) -> Iterator[Available]:
    page = catalog.compatibility()
    charts = _table.charts()
    for release in plan.releases:
        if release.key in charts or release._is_addon:
            facts, unchecked = page.operators.get(release.key), None
            try:
                offered = space.store.versions(release.chart)
            except errors.PlatformError as error:
                offered, unchecked = [], str(error)
            known = [line.last for line in facts.lines.values()] if facts else []
            described = facts or _of_neighbour(release.chart.name)
            yield _available(release.key, release.chart.version, [*known, *offered], described, unchecked)
    for key, plane in zip(products.KEYS.values(), (space.settings.nvcf, space.settings.nvca), strict=True):
        if plane and (current := plane.version or plan.parts[key].product):
            unchecked = "NVCF's versions come from the catalog alone"
            yield _available(key, current, page.nvcf.published, page.nvcf, unchecked)


def _of_neighbour(chart: str) -> _compatibility.Versions:
    known = catalog.addons().get(chart)
    return _compatibility.Versions(source=known.source if known else "", notes=known.notes if known else "")


def _available(
    key: str, current: str, offered: Iterable[str], facts: _compatibility.Versions, unchecked: str | None
) -> Available:
    by_version = {}
    for text in offered:
        try:
            by_version[versions.Version.parse(text.removeprefix("v"))] = text
        except ValueError:
            continue
    newer = [
        text
        for version, text in sorted(by_version.items())
        if version > versions.parse(current) and not version.prerelease and str(version) not in facts.avoid
    ]
    notes = {
        text: facts.notes.format(version=text.removeprefix("v"), line="{}.{}".format(*versions.line(text)))
        for text in newer
        if facts.notes
    }
    path = upgrade_paths.steps(key, current, newer[-1]) if newer else []
    unsupported = _support.has_ended(key, current)
    return Available(
        component=key,
        current=current,
        newer=newer,
        path=path,
        notes=notes,
        unchecked=unchecked,
        unsupported=unsupported,
    )
