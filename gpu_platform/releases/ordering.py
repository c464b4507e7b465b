"""Which releases each release waits for."""

import graphlib
from collections.abc import Sequence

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
    return {name: sorted(waits_for) for name, waits_for in graph.items()}


def _cycle(graph: dict[str, set[str]]) -> list[str]:
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return list(error.args[1])
    return []
