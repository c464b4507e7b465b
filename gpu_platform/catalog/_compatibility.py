"""compatibility.yaml: which versions go together, and by which steps."""

from collections.abc import Mapping
from typing import Any, Literal

import pydantic

from ..data import versions
from ._model import Facts, Sourced


class Versions(Sourced):
    notes: str
    # By version: why it must not be deployed, and what happens on leaving it.
    avoid: Mapping[str, str] = {}
    leaving: Mapping[str, str] = {}


class Line(Facts):
    last: str
    # The lowest version, and the highest if there is one.
    kubernetes: tuple[str, str | None]
    partly: str | None = None
    drivers: tuple[int, ...] = ()


class OperatorVersions(Versions):
    step: Literal["minor", "line", "major"] | None = None
    inferred: bool = False
    supported_from: str
    prescribed: str | None = None
    earlier: tuple[str, ...] = ()
    lines: Mapping[str, Line]
    gpu_operator_since: str | None = None
    values_since: Mapping[str, str] = {}
    value_defaults: Mapping[str, Any] = {}

    def line_of(self, version: str) -> Line | None:
        return self.lines.get("{}.{}".format(*versions.line(version)))


class KubectlMinors(Facts):
    default: str
    choices: tuple[str, ...]


class NvcfVersions(Versions):
    kubernetes: tuple[str, str]
    routes_need_kubernetes: str
    kubectl_minors: KubectlMinors
    published: tuple[str, ...]
    stops: tuple[str, ...]
    manual: tuple[str, ...]


class Compatibility(Facts):
    # Every other key of the page is that of a single-chart component.
    model_config = pydantic.ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, OperatorVersions]

    newest_kubernetes: str
    nvcf: NvcfVersions

    @property
    def operators(self) -> Mapping[str, OperatorVersions]:
        return self.__pydantic_extra__

    def of(self, key: str) -> Versions:
        """Return the facts for a component's config key. NVCF's two planes share theirs, and some keys have none."""
        return self.nvcf if key in ("nvcf", "nvca") else self.operators.get(key) or Versions(source="", notes="")
