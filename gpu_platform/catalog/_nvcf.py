"""nvcf.yaml, runbooks.yaml and registration.yaml: NVCF's releases, its upgrade procedures and its regions."""

from collections.abc import Mapping
from typing import Literal

import pydantic

from ..data import trees
from ._model import Facts, Sourced


class Product(Facts):
    also: tuple[str, ...] = ()
    sha256: str | None = None


class Release(Facts):
    name: str
    chart: str
    versions: tuple[str | None, ...]
    namespace: str | None = None
    namespace_from: str | None = None
    group: str | None = None
    repository: str | None = None
    bundled: bool = False
    stateful: bool = False
    needs: tuple[str, ...] = ()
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

    def plane(self, name: Literal["control", "compute"]) -> Plane:
        return self.control if name == "control" else self.compute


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
