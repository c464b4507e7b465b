"""The steps by which a component gets from one version to another."""

from .. import catalog
from ..data import versions


def steps(key: str, start: str, goal: str) -> list[str]:
    """Return every version to deploy, ending with `goal`. Some may be lines that the catalog lacks, as `v1.22.x`."""
    if not _has_rules(key):
        return [goal]
    low, high = sorted([start, goal], key=versions.parse)
    stops = _nvcf_stops(low, high) if key in ("nvcf", "nvca") else _stops(key, low, high)
    return [*(stops if low == start else reversed(stops)), goal]


def is_listed(key: str, version: str) -> bool:
    """Tell whether the catalog knows the steps that lead on from this version."""
    if key in ("nvcf", "nvca"):
        return versions.parse(version) in map(versions.parse, catalog.compatibility().nvcf.published)
    if not _has_rules(key):
        return True
    lines = _lines(key)
    match catalog.compatibility().operators[key].step:
        case "minor":
            return versions.line(version)[0] in (major for major, _ in lines)
        case "line":
            return versions.line(version) in lines
    return True


def _has_rules(key: str) -> bool:
    return key in ("nvcf", "nvca") or key in catalog.compatibility().operators


def _lines(key: str) -> dict[tuple[int, int], str]:
    """Return the last patch of each line, oldest first."""
    facts = catalog.compatibility().operators[key]
    patches = [*facts.earlier, *(line.last for line in facts.lines.values())]
    return {versions.line(patch): patch for patch in patches}


def _stops(key: str, low: str, high: str) -> list[str]:
    facts = catalog.compatibility().operators[key]
    lines = _lines(key)
    first, last = versions.line(low), versions.line(high)
    match facts.step:
        case "minor" if first[0] == last[0]:
            return [lines.get((first[0], minor), f"v{first[0]}.{minor}.x") for minor in range(first[1] + 1, last[1])]
        case "minor" | "line":
            return [patch for line, patch in lines.items() if first < line < last]
        case "major":
            newest = {line[0]: patch for line, patch in lines.items()}
            return [newest.get(major, f"{major}.x") for major in range(first[0] + 1, last[0])]
    return []


def _nvcf_stops(low: str, high: str) -> list[str]:
    facts = catalog.compatibility().nvcf
    return [stop for stop in facts.stops if versions.parse(low) < versions.parse(stop) < versions.parse(high)]
