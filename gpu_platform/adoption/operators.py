"""The settings of the operators and the Gateway that a cluster has."""

from collections.abc import Iterable

from .. import catalog
from ..cluster import client, crds, gateways, helm_records, kinds
from ..data import trees
from ..problems import errors
from ..settings import _table


def installed(key: str, records: Iterable[helm_records.Record]) -> helm_records.Record | None:
    facts = _table.charts()[key]
    found = [record for record in records if record.chart == facts.chart]
    if len(found) > 1:
        raise errors.invalid(
            key,
            found=f"the cluster has {' and '.join(record.id for record in found)}",
            allowed="one release of each operator",
            next_step=f"Uninstall all but one of those releases, or set {key}.external to true.",
        )
    return found[0] if found else None


def from_helm(key: str, record: helm_records.Record) -> trees.Tree:
    return trees.nest(
        {
            "version": record.version,
            "controllerNamespace" if key == "gateway" else "namespace": record.namespace,
            "releaseName": None if record.name == _table.charts()[key].release else record.name,
        }
    )


def driver(record: helm_records.Record, defaults: trees.Tree) -> trees.Tree:
    """Return the installed driver's settings. Even a default version is pinned, or the next chart would change it."""
    effective = trees.merge(defaults, record.values)
    if not trees.get(effective, "driver.enabled", True):
        return {"enabled": False}
    version = trees.get(effective, "driver.version")
    return {"version": str(version)} if version else {}


def runs_without_helm(cluster: client.Client, key: str) -> bool:
    """Return whether the operator runs. Its CRDs alone do not show that, because an uninstall leaves them behind."""
    facts = catalog.hazards().operators.releases.get(_table.charts()[key].release)
    if not facts or not facts.app or not facts.crds or facts.crds[0] not in crds.installed(cluster):
        return False
    word = facts.app.removeprefix("k8s-")
    return any(word in item["metadata"]["name"] for item in cluster.items(kinds.DEPLOYMENT, metadata_only=True))


def gateway(cluster: client.Client, environment: trees.Tree) -> trees.Tree:
    """Return the settings of the Gateway that NVCF's routes use, which NVIDIA's guide creates with kubectl, or {}."""
    api = trees.get(environment, "ingress.gatewayApi", {})
    name = trees.get(api, "gateways.shared.name") or "nvcf-gateway"
    namespace = trees.get(api, "gateways.shared.namespace") or "envoy-gateway"
    if not gateways.address(cluster, name, namespace):
        return {}
    return trees.nest(
        {"name": name, "namespace": namespace, "controllerNamespace": api.get("controllerNamespace") or None}
    )
