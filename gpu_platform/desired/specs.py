"""The desired state, as plain data."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Literal

from ..data import trees
from ..nim import workloads as nim
from ..problems import findings
from ..settings import _table, fields
from ._manifests import Manifest


def role(name: str, chart: str) -> str:
    """Return the catalog's name for a release. An adopted operator may have any name in Helm."""
    return next((facts.release for facts in _table.charts().values() if facts.chart == chart), name)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Chart:
    name: str
    version: str
    repository: str | None = None
    # User and password, where they do not come from `logins`.
    login: tuple[str, str] | None = dataclasses.field(default=None, repr=False)
    # A chart that ships inside a bundle.
    files: Mapping[str, bytes] | None = dataclasses.field(default=None, repr=False)
    # The folder that holds the chart, and the config key that names that folder.
    _folder: tuple[str | fields.FromEnvironment, str] | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Release:
    name: str
    namespace: str
    chart: Chart
    group: str | None
    # The config key whose `version` and `values` steer this release.
    key: str
    values: trees.Tree
    # The user's own raw values, which `values` includes.
    overrides: trees.Tree = dataclasses.field(default_factory=dict)
    # The values from presets and typed settings, which `overrides` is merged over.
    underlay: trees.Tree = dataclasses.field(default_factory=dict)
    # Top-level values that a bundle hands to all its releases. Those that the chart does not read are dropped.
    shared_keys: frozenset[str] = frozenset()
    # Values of ours, under the vendor's, that keep an uninstall from deleting data.
    safeguard: trees.Tree = dataclasses.field(default_factory=dict)
    needs: tuple[str, ...] = ()
    # Releases of the stage before. Here and in `needs`, one that is not installed does not count.
    after: tuple[str, ...] = ()
    stateful: bool = False
    # What becomes of the chart's crds/ folder. Helm installs it once and never upgrades it.
    crds: Literal["helm", "upgrade", "create"] = "helm"
    timeout: int = 900
    # Whether we restart its Deployments when only their ConfigMaps change.
    follows_config: bool = False

    @functools.cached_property
    def role(self) -> str:
        """An add-on goes by its key, so that it is never taken for a built-in release of the same name."""
        return self.key if self._is_addon else role(self.name, self.chart.name)

    @property
    def _is_addon(self) -> bool:
        return _table.is_addon(self.key)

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
    # Custom resources that need the releases first, each after the one before it.
    resources: tuple[trees.Tree, ...] = ()
    workloads: tuple[nim.Workload, ...] = ()
    _manifests: tuple[Manifest, ...] = ()
    notes: tuple[findings.Finding, ...] = ()

    # For an NVCF plane, the catalog's name for its version, and its environment with the bundle's defaults.
    product: str | None = None
    environment: trees.Tree = dataclasses.field(default_factory=dict)
    # This is False if its bundle could not be fetched. The part can then be checked, but not deployed.
    complete: bool = True
    idle: Callable[[], list[trees.Path]] = dataclasses.field(default=list, compare=False)
