"""What the catalog says of NVCF's product versions."""

from collections.abc import Mapping
from typing import Any

from .. import catalog
from ..catalog import _nvcf
from ..data import trees

PlaneName = _nvcf.PlaneName
KEYS: dict[PlaneName, str] = {"control": "nvcf", "compute": "nvca"}
UNKNOWN = "?"


def known() -> list[str]:
    return list(catalog.nvcf().products)


def canonical(version: str | None) -> str | None:
    """Return the catalog's name for a product version, or None if it has none."""
    for name, facts in catalog.nvcf().products.items():
        if (version or "").removeprefix("v") in (name, *facts.also):
            return name
    return None


def stages(plane: PlaneName, version: str) -> list[list[trees.Tree]]:
    """Return every release that a product version can have, each with its `version`."""
    facts, charts = catalog.nvcf(), _charts(plane, version)
    return [
        [
            facts.untyped(plane, release) | {"version": charts[release.name]}
            for release in stage
            if release.name in charts
        ]
        for stage in facts.plane(plane).stages
    ]


def entries(plane: PlaneName) -> dict[str, trees.Tree]:
    facts = catalog.nvcf()
    return {name: facts.untyped(plane, release) for name, release in facts.plane(plane).releases.items()}


def _charts(plane: PlaneName, version: str) -> Mapping[str, str]:
    if version not in known():
        raise ValueError(f"The catalog has no NVCF {version}.")
    return catalog.nvcf().products[version].charts(plane)


def is_enabled(entry: trees.Tree, environment: Mapping[str, Any]) -> bool:
    profile = trees.get(environment, "observability.profile")
    switched_on = all(trees.get(environment, path) is True for path in entry.get("when", []))
    switched_on |= "orWhen" in entry and trees.get(environment, entry["orWhen"]) is True
    return switched_on and profile in entry.get("profiles", [profile])


def disagreements(plane: PlaneName, version: str, charts: Mapping[str, str]) -> dict[str, tuple[str, str | None]]:
    """Releases whose chart version (by release name) is not the catalog's: found, and declared."""
    declared = _charts(plane, version)
    return {
        name: (found, declared.get(name))
        for name, found in charts.items()
        if declared.get(name) not in (found, UNKNOWN)
    }


def identify(plane: PlaneName, charts: Mapping[str, str]) -> str | None:
    """Return the product version that these charts amount to. A few may be overridden; most must agree."""
    facts = catalog.nvcf()
    telling = {name for name in facts.plane(plane).releases if len(set(facts.versions_of(plane, name))) > 1}
    charts = {name: version for name, version in charts.items() if name in telling}

    def agreeing(product: str) -> int:
        return sum(charts.get(name) == version for name, version in _charts(plane, product).items())

    best = max(known(), key=agreeing)
    return best if agreeing(best) * 2 > len(charts) else None
