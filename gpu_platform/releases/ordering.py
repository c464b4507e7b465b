"""Which releases each release waits for."""

import graphlib
import itertools
import json
from collections.abc import Sequence

from .. import catalog
from ..problems import errors
from . import preparation

_CONTROL_PLANE = "nvcf.releases."
# In each annotation with which a pod asks the OpenTelemetry operator for a sidecar or for instrumentation.
_INJECTION = ".opentelemetry.io/"


def predecessors(all_prepared: Sequence[preparation.Prepared]) -> dict[str, list[str]]:
    """Stage barriers and `needs`; then, where they allow it, a CRD's release before the CRD's users."""
    ids = {prepared.release.id for prepared in all_prepared}
    graph = {p.release.id: ids & {*p.release.needs, *p.release.after} for p in all_prepared}
    if cycle := _cycle(graph):
        raise errors.PlatformError(f"These releases wait for each other: {', '.join(cycle)}. Check the bundle.")
    _lift_barriers(graph, all_prepared)
    # What a chart surely uses goes first, so that it wins over what a chart might use.
    for evidence in ("uses", "probes"):
        for user in all_prepared:
            for shipper in all_prepared:
                offered = {name for c in shipper.survey["ships"] for name in (c["group"], f"{c['group']}/{c['kind']}")}
                waits_for = graph[user.release.id]
                if offered & set(user.survey[evidence]) and shipper.release.id not in waits_for:
                    waits_for.add(shipper.release.id)
                    if _cycle(graph):
                        waits_for.remove(shipper.release.id)
    _seek_first(graph, all_prepared)
    return {name: sorted(waits_for) for name, waits_for in graph.items()}


def _may_start_beside(prepared: preparation.Prepared, earlier: preparation.Prepared) -> bool:
    """Whether the catalog lets a release of NVCF's control plane pass one of the stage before."""
    release = prepared.release
    if earlier.release.id not in release.after or earlier.release.id in release.needs:
        return False
    if not (release.key.startswith(_CONTROL_PLANE) and earlier.release.key.startswith(_CONTROL_PLANE)):
        return False
    facts = catalog.nvcf().control.releases.get(release.name)
    if not facts or earlier.release.name not in facts.starts_beside:
        return False
    # The catalog knows neither what a chart that did not render uses, nor what the user's values ask to have injected.
    return prepared.survey["rendered"] and earlier.survey["rendered"] and _INJECTION not in json.dumps(prepared.values)


def _lift_barriers(graph: dict[str, set[str]], all_prepared: Sequence[preparation.Prepared]) -> None:
    """Only the release that passes another is freed of it. The later stages still wait for both."""
    for prepared, earlier in itertools.product(all_prepared, repeat=2):
        if not _may_start_beside(prepared, earlier):
            continue
        graph[prepared.release.id].remove(earlier.release.id)
        graph[prepared.release.id] |= graph.keys() & earlier.release.after
        for later in all_prepared:
            if prepared.release.id in later.release.after:
                graph[later.release.id].add(earlier.release.id)


def _seek_first(graph: dict[str, set[str]], all_prepared: Sequence[preparation.Prepared]) -> None:
    """The NIM Operator looks for some kinds only when it starts, so any add-on that ships one goes before it."""
    addons = [each for each in all_prepared if each.release._is_addon]
    for operator in (each.release.id for each in all_prepared if addons and each.release.role == "nim-operator"):
        sought = {kind.crd for kind in catalog.nim_needs().operator.kinds.values()}
        for addon in (each for each in addons if any(crd["name"] in sought for crd in each.survey["ships"])):
            if not _cycle(graph | {operator: {*graph[operator], addon.release.id}}):
                graph[operator].add(addon.release.id)


def _cycle(graph: dict[str, set[str]]) -> list[str]:
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return list(error.args[1])
    return []
