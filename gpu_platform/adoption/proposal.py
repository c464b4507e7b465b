"""The config that describes a cluster as it is."""

import dataclasses
import itertools
from collections.abc import Collection

from ..cluster import helm_records
from ..data import trees, versions
from ..desired import _incomplete, specs
from ..nvcf import products
from ..plans import whole
from ..problems import errors
from ..releases import changes
from ..runs import workspace
from ..settings import _by_component, _table, parsing
from . import _addons, _pools, keyring, operators, overrides, planes

# These settings say nothing about what is installed, so adoption keeps them where the config has them.
_KEPT = ("repository", "timeout", "bundle", "bundleSha256", "protect", "controlPlane", "registrar", "rollout")
_KEPT_OF_ADDON = ("repository", "folder", "timeout", "needs", "privileged", "upgradeCRD")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Given:
    """The user's files and options. Environments are by config key."""

    environments: dict[str, trees.Tree] = dataclasses.field(default_factory=dict, repr=False)
    secrets: trees.Tree = dataclasses.field(default_factory=dict, repr=False)
    registration: trees.Tree | None = None
    bundle: str | None = None
    version: str | None = None


class Proposal:
    def __init__(self, start: workspace.Workspace, config: trees.Tree, given: Given, managed: Collection[str]) -> None:
        """Propose a config. `managed` are the releases that the stack already has, whose components stay unchanged."""
        self._start, self._given = start, given
        self.config = dict(config)
        self.ring = keyring.Keyring({t.name: v for t, v in start.known.items() if t.kind == "secret"}, given.secrets)
        self.keys: list[str] = []
        self.notes: list[str] = []
        # By `namespace/name`.
        self.records: dict[str, helm_records.Record] = {}
        histories = helm_records.read(start.cluster)
        self._live = {name: history.latest for name, history in histories.items()}
        self._managed, self._past = managed, start._recall()
        self._owners = {name: self._past.owner_elsewhere(name, histories) for name in histories}
        for plane in products.KEYS:
            self._take_plane(plane)
        for key in _table.charts():
            self._take_chart(key)
        self._take_addons()
        # A rollout needs the driver and the pools, which are yet to be found.
        pace = self.config["gpuOperator"].pop("rollout", None) if "gpuOperator" in self.keys else None
        self._keep_as_is()
        self._take_pools(trees.get(config, "gpuOperator.pools", {}))
        if pace is not None:
            self.config["gpuOperator"]["rollout"] = pace

    def space(self) -> workspace.Workspace:
        settings = parsing.parse(self.config)
        start = self._start
        return workspace.Workspace(settings, self.ring.secrets, start.project, start.stack, owner=start._owner)

    def _is_taken(self, record: helm_records.Record) -> bool:
        """Return whether a stack owns the release, and add a note unless it is already in this stack's state."""
        if record.id in self._managed:
            return True
        claim, is_deployed_by_us = self._past.own.releases.get(record.id), changes.recorded_digest(record)
        if owner := self._owners[record.id]:
            self.notes.append(f"{record.id} is left alone: it belongs to the stack {owner}")
        elif is_deployed_by_us and claim:
            self.notes.append(f"{record.id} is this stack's already; `gpuctl recover` takes it back into the state")
        elif is_deployed_by_us:
            self.notes.append(f"{record.id} is left alone: a stack with no ledger deployed it; see `gpuctl diff`")
        return bool(owner or is_deployed_by_us)

    def _set(self, key: str, settings: trees.Tree) -> None:
        kept = {name: value for name, value in (self.config.get(key) or {}).items() if name in _KEPT}
        self.config[key] = kept | settings
        self.keys.append(key)

    def _take_plane(self, plane: products.PlaneName) -> None:
        key, records = products.KEYS[plane], planes.installed(plane, self._live.values())
        if not records or any(map(self._is_taken, records.values())):
            return
        earlier = self.config.get(key) or {}
        environment = self._given.environments.get(key, earlier.get("environment"))
        if environment is None:
            raise errors.invalid(
                "--environment" if key == "nvcf" else "--nvca-environment",
                found=f"the option is not given, and the cluster has NVCF's {plane} plane",
                next_step="Give the environment file that the plane was installed with (environments/NAME.yaml).",
            )
        version = self._given.version or planes.version(plane, records) or earlier.get("version")
        if not (version or self._given.bundle or earlier.get("bundle")):
            raise errors.invalid(
                "--nvcf-version",
                found=f"the charts of the {plane} plane match no version that the catalog knows",
                allowed=f"{', '.join(products.known())}; or any other, with --bundle",
                next_step="Give the installed version with --nvcf-version, and its bundle with --bundle.",
            )
        settings = trees.nest({"version": version, "bundle": self._given.bundle})
        if plane == "control":
            settings |= planes.credentials(records, environment, self.ring)
        else:
            settings |= planes.registration(records, self._given.registration)
        self._set(key, settings | {"environment": self.ring.without_secrets(environment, key)})

    def _take_chart(self, key: str) -> None:
        cluster, record = self._start.cluster, operators.installed(key, self._live.values())
        if trees.get(self.config, [key, "external"]) or (record and self._is_taken(record)):
            return
        if not record and trees.get(self.config, [key, "version"]) and self._had(key):
            self.notes.append(f"{key} is this stack's, and has lost its Helm record; run `gpuctl recover`")
            return
        settings = operators.from_helm(key, record) if record else {"external": True}
        if key == "gateway":
            if gateway := operators.gateway(cluster, trees.get(self.config, "nvcf.environment", {})):
                self._set(key, gateway | settings | ({"existing": True} if record else {}))
            elif record:
                self.notes.append(f"{record.id} is left alone: NVCF has no Gateway with an address")
        elif key == "certManager" and "cert-manager" in planes.installed("control", self._live.values()):
            self.config.pop(key, None)
        elif record or operators.runs_without_helm(cluster, key):
            self._set(key, settings)

    def _take_addons(self) -> None:
        """Adopt the add-ons' releases. A built-in component's release never counts as one, whatever its name."""
        built_in = set()
        for plane in products.KEYS:
            built_in |= {record.id for record in planes.installed(plane, self._live.values()).values()}
        charts = {facts.chart for facts in _table.charts().values()}
        free = {name: each for name, each in self._live.items() if name not in built_in and each.chart not in charts}
        for key in _by_component.addons(self.config):
            earlier = trees.get(self.config, key, {})
            if not isinstance(earlier, dict) or not (record := _addons.installed(key, earlier, free.values())):
                continue
            del free[record.id]
            if not self._is_taken(record):
                kept = {name: value for name, value in earlier.items() if name in _KEPT_OF_ADDON}
                self.config = _by_component.replaced(self.config, key, kept | _addons.from_helm(key, record))
                self.keys.append(key)
        self.notes += _addons.unasked([each for each in free.values() if not changes.recorded_digest(each)])

    def _take_pools(self, earlier: trees.Tree) -> None:
        """Adopt the pools. This runs last, because it reads the values that keep the operator unchanged."""
        release = next((name for name, record in self.records.items() if record.chart == "gpu-operator"), None)
        if release and "gpuOperator" in self.keys:
            pools, notes = _pools.propose(self._start.cluster, self.config, release, earlier)
            self.notes += notes
            if pools:
                self.config["gpuOperator"] = self.config["gpuOperator"] | {
                    "pools": self.ring.without_secrets(pools, "pools")
                }

    def _had(self, key: str) -> bool:
        settings = self.config[key]
        name = settings.get("releaseName") or _table.charts()[key].release
        return any(release.partition("/")[2] == name for release in (*self._past.own.releases, *self._managed))

    def _planned(self) -> tuple[workspace.Workspace, list[specs.Release]]:
        space = self.space()
        plan = whole.plan(space.settings, space.project)
        parts = [plan.parts[key] for key in self.keys]
        if notes := _incomplete.notes(parts):
            raise errors.RefusedError(notes)
        return space, list(itertools.chain.from_iterable(part.releases for part in parts))

    def _change(self, release: specs.Release, settings: trees.Tree) -> None:
        self.config = trees.merge(self.config, trees.nest({release.key: settings}))

    def _keep_as_is(self) -> None:
        space, releases = self._planned()
        for release in releases:
            if not (record := self._live.get(release.id)):
                self._change(release, {"enabled": False})
                self.notes.append(f"{release.id} is not installed, so {release.key}.enabled is false")
                continue
            _require_deployed(record, release)
            self.records[release.id] = record
            if not versions.same(record.version, release.chart.version) and not release.chart.files:
                self._change(release, {"version": record.version})
            if release.key == "gpuOperator":
                defaults = space.store.get(release.chart).content.defaults
                self._change(release, {"driver": operators.driver(record, defaults)})
        space, releases = self._planned()
        if space.settings.gateway:
            space.gateway_address(space.settings.gateway)
        for prepared in space.prepare(releases):
            release = prepared.release
            if values := overrides.needed(prepared, self.records[release.id], space.known, space.kubernetes):
                self._change(release, {"values": self.ring.without_secrets(values, release.name)})
        for plane, key in products.KEYS.items():
            found = planes.installed(plane, self._live.values()).values() if key in self.keys else ()
            self.notes += [
                f"{record.id} is left alone: the bundle has it switched off"
                for record in found
                if record.id not in self.records
            ]


def _require_deployed(record: helm_records.Record, release: specs.Release) -> None:
    if record.status != "deployed" or record.chart != release.chart.name:
        raise errors.invalid(
            release.key,
            found=f"{record.id} has the chart {record.chart} and the status {record.status}",
            allowed=f"a deployed release of {release.chart.name}",
            next_step=f"See `helm history {record.name} -n {record.namespace}`. Fix the release with the tool that "
            "installed it, then run `gpuctl adopt` again.",
        )
