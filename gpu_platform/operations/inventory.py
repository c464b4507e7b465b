"""Every chart and image of a config: where it comes from, and where the mirror must have it."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from typing import Literal

from .. import catalog
from ..charts import store
from ..data import late, trees
from ..desired import _incomplete, registries, specs
from ..images import extraction, references
from ..nvcf import requests
from ..plans import whole
from ..problems import errors
from ..releases import preparation
from ..runs import workspace
from ..settings import site, stack


@dataclasses.dataclass(frozen=True, order=True)
class Artifact:
    kind: Literal["chart", "image"]
    source: str
    # The address in the mirror, or None if the config has no mirror.
    mirror: str | None
    # The HTTPS repository of a chart, which no registry tool can copy from. `source` is then NAME:VERSION.
    index: str | None = None


@dataclasses.dataclass(frozen=True)
class Inventory:
    artifacts: list[Artifact]
    # Why the list may be incomplete.
    gaps: list[str]


def take(space: workspace.Workspace, systems: Sequence[str], kubernetes: str) -> Inventory:
    """List the charts and images. Charts are rendered without the mirror, whose names hide where an image came from."""
    settings = space.settings
    actual, upstream = whole.plan(settings, space.project), whole.plan(_upstream(settings), space.project)
    if incomplete := _incomplete.notes(actual.parts.values()):
        raise errors.RefusedError(incomplete)
    charts = {release.id: release.chart for release in actual.releases}

    def prepare(release: specs.Release) -> preparation.Prepared:
        return preparation.prepare(release, _either(space.store, charts[release.id], release.chart), kubernetes)

    found: set[Artifact] = set()
    gaps = []
    for prepared in workspace.in_parallel(prepare, upstream.releases):
        release = prepared.release
        if release.chart.repository:
            found.add(_chart(release.chart, charts[release.id]))
        for image in prepared.survey["images"]:
            for source in (image.replace(references.SYSTEM, system) for system in systems):
                found.add(Artifact("image", source, _mirrored(source, release.key, settings)))
        if not prepared.survey["rendered"]:
            gaps.append(f"{release.id} does not render; see `pulumi preview`")
    for source in _outside_charts(upstream, gaps):
        found.add(Artifact("image", source, _mirrored(source, "", settings)))
    for artifact in found:
        _require_one_line(artifact)
    return Inventory(sorted(found, key=lambda artifact: (artifact.kind, artifact.source)), gaps)


def _require_one_line(artifact: Artifact) -> None:
    """Refuse an address that is unsafe to print. Users pipe the list to `xargs`, and its `#` lines to `sh`."""
    texts = (artifact.source, artifact.mirror or "", artifact.index or "")
    wrong = [text for text in texts if not text.isprintable()]
    if wrong or not re.fullmatch(r"\w[^\s'\"\\]*", artifact.source):
        raise errors.PlatformError(
            f"{late.describe([*wrong, artifact.source][0])!r} is not the address of a chart or an image. "
            "Correct the setting that holds it; nothing was listed."
        )


def _upstream(settings: stack.Stack) -> stack.Stack:
    host, _, path = catalog.nvcf().images.partition("/")
    changes: trees.Tree = {"mirror": None, "charts": site.Charts()}
    for key, plane in {"nvcf": settings.nvcf, "nvca": settings.nvca}.items():
        if plane:
            environment = trees.merge(plane.environment, {"global": {"image": {"registry": host, "repository": path}}})
            environment["global"].pop("helm", None)
            changes[key] = plane.model_copy(update={"environment": environment})
    return settings.model_copy(update=changes)


def _either(charts: store.Store, configured: specs.Chart, upstream: specs.Chart) -> store.Stored:
    """Fetch a chart from the mirror or else from the vendor. The mirror may be empty, or the vendor unreachable."""
    try:
        return charts.get(configured)
    except errors.FetchError as first:
        try:
            return charts.get(upstream)
        except errors.FetchError as second:
            raise errors.FetchError(" ".join(dict.fromkeys([str(first), str(second)]))) from None


def _chart(upstream: specs.Chart, configured: specs.Chart) -> Artifact:
    def reference(chart: specs.Chart) -> str | None:
        scheme, _, place = str(chart.repository).partition("://")
        # OCI tags have no `+`.
        return f"{place.rstrip('/')}/{chart.name}:{chart.version.replace('+', '_')}" if scheme == "oci" else None

    mirror = reference(configured) if configured.repository != upstream.repository else None
    if source := reference(upstream):
        return Artifact("chart", source, mirror)
    return Artifact("chart", f"{upstream.name}:{upstream.version}", mirror, upstream.repository)


def _mirrored(source: str, key: str, settings: stack.Stack) -> str | None:
    plane = {"nvcf": settings.nvcf, "nvca": settings.nvca}.get(key.partition(".")[0])
    ngc, used = catalog.nvcf().images, source
    if plane and source.startswith(f"{ngc}/"):
        used = requests.image_prefix(plane.environment) + source.removeprefix(ngc)
    used = late.describe(registries.image(used, settings))
    return used if settings.mirror or used != source else None


def _outside_charts(plan: whole.Plan, gaps: list[str]) -> Iterator[str]:
    yield from extraction.named([manifest.item for manifest in plan._manifests])
    for workload in plan.workloads:
        # A service's image is in two fields, and a cache's in one.
        yield from extraction.named([workload.manifest])
        yield from (leaf for path, leaf in trees.leaves(workload.manifest) if path[-1] == "modelPuller")
    for row, args in plan.settings._components():
        if row.backend and args.rollout and (test := args.rollout.smoke_test):
            yield str(references.parse(test.image) or test.image)
    envoy = catalog.images().envoy
    for release in plan.releases:
        if release.key != "gateway":
            continue
        if tag := envoy.tags.get(release.chart.version):
            yield f"{envoy.repository}:{tag}"
        else:
            gaps.append(f"the catalog lacks the tag of {envoy.repository} in Envoy Gateway {release.chart.version}")
