"""What a cache or a service asks of a cluster, as the operator reads its spec. The spec may have any shape."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator
from typing import Any

from .. import catalog
from ..cluster import _scheduling, capacity, observed
from ..data import late, quantities, trees
from . import workloads

_METRICS_APIS = {"Pods": "custom", "Object": "custom", "External": "external"}


@dataclasses.dataclass(frozen=True)
class Demand(workloads.Service):
    is_cache: bool = False

    def text(self, path: str) -> str:
        found = trees.get(self.spec, path)
        return found if isinstance(found, str) else ""

    def _count(self, path: str, default: int) -> int:
        found = trees.get(self.spec, path)
        return found if isinstance(found, int) and found >= 0 else default

    @property
    def is_multi_node(self) -> bool:
        return isinstance(self.spec.get("multiNode"), dict)

    @property
    def group_size(self) -> int:
        """The number of pods in one replica."""
        return self._count("multiNode.parallelism.pipeline", 1) or 1

    @functools.cached_property
    def fewest_pods(self) -> int:
        return max(self.fewest_replicas, 0) * self.group_size

    @functools.cached_property
    def most_pods(self) -> int:
        return max(self.fewest_pods, self._count("scale.hpa.maxReplicas", 0) if self.autoscaled else 0)

    @functools.cached_property
    def devices(self) -> dict[str, float]:
        """The devices that each pod asks for, by resource name."""
        limits, requests = (_scheduling.mapping(self.spec, f"resources.{part}") for part in ("limits", "requests"))
        return capacity._devices(limits | requests)

    @functools.cached_property
    def placement(self) -> trees.Tree:
        """The fields of its spec that reach the scheduler. The operator gives a LeaderWorkerSet no affinity."""
        fields = ["nodeSelector", "tolerations"]
        if not self.is_multi_node:
            fields.append("affinity")
        return {field: self.spec[field] for field in fields if field in self.spec}

    @functools.cached_property
    def shape(self) -> str:
        """A key that is equal for workloads whose pods fit the same nodes."""
        return repr((self.is_cache, self.placement, self.devices, self.text("runtimeClassName")))

    @property
    def cache(self) -> str:
        return self.text("storage.nimCache.name")

    @property
    def creates_claim(self) -> bool:
        return not self.cache and trees.get(self.spec, "storage.pvc.create") is True

    @functools.cached_property
    def claim(self) -> str | None:
        """The volume claim that it names or creates itself. A service that uses a cache has none."""
        has_one = self.creates_claim or (self.is_cache and _scheduling.mapping(self.spec, "storage.pvc"))
        return None if self.cache else self.text("storage.pvc.name") or (f"{self.name}-pvc" if has_one else None)

    @property
    def gateway(self) -> str | None:
        """The Gateway that its routes attach to, as `namespace/name`."""
        parts = [self.text(f"expose.router.gateway.{part}") for part in ("namespace", "name")]
        has_route = any(kind.startswith("gateway.") for kind in self.kinds)
        return "/".join(parts) if has_route and all(parts) else None

    @functools.cached_property
    def kinds(self) -> dict[str, str]:
        """The custom kinds that the operator makes for it, as `group/Kind`, each with the field that asks for it."""
        spec, route = self.spec, "expose.router.gateway"
        is_kserve = spec.get("inferencePlatform") == "kserve"
        router = {} if is_kserve else _scheduling.mapping(spec, "expose.router")
        gateway = _scheduling.mapping(router, "gateway")
        wanted = {
            ("leaderworkerset.x-k8s.io/LeaderWorkerSet", "multiNode"): self.is_multi_node and not is_kserve,
            ("resource.nvidia.com/ComputeDomain", "multiNode.computeDomain"): trees.get(
                spec, "multiNode.computeDomain"
            ),
            ("serving.kserve.io/InferenceService", "inferencePlatform"): is_kserve,
            ("monitoring.coreos.com/ServiceMonitor", "metrics.enabled"): trees.get(spec, "metrics.enabled") is True,
            ("gateway.networking.k8s.io/HTTPRoute", route): gateway and gateway.get("httpRoutesEnabled", True),
            ("gateway.networking.k8s.io/GRPCRoute", route): gateway.get("grpcRoutesEnabled"),
            ("inference.networking.k8s.io/InferencePool", "expose.router.eppConfig"): router.get("eppConfig"),
        }
        return dict(pair for pair, is_wanted in wanted.items() if is_wanted)

    @property
    def metrics_apis(self) -> set[str]:
        """The API groups that its autoscaler reads, other than the one for CPU and memory."""
        metrics = _scheduling.entries(self.spec, "scale.hpa.metrics") if self.autoscaled else []
        types = {str(metric.get("type")) for metric in metrics}
        return {f"{name}.metrics.k8s.io" for kind, name in _METRICS_APIS.items() if kind in types}

    @property
    def dra(self) -> list[trees.Tree]:
        return _scheduling.entries(self.spec, "draResources")

    def dra_objects(self) -> Iterator[tuple[str, str]]:
        """The kind and name of each object that its `draResources` refer to."""
        usual = catalog.nim_needs().operator.device_class
        for entry in self.dra:
            for kind in ("ResourceClaim", "ResourceClaimTemplate"):
                if name := entry.get(f"r{kind[1:]}Name"):
                    yield kind, str(name)
            for device in _scheduling.entries(entry, "claimCreationSpec.devices"):
                yield "DeviceClass", str(device.get("deviceClassName", usual))


def of(declared: Iterable[workloads.Workload]) -> list[Demand]:
    found = []
    for workload in declared:
        if workload.kind == "NIMCache":
            namespace, _, name = workload.id.partition("/")
            found.append(Demand(workload.key, namespace, name, workload.manifest.get("spec") or {}, is_cache=True))
        found += [Demand(each.key, each.namespace, each.name, each.spec) for each in workload.services]
    return found


class Deployed:
    """The caches and services that are in a cluster."""

    def __init__(self, resources: Iterable[observed.Resource]) -> None:
        live = [workloads.Workload(item.name, {"kind": item.name.split()[0], **item.body}) for item in resources]
        # An update writes a pipeline and not its services, so the pipeline's entry is the one to compare with.
        live.sort(key=lambda workload: workload.kind == "NIMPipeline")
        self.demands = {(each.is_cache, each.id): each for each in of(live)}
        self._ready = {
            (workload.kind == "NIMCache", workload.id)
            for workload in live
            if workload.kind != "NIMPipeline" and trees.get(workload.manifest, "status.state") == "Ready"
        }

    def before(self, demand: Demand) -> Demand | None:
        return self.demands.get((demand.is_cache, demand.id))

    def keeps(self, demand: Demand) -> bool:
        """Whether the workload is deployed already, and the update makes it ask for nothing new."""
        if not (old := self.before(demand)):
            return False
        if demand.is_cache:
            return is_part_of(demand.spec, old.spec)
        return (
            demand.revision == old.revision
            and demand.fewest_pods <= old.fewest_pods
            and demand.most_pods <= old.most_pods
            and demand.kinds.keys() <= old.kinds.keys()
            and demand.metrics_apis <= old.metrics_apis
            and demand.gateway in (None, old.gateway)
        )

    def runs(self, demand: Demand) -> bool:
        """Whether the workload is ready and asks for nothing new, which shows that its pods fit the nodes."""
        return (demand.is_cache, demand.id) in self._ready and self.keeps(demand)


def is_part_of(declared: Any, stored: Any) -> bool:
    """Whether the stored spec has everything that was declared.

    The API server adds defaults, and the operator drops what is empty and spells quantities its own way.
    """

    def is_same(ours: Any, theirs: Any) -> bool:
        if ours == theirs or not (ours or theirs) or ours in ({}, []) or late.find(ours):
            return True
        return (amount := quantities.parse(ours)) is not None and amount == quantities.parse(theirs)

    return all(is_same(leaf, trees.get(stored, path)) for path, leaf in trees.leaves(declared))
