"""Raw values that undo what the rest of the config says."""

import re
from collections.abc import Iterator

from ..catalog import _charts
from ..data import idle, trees, versions
from ..desired import specs
from ..nvcf import secrets_file
from ..plans import _layers
from ..problems.findings import Finding
from ..settings import _table
from .situation import Situation


def _single_charts(situation: Situation) -> list[tuple[specs.Release, _charts.Chart]]:
    charts = _table.charts()
    return [(release, charts[release.key]) for release in situation.plan.releases if release.key in charts]


def lost_entries(situation: Situation) -> Iterator[Finding]:
    """Warn of a raw list that replaces a preset's or a setting's list, and so silently drops its entries."""
    settings = situation.settings
    for release in situation.plan.releases:
        under = release.underlay
        if settings.nvcf and release.key.startswith("nvcf."):
            under = secrets_file.build(settings.nvcf, settings)
        yield from _layers.lost_entries(under, release.overrides, f"{release.key}.values")


def overridden_settings(situation: Situation) -> Iterator[Finding]:
    """Warn of a typed setting that has no effect, because a raw value wins over it."""
    typed = situation.settings.model_dump(by_alias=True, exclude_unset=True, exclude_none=True)
    for release, facts in _single_charts(situation):
        for setting, place in facts.typed.items():
            given = trees.nest({place: trees.get(typed[release.key], setting)})
            for path in idle.settings(given):
                if str(trees.get(given, path)) != str(trees.get(release.values, path)):
                    raw = f"{release.key}.values.{trees.spell(path)}"
                    yield Finding(
                        id="overridden",
                        severity="warning",
                        key=raw,
                        found=f"this raw value differs from {release.key}.{setting}, and wins over it",
                        next_step=f"Remove either {raw} or {release.key}.{setting}.",
                    )


def stale_pins(situation: Situation) -> Iterator[Finding]:
    """Prevent an upgrade that would leave an operator's old, pinned image running under the new chart and CRDs."""
    for release, facts in _single_charts(situation):
        was, chart = situation.was(release.role), release.chart.version
        is_upgrade = was is not None and versions.parse(was.version) < versions.parse(chart)
        behind = {path: pin for path in facts.own_images if (pin := _older_pin(release, path))}
        for path, pin in behind.items():
            yield Finding(
                id="old-pin",
                severity="error" if is_upgrade else "warning",
                key=f"{release.key}.values.{path}",
                found=f"this pin keeps the image of {pin} under the chart and the CRDs of {chart}",
                next_step=f"Remove {release.key}.values.{path}, so that the image follows the chart.",
                subject=f"{release.key}:{path}:{pin}@{chart}",
            )
        if not was or not is_upgrade:
            continue
        unmoved = [
            path
            for path in _operand_pins(release)
            if path not in behind and trees.get(was.values, path) == trees.get(release.overrides, path)
        ]
        if unmoved:
            yield Finding(
                id="old-pin",
                severity="warning",
                key=f"{release.key}.values.{unmoved[0]}",
                found=f"these images stay pinned as they were under {was.version}: {', '.join(unmoved)}",
                next_step=f"Under {release.key}.values, remove each pin that is not meant for {chart}.",
            )


def _older_pin(release: specs.Release, path: str) -> str | None:
    tag = str(trees.get(release.overrides, path, "")).partition("@")[0].rpartition(":")[2]
    match = re.match(r"v?[1-9]\d*\.(0|[1-9]\d*)\.(0|[1-9]\d*)", tag)
    return match[0] if match and versions.parse(match[0]) < versions.parse(release.chart.version) else None


def _operand_pins(release: specs.Release) -> list[str]:
    """Return the paths of operand images that are pinned at another version. The driver is meant to be pinned."""
    pinned = []
    for image in _table.charts()[release.key].images:
        if image == "driver":
            continue
        for path in (f"{image}.version", f"{image}.tag"):
            pin = str(trees.get(release.overrides, path, ""))
            if pin and not versions.same(pin, release.chart.version):
                pinned.append(path)
    return pinned


GUARDS = (lost_entries, overridden_settings, stale_pins)
