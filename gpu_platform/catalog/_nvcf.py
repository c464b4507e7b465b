"""nvcf.yaml, runbooks.yaml and registration.yaml: NVCF's releases, its upgrade procedures and its regions."""

import typing
from collections.abc import Mapping
from typing import Literal, Self

import pydantic

from ..data import trees
from ._model import Facts, Sourced

PlaneName = Literal["control", "compute"]


class Product(Facts):
    also: tuple[str, ...] = ()
    sha256: str | None = None
    # By release: the version of its chart.
    control: Mapping[str, str]
    compute: Mapping[str, str]

    def charts(self, plane: PlaneName) -> Mapping[str, str]:
        return self.control if plane == "control" else self.compute


class Release(Facts):
    name: str
    chart: str
    namespace: str | None = None
    namespace_from: str | None = None
    group: str | None = None
    repository: str | None = None
    bundled: bool = False
    stateful: bool = False
    needs: tuple[str, ...] = ()
    # Releases of the stage before that it does not wait for, unless it uses their CRDs.
    starts_beside: tuple[str, ...] = ()
    when: tuple[str, ...] = ()
    or_when: str | None = None
    profiles: tuple[str, ...] | None = None
    safeguard: trees.Tree = pydantic.Field(default_factory=dict)


class Plane(Facts):
    stack: str
    defaults: trees.Tree
    stages: tuple[tuple[Release, ...], ...]

    @property
    def releases(self) -> dict[str, Release]:
        return {release.name: release for stage in self.stages for release in stage}


class Nvcf(Sourced):
    products: Mapping[str, Product]
    archive: str
    repository: str
    images: str
    control: Plane
    compute: Plane

    def plane(self, name: PlaneName) -> Plane:
        return self.control if name == "control" else self.compute

    def versions_of(self, plane: PlaneName, release: str) -> list[str | None]:
        """Its chart's, in each product version. None where that has no such release."""
        return [product.charts(plane).get(release) for product in self.products.values()]

    def untyped(self, plane: PlaneName, release: Release) -> trees.Tree:
        """A release as `catalog.page` and `products.entries` give it."""
        entry = release.model_dump(mode="json", by_alias=True, exclude_unset=True)
        return entry | {"versions": self.versions_of(plane, release.name)}

    def as_page(self) -> trees.Tree:
        page = self.model_dump(mode="json", by_alias=True, exclude_unset=True)
        for plane in typing.get_args(PlaneName):
            page[plane]["stages"] = [
                [self.untyped(plane, each) for each in stage] for stage in self.plane(plane).stages
            ]
        return page

    @pydantic.model_validator(mode="after")
    def _names_only_declared_releases(self) -> Self:
        for version, product in self.products.items():
            for plane in typing.get_args(PlaneName):
                if strangers := product.charts(plane).keys() - self.plane(plane).releases.keys():
                    raise ValueError(f"{version} has {', '.join(sorted(strangers))}, which no stage of {plane} has")
        return self


class Step(Facts):
    name: str
    releases: list[str] = pydantic.Field(default_factory=list)
    groups: list[str] = pydantic.Field(default_factory=list)
    environment: trees.Tree = pydantic.Field(default_factory=dict)
    drain: bool = False
    replaces_openbao: bool = pydantic.Field(default=False, alias="replacesOpenBao")
    manual: list[str] = pydantic.Field(default_factory=list)


class Hop(Facts):
    start: str = pydantic.Field(alias="from")
    goal: str = pydantic.Field(alias="to")
    steps: tuple[Step, ...]


class ManualStep(Facts):
    found: str
    procedure: str


class Runbooks(Sourced):
    hops: tuple[Hop, ...]
    manual: Mapping[str, ManualStep]


class Registration(Sourced):
    regions: tuple[str, ...]
    agent_default: str
