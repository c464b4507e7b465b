"""From a planned release and its chart to exactly what Helm is given."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from . import cache, errors, idle, trees
from .charts import rendering, store, surveys, trimming
from .images import mirroring
from .plans import specs

# Raise it when the meaning or shape of a cached answer changes.
_CACHE_FORMAT = 2


@dataclasses.dataclass(frozen=True)
class Prepared:
    release: specs.Release
    chart: store.Stored
    # Late values are still tokens.
    values: trees.Tree
    survey: trees.Tree
    # The config keys of raw values that change nothing in the chart.
    idle: tuple[str, ...] = ()


def prepare(release: specs.Release, chart: store.Stored, kubernetes: str, mirror: str | None = None) -> Prepared:
    def render(values: trees.Tree) -> str:
        return rendering.render(release, chart, values, rendering.Setting(kubernetes=kubernetes))

    def remembered(question: str, about: Any, answer: Callable[[], Any]) -> Any:
        key = cache.fingerprint(_CACHE_FORMAT, chart.content.digest, release.id, kubernetes, about)
        return cache.remembered(f"{question}/{key}", answer)

    def survey_of(given: trees.Tree) -> trees.Tree:
        def answer() -> trees.Tree:
            found = surveys.survey(chart.content, given, render)
            launched = (f"{name}:{tag}" for _, name, tag in mirroring.launched(release.role, chart.content, given))
            return found | {"images": sorted({*found["images"], *launched})}

        return dict(remembered("surveys", given, answer))

    def scan() -> tuple[list[str], bool]:
        keys, opaque = trimming.keys_read(chart.content)
        return sorted(keys), opaque

    values = full = trees.merge(release.safeguard, release.values)
    if release.shared_keys:
        read, opaque = remembered("keys", None, scan)
        unread = trimming.unread(read, full, release.shared_keys)
        trimmed = {key: value for key, value in full.items() if key not in unread}
        # Reading the templates cannot settle it for such a chart, so rendering does.
        if not (opaque and unread) or remembered("trims", full, lambda: trimming.render_alike(full, trimmed, render)):
            values = trimmed
    for path, leaf in trees.leaves(values):
        if leaf is None:
            raise errors.invalid(
                f"{release.key}.values.{trees.spell(path)}",
                found="the bundle computes null here, which the Kubernetes provider drops",
                allowed="any other value",
                next_step="remove the null from `environment` if it comes from there, or set this key",
            )
    survey = survey_of(values)
    if mirror and (elsewhere := mirroring.foreign(survey["images"], mirror)):
        redirected = mirroring.redirect(release.role, chart.content, values, elsewhere, mirror)
        values = trees.merge(values, redirected, release.overrides)
        survey = survey_of(values)
    unused = (
        remembered("idle", [values, release.overrides], lambda: _idle(release, chart, values, render))
        if release.overrides
        else []
    )
    return Prepared(release, chart, values, survey, tuple(f"{release.key}.values.{path}" for path in unused))


def _idle(
    release: specs.Release, chart: store.Stored, values: trees.Tree, render: Callable[[trees.Tree], str]
) -> list[str]:
    defaults = chart.content.all_defaults

    def is_declared(path: trees.Path) -> bool:
        parent = trees.get(defaults, path[:-1])
        return isinstance(parent, dict) and path[-1] in parent

    def same_without(paths: Sequence[trees.Path]) -> bool:
        return trimming.render_alike(values, idle.without(values, paths), render)

    suspects = [path for path in idle.settings(release.overrides) if not is_declared(path)]
    return list(map(trees.spell, idle.convict(suspects, same_without)))
