"""Which releases each release waits for."""

import graphlib
from collections.abc import Sequence

from .. import catalog
from ..problems import errors
from . import preparation


def predecessors(all_prepared: Sequence[preparation.Prepared]) -> dict[str, list[str]]:
    """Stage barriers and `needs`; then, where they allow it, a CRD's release before the CRD's users."""
    ids = {prepared.release.id for prepared in all_prepared}
    graph = {p.release.id: ids & {*p.release.needs, *p.release.after} for p in all_prepared}
    if cycle := _cycle(graph):
        raise errors.PlatformError(f"These releases wait for each other: {', '.join(cycle)}. Check the bundle.")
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
