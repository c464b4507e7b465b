"""Everything that a guard may look at."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from .. import catalog
from .._ledger import exports
from .._ledger import model as ledger
from .._manifests.changes import Change
from ..cluster import observed
from ..data import late, trees, versions
from ..desired import specs
from ..desired._manifests import Manifest
from ..diffs import releases
from ..nvcf import products, secrets_file
from ..plans import memo, whole
from ..rollouts import model
from ..settings import _table, stack


@dataclasses.dataclass(frozen=True, kw_only=True)
class Installed:
    """One of this stack's releases as it is now, or as an earlier config declared it."""

    name: str
    namespace: str
    chart: str
    version: str
    values: trees.Tree = dataclasses.field(repr=False)
    revision: int = 0
    # False if no revision of it has ever succeeded.
    deployed: bool = True
    # Helm's status of its latest revision.
    status: str = "deployed"
    skipped_hooks: Sequence[str] = ()
    # The config key of its component, where that is known.
    _key: str = ""

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}"

    @functools.cached_property
    def role(self) -> str:
        return self._key if self._is_addon else specs.role(self.name, self.chart)

    @property
    def _is_addon(self) -> bool:
        return _table.is_addon(self._key)


def _key_of(release: str, earlier: str | None, plan: whole.Plan) -> str:
    """Return the key that a release was deployed under. An add-on may be renamed, as long as its release is not."""
    addon = plan.settings._addon_keys().get(release)
    if addon and (not earlier or _table.is_addon(earlier)):
        return addon
    return earlier or ""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Situation:
    """What is deployed and what is wanted. With no cluster, `live` is None and the fields after it are empty."""

    plan: whole.Plan
    kubernetes: str | None = None
    # The installed releases, by `namespace/name`.
    before: Mapping[str, Installed] = dataclasses.field(default_factory=dict)
    memo: trees.Tree = dataclasses.field(default_factory=dict)
    # The `controlPlane` output of the stack that `nvca.controlPlane` names.
    remote: trees.Tree | None = None
    # The compute plane's version in each of `nvcf.gpuStacks`, where a step needs it.
    gpu_stacks: Mapping[str, str | None] = dataclasses.field(default_factory=dict)
    # The keys of settings that change nothing.
    idle: Sequence[str] = ()
    # The manifests of the config that a check starts from.
    _earlier_manifests: Sequence[Manifest] = ()

    # The rest needs a cluster.
    stack_name: str = ""
    # The stack's full name, and whether this run is an update and not a preview.
    _owner: str = ""
    _is_applying: bool = False
    live: observed.Cluster | None = None
    evidence: Mapping[str, releases.Evidence] = dataclasses.field(default_factory=dict)
    fleets: Sequence[model.Fleet] = ()
    # The images of each release.
    images: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    # By release, the names of its CRDs, each with whether it is among the chart's templates.
    _crds: Mapping[str, Mapping[str, bool]] = dataclasses.field(default_factory=dict)
    _manifests: Sequence[Change] = ()
    # By release, the names of the CRDs in its chart.
    _shipped: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    # The keys of raw values that have a warning already.
    remarked: Sequence[str] = ()
    known: Mapping[late.Token, str] = dataclasses.field(default_factory=dict, repr=False)

    @property
    def settings(self) -> stack.Stack:
        return self.plan.settings

    @functools.cached_property
    def _facts(self) -> ledger.Facts:
        """The facts that the ledger holds of what is deployed."""
        return ledger.Facts.model_validate(self.memo)

    @functools.cached_property
    def _planned_facts(self) -> ledger.Facts:
        return ledger.Facts.model_validate(memo.of(self.plan))

    @functools.cached_property
    def _remote(self) -> exports.ControlPlane | None:
        return exports.ControlPlane.model_validate(self.remote) if self.remote else None

    @functools.cached_property
    def wanted(self) -> dict[str, specs.Release]:
        """The planned releases, by role."""
        return {release.role: release for release in self.plan.releases}

    @property
    def removed(self) -> list[Installed]:
        """The installed releases that the plan no longer has."""
        ids = {release.id for release in self.plan.releases}
        return [installed for installed in self.before.values() if installed.id not in ids]

    def was(self, role: str) -> Installed | None:
        """Return the installed release of a role, if there is one."""
        return next((installed for installed in self.before.values() if installed.role == role), None)

    def values(self, name: str) -> trees.Tree:
        """Return what a release's values would be if its bundle forwarded all that the catalog expects."""
        return expected_values(self.plan, self.wanted[name]) if name in self.wanted else {}

    def comparable(self, name: str) -> trees.Tree:
        """Return a wanted release's values in the form that `before` has, so that the two can be compared."""
        return dict(late.fill(self.wanted[name].values, self.known)) if self.live else self.values(name)

    def environment(self, key: str, path: str, default: Any = None) -> Any:
        """Return a setting from the environment of the plane `key`, or the default."""
        return trees.get(self.plan.parts[key].environment, path, default) if key in self.plan.parts else default

    def product_before(self, plane: products.PlaneName) -> str | None:
        """Return the installed version of an NVCF plane, which is the older of what its charts and the memo say.

        Charts run ahead after a failed update, and the memo runs ahead after a targeted one.
        """
        built_in = (found for found in self.before.values() if not found._is_addon)
        identified = products.identify(plane, {found.name: found.version for found in built_in})
        remembered = self._facts.plane(products.KEYS[plane]).version
        if identified and (named := products.canonical(remembered)) and versions.parse(identified) < named:
            return identified
        return remembered or identified

    def product_after(self, plane: products.PlaneName) -> str | None:
        """Return the version of an NVCF plane that the config aims at. A runbook takes several updates to get there."""
        return memo.declared_version(self.plan, products.KEYS[plane])


def expected_values(plan: whole.Plan, release: specs.Release) -> trees.Tree:
    """Return a release's values. For NVCF, add those that its bundle is expected to forward or generate."""
    nvcf = plan.settings.nvcf
    if not nvcf or not release.key.startswith("nvcf."):
        return release.values
    forwarded = {
        places[release.name]: trees.get(plan.parts["nvcf"].environment, key)
        for key, places in catalog.hazards().forwarded.keys.items()
        if release.name in places
    }
    return trees.merge(trees.nest(forwarded), secrets_file.build(nvcf, plan.settings), release.values)


def between(earlier: whole.Plan | None, plan: whole.Plan, kubernetes: str | None) -> Situation:
    """Return the situation of a step from one config to another, with no cluster."""
    if not earlier:
        return Situation(plan=plan, kubernetes=kubernetes)
    before = {
        release.id: Installed(
            name=release.name,
            namespace=release.namespace,
            chart=release.chart.name,
            version=release.chart.version,
            values=expected_values(earlier, release),
            _key=_key_of(release.id, release.key, plan),
        )
        for release in earlier.releases
    }
    return Situation(
        plan=plan, kubernetes=kubernetes, before=before, memo=memo.of(earlier), _earlier_manifests=earlier._manifests
    )
