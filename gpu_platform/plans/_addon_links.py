"""What ties add-ons to each other and to the built-in components: their order, their names and their namespaces."""

import dataclasses
import graphlib
from collections.abc import Iterator, Mapping

from ..data import late
from ..desired import specs
from ..problems import errors
from ..problems.findings import Finding
from ..settings import _table, stack

Parts = Mapping[str, specs.Part]
# By config key, the keys that it waits for.
_Graph = dict[str, set[str]]


def linked(parts: Parts, settings: stack.Stack) -> tuple[dict[str, specs.Part], list[Finding]]:
    """Return the parts with their releases in order, and what stands in the way of that."""
    if not settings.addons:
        return dict(parts), []
    objections = list(_namesakes(parts))
    waits: _Graph = {}
    for name, args in settings.addons.items():
        key = _table.addon(name).key
        waits[key] = set()
        for index, need in enumerate(args.needs):
            if meant := _meant(need, key, parts, settings):
                waits[key] |= meant
            else:
                objections.append(_unknown(need, f"{key}.needs[{index}]", key, settings))
    if cycle := _cycle(waits):
        objections.append(_circular(cycle))
    if objections:
        return dict(parts), objections
    _add_preferences(waits, parts, settings)
    shared = _with_shared_namespaces(parts, waits)
    return {key: _waiting(part, waits.get(key, set()), parts) for key, part in shared.items()}, []


def _namesakes(parts: Parts) -> Iterator[Finding]:
    first: dict[str, specs.Release] = {}
    for release in (release for part in parts.values() for release in part.releases):
        other = first.setdefault(release.id, release)
        if other is not release and release._is_addon:
            yield Finding(
                id="duplicate-release",
                key=release.key,
                found=f"this add-on is the Helm release {release.id}, and so is {other.key}",
                next_step="Remove one of them."
                if other.chart.name == release.chart.name
                else f"Set {release.key}.releaseName or {release.key}.namespace.",
            )


def _waitable(settings: stack.Stack) -> list[str]:
    """Return the keys of the components that install releases."""
    with_releases = {*_table.charts(), *_table.planes()}
    return [row.key for row, _ in settings._components() if row.key in with_releases or _table.is_addon(row.key)]


def _meant(need: str, asker: str, parts: Parts, settings: stack.Stack) -> set[str]:
    """A name that both a built-in and an add-on have means both."""
    meant = {need, _table.addon(need).key} & set(_waitable(settings))
    if not meant and (chart := _table.charts().get(need)):
        # NVCF's bundle brings a cert-manager where the stack has none.
        meant = {key for key, part in parts.items() if any(each.role == chart.release for each in part.releases)}
    return meant - {asker} or meant


def _unknown(need: str, place: str, asker: str, settings: stack.Stack) -> Finding:
    names = [key.removeprefix(f"{_table.ADDONS}.") for key in _waitable(settings) if key != asker]
    shown = late.describe(need)
    if need in _table.charts() or need in _table.planes():
        found, next_step = (
            f"it names {shown}, which this stack does not have",
            f"Set {need}, or remove it from `needs`.",
        )
        if need in _table.charts():
            next_step += f" If it is installed some other way, set {need}.external."
    elif need in _table.top_keys():
        found, next_step = (
            f"it names {shown}, which is no component with releases to wait for",
            "Remove it from `needs`.",
        )
    else:
        found = f"it names {shown!r}, which is neither a component nor an add-on of this stack"
        next_step = errors.suggestion(shown, names) or "Correct the name, or remove it from `needs`."
    return Finding(id="needs", key=place, found=found, allowed=", ".join(names) or "none", next_step=next_step)


def _cycle(graph: _Graph) -> list[str]:
    """Return a cycle in which each key waits for the next, and the last is the first again."""
    try:
        graphlib.TopologicalSorter({key: sorted(others) for key, others in graph.items()}).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return []


def _circular(cycle: list[str]) -> Finding:
    names = [key.removeprefix(f"{_table.ADDONS}.") for key in cycle]
    return Finding(
        id="needs",
        key=f"{cycle[0]}.needs",
        found=f"this list makes a cycle, so none of these could start: {' -> '.join(names)}",
        next_step="Remove one of those entries from `needs`.",
    )


def _add_preferences(waits: _Graph, parts: Parts, settings: stack.Stack) -> None:
    """Add the order that the catalog knows, where the user's own `needs` allow it."""
    owners = {release.id: key for key, part in parts.items() for release in part.releases}
    built_in: dict[str, set[str]] = {key: set() for key in parts}
    for key, part in parts.items():
        for release in part.releases:
            built_in[key] |= {owners[name] for name in (*release.needs, *release.after) if name in owners} - {key}
    for name, args in settings.addons.items():
        if not (known := args._known(name)):
            continue
        for later in known.before:
            wished = waits | {later: {*waits.get(later, ()), _table.addon(name).key}}
            if not _cycle({key: built_in.get(key, set()) | wished.get(key, set()) for key in {*built_in, *wished}}):
                waits.update(wished)


def _with_shared_namespaces(parts: Parts, waits: _Graph) -> dict[str, specs.Part]:
    """A namespace's labels and its quota can have one owner. That is the first to need them; the others wait for it."""
    shared = dict(parts)
    order = graphlib.TopologicalSorter({key: sorted(waits[key]) for key in sorted(waits)}).static_order()
    made = [item for key, part in parts.items() if not _table.is_addon(key) for item in part.objects]
    labellers: dict[str, str] = {}
    for key in filter(_table.is_addon, list(order)):
        part = parts.get(key, specs.Part())
        for namespace in part.namespace_labels:
            if labellers.setdefault(namespace, key) != key:
                waits[key].add(labellers[namespace])
                part = dataclasses.replace(part, namespace_labels={})
        shared[key] = dataclasses.replace(part, objects=tuple(item for item in part.objects if item not in made))
        made += part.objects
    return shared


def _waiting(part: specs.Part, keys: set[str], parts: Parts) -> specs.Part:
    needed = [release.id for key, other in parts.items() if key in keys for release in other.releases]
    releases = (dataclasses.replace(release, needs=(*release.needs, *needed)) for release in part.releases)
    return dataclasses.replace(part, releases=tuple(releases)) if needed else part
