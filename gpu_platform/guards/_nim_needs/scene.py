"""The workloads of an update and what they will find: what is in the cluster, and what the update brings."""

import functools
from collections.abc import Iterator, Mapping

from ... import catalog
from ...catalog import _nim
from ...data import trees, versions
from ...nim import _demands
from ...problems.findings import Finding
from ..situation import Situation

# A finding, and the workload that is spared a refusal if the update leaves it as it is.
Lacks = Iterator[tuple[_demands.Demand | None, Finding]]


class Scene:
    def __init__(self, situation: Situation) -> None:
        self.situation = situation
        self.supplies = situation.live._supplies if situation.live else None
        self.demands = _demands.of(situation.plan.workloads)
        self.services = [each for each in self.demands if not each.is_cache]
        self.namespace = situation.plan.workloads[0].manifest["metadata"]["namespace"]
        self.deployed = _demands.Deployed(situation.live.nim.resources if situation.live else ())
        # Those that will start pods. A cache that has its model starts no more.
        self.starting = [d for d in self.demands if d.most_pods and not (d.is_cache and self.deployed.runs(d))]

    def keeps(self, demand: _demands.Demand) -> bool:
        """Tell whether a workload is deployed, and this update asks nothing new for it."""
        if self.situation.live:
            return self.deployed.keeps(demand)
        if demand.is_cache:
            return demand.id in self.situation._facts.workloads.caches
        return self.situation._facts.workloads.services.get(demand.id, "") == demand.revision

    def cache_of(self, service: _demands.Demand) -> _demands.Demand | None:
        return self._caches.get(f"{service.namespace}/{service.cache}")

    @functools.cached_property
    def _caches(self) -> dict[str, _demands.Demand]:
        return {each.id: each for each in (*self.deployed.demands.values(), *self.demands) if each.is_cache}

    @functools.cached_property
    def operator(self) -> versions.Version | None:
        """The NIM Operator's version, if it is known. That of an external one shows in its CRD."""
        if release := self.situation.wanted.get("nim-operator"):
            return versions.parse(release.chart.version)
        fields = trees.get(self.situation.live and self.situation.live.nim.schemas, "NIMService.properties", {})
        known = (version for field, version in catalog.nim_needs().operator.fields.items() if field in fields)
        return next(map(versions.parse, known), None)

    def operator_lacks(self, ability: _nim.Ability) -> bool:
        return self.operator is not None and self.operator < catalog.nim_needs().operator.since[ability]

    def installed(self, by_group: Mapping[str, str]) -> str | None:
        """Return the first of these products whose API group the cluster has, or gets."""
        groups = {kind.partition("/")[0] for kind in self.situation.live.kinds} if self.situation.live else set()
        return next((name for group, name in by_group.items() if group in groups), None)

    def brought(self, kind: str, namespace: str | None = None) -> dict[str, trees.Tree]:
        """Return by name the objects of a kind that the update writes, itself or through a chart."""
        return {
            str(trees.get(item, "metadata.name")): item
            for item, default in self._written.get(kind, ())
            if namespace in (None, trees.get(item, "metadata.namespace", default))
        }

    @functools.cached_property
    def _written(self) -> dict[str, list[tuple[trees.Tree, str]]]:
        """The objects that the update writes, by kind, each with the namespace that it gets if it names none."""
        items = []
        for part in self.situation.plan.parts.values():
            items += [(item, "") for item in (*part.objects, *part.resources)]
        items += [(manifest.item, "default") for manifest in self.situation.plan._manifests]
        for release, evidence in self.situation.evidence.items():
            items += [(item, release.partition("/")[0]) for item in evidence.after.values()]
        by_kind: dict[str, list[tuple[trees.Tree, str]]] = {}
        for item, default in items:
            by_kind.setdefault(item["kind"], []).append((item, default))
        return by_kind

    def key(self, demand: _demands.Demand, path: str, short: str | None = None, *, shared: str | None = None) -> str:
        """Return the config key behind a field of the spec. A short or shared key wins, unless `spec` sets it."""
        key, raw = self._origins.get(demand.key, (demand.key, None))
        if (short or shared) and raw is not None and trees.get(raw, path) is None:
            return shared or f"{key}.{short}"
        return f"{key}.spec.{path}"

    @functools.cached_property
    def _origins(self) -> dict[str, tuple[str, trees.Tree | None]]:
        """Each workload's place in the config, by its key, with its raw spec if it has short keys beside that."""
        nim = self.situation.settings.nim
        assert nim
        raw = {f"nim.caches.{name}": one.spec for name, one in nim.caches.items()}
        raw |= {f"nim.services.{name}": one.spec for name, one in nim.services.items()}
        origins: dict[str, tuple[str, trees.Tree | None]] = {}
        for owner, pipeline in nim.pipelines.items():
            key, entries = f"nim.pipelines.{owner}", pipeline.spec.get("services")
            raw |= {f"{key}.services.{name}": one.spec for name, one in pipeline.services.items()}
            for index, entry in enumerate(entries if isinstance(entries, list) else ()):
                origins[f"{key}.services.{trees.get(entry, 'name')}"] = f"{key}.spec.services[{index}]", None
        return origins | {key: (key, spec) for key, spec in raw.items()}
