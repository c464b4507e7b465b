"""Reading what a cluster offers to NIM workloads: a list for each kind that one of them asks for."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from .. import catalog
from ..cluster import capacity, client, discovery, kinds, observed
from ..data import trees
from . import _demands, workloads

_API_SERVICE = client.Kind("apiregistration.k8s.io/v1", "apiservices")
_DRA = "resource.k8s.io/"


def added(
    live: observed.Cluster,
    cluster: client.Client,
    declared: Sequence[workloads.Workload],
    served: Mapping[str, discovery.Served],
) -> observed.Cluster:
    """Return `live` with what the declared workloads ask for added. Nodes are read only if `live` has none."""
    if not (demands := _demands.of(declared)):
        return live
    namespace, deployed = demands[0].namespace, _demands.Deployed(live.nim.resources)
    home = cluster.get(kinds.NAMESPACE, namespace)
    # Helm's records are large, and no pod reads one.
    secrets = cluster.items(kinds.SECRET, namespace, fieldSelector="type!=helm.sh/release.v1") if home else ()
    has_volumes = any(each.claim or each.cache for each in demands)
    claims = _specs(cluster, kinds.VOLUME_CLAIM, namespace) if home and has_volumes else {}
    creates = any(each.creates_claim and each.claim not in claims for each in demands)
    places = any(each.most_pods and not deployed.runs(each) for each in demands)
    facts = catalog.nim_needs().operator.kinds
    needed_kinds = set().union(*(each.kinds for each in demands))
    is_watched = any(facts[kind].crd for kind in needed_kinds)
    supplies = observed._Supplies(
        namespace_labels=trees.get(home, "metadata.labels", {}) if home else None,
        secrets={item["metadata"]["name"]: frozenset(item.get("data") or ()) for item in secrets},
        claims=claims,
        storage_classes=list(cluster.items(kinds.STORAGE_CLASS)) if has_volumes else (),
        spare_volumes=frozenset(_spare_volumes(cluster) if creates else ()),
        nodes=(live.nodes or capacity.nodes(cluster, with_room=False)) if places else (),
        has_cluster_autoscaler=places and _has_cluster_autoscaler(cluster),
        gateways=_specs(cluster, kinds.GATEWAY) if any(each.gateway for each in demands) else {},
        named=frozenset(_named(cluster, demands, served)),
        dra_versions=frozenset(name.split("/")[1] for name in served if name.startswith(_DRA)),
        operator_started=min(_operator_starts(cluster), default=None) if is_watched else None,
    )
    return dataclasses.replace(live, _supplies=supplies)


def _specs(cluster: client.Client, kind: client.Kind, namespace: str | None = None) -> dict[str, trees.Tree]:
    """Return each object's spec, by name if a namespace is given, and otherwise by `namespace/name`."""
    form = "{name}" if namespace else "{namespace}/{name}"
    return {form.format(**item["metadata"]): item.get("spec") or {} for item in cluster.items(kind, namespace)}


def _spare_volumes(cluster: client.Client) -> Iterator[str]:
    for volume in cluster.items(kinds.VOLUME):
        if trees.get(volume, "status.phase") in ("Available", "Pending"):
            yield trees.get(volume, "spec.storageClassName", "")


def _has_cluster_autoscaler(cluster: client.Client) -> bool:
    """Look for its status ConfigMap and then for its Deployment's name, since its labels differ by installer."""
    if any(
        cluster.items(kinds.CONFIG_MAP, metadata_only=True, fieldSelector="metadata.name=cluster-autoscaler-status")
    ):
        return True
    system = cluster.items(kinds.DEPLOYMENT, "kube-system", metadata_only=True)
    return any("cluster-autoscaler" in item["metadata"]["name"] for item in system)


def _named(
    cluster: client.Client, demands: Sequence[_demands.Demand], served: Mapping[str, discovery.Served]
) -> Iterator[str]:
    wanted: dict[str, tuple[client.Kind, str | None]] = {}
    # Discovery leaves out a metrics API that has no metric yet.
    if any(each.metrics_apis for each in demands):
        wanted["APIService"] = _API_SERVICE, None
    referred: set[str] = set()
    for demand in demands:
        referred.update(kind for kind, _ in demand.dra_objects())
    if referred:
        for name, found in served.items():
            if name.startswith(_DRA) and found.name in {*referred, "DeviceClass"}:
                wanted.setdefault(found.name, (found.kind, demands[0].namespace if found.namespaced else None))
    for kind, where in wanted.items():
        yield from (f"{kind} {item['metadata']['name']}" for item in cluster.items(*where, metadata_only=True))


def _operator_starts(cluster: client.Client) -> Iterator[str]:
    app = catalog.hazards().operators.releases["nim-operator"].app
    for pod in cluster.items(kinds.POD, labelSelector=f"app.kubernetes.io/name={app}"):
        for container in trees.get(pod, "status.containerStatuses", []):
            if started := trees.get(container, "state.running.startedAt"):
                yield started
