"""From a planned release and its chart to exactly what Helm is given."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

from ..charts import _nulls, _typos, mirroring, rendering, store, surveys, trimming
from ..data import trees
from ..desired import specs
from ..files import cache
from ..plans import _layers
from ..problems import errors
from ..problems.findings import Finding

# Raise it when the meaning or shape of a cached answer changes.
_CACHE_FORMAT = 5
_UNRENDERED = "does not render without the cluster and the secrets"


@dataclasses.dataclass(frozen=True)
class Prepared:
    release: specs.Release
    chart: store.Stored
    # Late values are still tokens, and nulls are in `chart`.
    values: trees.Tree
    survey: trees.Tree
    # The config keys of raw values that change nothing in the chart.
    idle: tuple[str, ...] = ()
    notes: tuple[Finding, ...] = ()
    # Where the values had nulls: the vendor's own chart, and the values that Helm's command line would give it.
    original: tuple[store.Stored, trees.Tree] | None = None


def prepare(release: specs.Release, chart: store.Stored, kubernetes: str, mirror: str | None = None) -> Prepared:
    failures: list[errors.ToolError] = []

    def render(values: trees.Tree) -> str:
        try:
            return rendering.render(release, chart, values, rendering.Setting(kubernetes=kubernetes))
        except errors.ToolError as error:
            failures.append(error)
            raise

    def remembered(question: str, about: Any, answer: Callable[[], Any]) -> Any:
        """An answer that rests on a failure of Helm's holds for this run alone."""
        failures.clear()
        key = cache.fingerprint(_CACHE_FORMAT, chart.content.digest, release.id, kubernetes, about)
        return cache.remembered(f"{question}/{key}", answer, keep=lambda: not failures)

    def survey_of(given: trees.Tree) -> trees.Tree:
        def answer() -> trees.Tree:
            found = surveys.survey(chart.content, given, render)
            launched = (f"{name}:{tag}" for _, name, tag in mirroring.launched(release.role, chart.content, given))
            return found | {"images": sorted({*found["images"], *launched})}

        return dict(remembered("surveys", given, answer))

    def scan() -> tuple[list[str], bool]:
        keys, opaque = trimming.keys_read(chart.content)
        return sorted(keys), opaque

    def renders_alike(full: trees.Tree, trimmed: trees.Tree) -> bool:
        # The answer of `render_alike` lasts only until any shared setting changes, so it is the last resort.
        if not remembered("sights", None, lambda: trimming._may_see_all(chart.content)):
            return bool(survey_of(trimmed)["rendered"])
        return bool(remembered("trims", full, lambda: trimming.render_alike(full, trimmed, render)))

    overrides = _layers.with_switches(release.overrides, chart.content.all_defaults) if release.overrides else {}
    values = full = trees.merge(release.safeguard, release.values, overrides)
    if release.shared_keys:
        read, opaque = remembered("keys", None, scan)
        unread = trimming.unread(read, full, release.shared_keys)
        trimmed = {key: value for key, value in full.items() if key not in unread}
        # Reading the templates cannot settle it for such a chart, so rendering does.
        if not (opaque and unread) or renders_alike(full, trimmed):
            values = trimmed
    survey = survey_of(values)
    if mirror and (elsewhere := mirroring.foreign(survey["images"], mirror)):
        redirected = mirroring.redirect(release.role, chart.content, values, elsewhere, mirror)
        values = trees.merge(values, redirected, overrides)
        survey = survey_of(values)
    unused, misspelt = [], {}
    if overrides:
        unused, misspelt = remembered(
            "typos", [values, overrides], lambda: _typos.find(chart.content, values, overrides, render)
        )
    notes = [_misspelt(f"{release.key}.values.{path}", meant) for path, meant in misspelt.items()]
    if mirror and not survey["rendered"]:
        notes.append(_unmirrored(release, chart, mirror))
    nulls = _nulls.find(values)
    return Prepared(
        release,
        store._keep(_nulls.worked_in(chart.content, nulls), chart.project) if nulls else chart,
        trees._without_nulls(values),
        survey,
        idle=tuple(f"{release.key}.values.{path}" for path in unused),
        notes=tuple(notes),
        original=(chart, values) if nulls else None,
    )


def _unmirrored(release: specs.Release, chart: store.Stored, mirror: str) -> Finding:
    return Finding(
        id="foreign-image",
        key=f"{release.key}.values",
        found=f"{release.name} {_UNRENDERED}, so its images can be neither found nor pointed at the mirror",
        next_step=f"Correct its `render` finding, if it has one. Otherwise point its images at {mirror} yourself.",
        subject=f"{release.id}@unknown-{chart.content.digest[:8]}",
    )


def _unsurveyed(all_prepared: Iterable[Prepared], found: Iterable[Finding]) -> list[Finding]:
    """Warnings of the releases that did not render, where `found` does not say so already.

    Such a release's diff may still render, since that has the cluster and the secrets to go by.
    """
    explained = {finding.key for finding in found if finding.id in ("render", "foreign-image")}
    return [
        Finding(
            id="unchecked",
            severity="warning",
            key=key,
            found=f"{prepared.release.name} {_UNRENDERED}, so its images and the CRDs that it needs are not known",
            next_step="Make sure that the CRDs that it needs exist before it is installed.",
        )
        for prepared in all_prepared
        if not prepared.survey["rendered"] and (key := f"{prepared.release.key}.values") not in explained
    ]


def _misspelt(key: str, meant: str) -> Finding:
    return Finding(
        id="misspelt-key",
        severity="warning",
        key=key,
        found=f"the chart passes this key on unchecked, and it looks like a typo of {meant}",
        next_step=f"Did you mean {meant}?",
    )
