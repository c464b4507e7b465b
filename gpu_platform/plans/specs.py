"""The desired state, as plain data."""

import dataclasses
import pathlib
from collections.abc import Mapping
from typing import Literal

from .. import trees


@dataclasses.dataclass(frozen=True, kw_only=True)
class Chart:
    name: str
    version: str
    repository: str | None = None
    # A chart that ships inside a bundle.
    folder: pathlib.Path | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Release:
    name: str
    namespace: str
    chart: Chart
    group: str | None
    # The config key whose `version` and `values` steer this release.
    key: str
    values: trees.Tree
    needs: tuple[str, ...] = ()
    # What becomes of the chart's crds/ folder. Helm installs it once and never upgrades it.
    crds: Literal["helm", "upgrade", "create"] = "helm"
    timeout: int = 900

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Part:
    """What one component puts in the cluster."""

    releases: tuple[Release, ...] = ()
    namespace_labels: Mapping[str, Mapping[str, str]] = dataclasses.field(default_factory=dict)
    # Plain objects that the releases need first.
    objects: tuple[trees.Tree, ...] = ()
