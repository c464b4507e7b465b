"""What the catalog says of NVCF's product versions."""

from collections.abc import Mapping
from typing import Any, Literal

from .. import catalog
from ..catalog import _nvcf
from ..data import trees

PlaneName = Literal["control", "compute"]
KEYS: dict[PlaneName, str] = {"control": "nvcf", "compute": "nvca"}
UNKNOWN = "?"


def known() -> list[str]:
    return list(catalog.nvcf().products)


def canonical(version: str | None) -> str | None:
    """The catalog's name for a product version, or None if it has none."""
    for name, facts in catalog.nvcf().products.items():
        if (version or "").removeprefix("v") in (name, *facts.also):
            return name
    return None


def stages(plane: PlaneName, version: str) -> list[list[trees.Tree]]:
    """Every release that a product version can have, each with its `version`."""
    column = known().index(version)
    return [
        [_entry(release) | {"version": release.versions[column]} for release in stage if release.versions[column]]
        for stage in catalog.nvcf().plane(plane).stages
    ]


def entries(plane: PlaneName) -> dict[str, trees.Tree]:
    return {name: _entry(release) for name, release in catalog.nvcf().plane(plane).releases.items()}


def _entry(release: _nvcf.Release) -> trees.Tree:
    return release.model_dump(mode="json", by_alias=True, exclude_unset=True)


def is_enabled(entry: trees.Tree, environment: Mapping[str, Any]) -> bool:
    profile = trees.get(environment, "observability.profile")
    switched_on = all(trees.get(environment, path) is True for path in entry.get("when", []))
    switched_on |= "orWhen" in entry and trees.get(environment, entry["orWhen"]) is True
    return switched_on and profile in entry.get("profiles", [profile])


def disagreements(plane: PlaneName, version: str, charts: Mapping[str, str]) -> dict[str, tuple[str, str | None]]:
    """Releases whose chart version (by release name) is not the catalog's: found, and declared."""
    declared = {entry["name"]: entry["version"] for stage in stages(plane, version) for entry in stage}
    return {
        name: (found, declared.get(name))
        for name, found in charts.items()
        if declared.get(name) not in (found, UNKNOWN)
    }


def identify(plane: PlaneName, charts: Mapping[str, str]) -> str | None:
    """The product version that these charts amount to. A few may be overridden; most must agree."""
    telling = {name for name, entry in entries(plane).items() if len(set(entry["versions"])) > 1}
    charts = {name: version for name, version in charts.items() if name in telling}

    def agreeing(product: str) -> int:
        declared = (entry for stage in stages(plane, product) for entry in stage)
        return sum(charts.get(entry["name"]) == entry["version"] for entry in declared)

    best = max(known(), key=agreeing)
    return best if agreeing(best) * 2 > len(charts) else None
