"""What a stack's update does in its cluster, as `verb resource.group[/subresource]`."""

import collections
from collections.abc import Iterable, Mapping

from ..charts import surveys
from ..cluster import client, discovery
from ..plans import whole
from ..releases import preparation
from ..rollouts import backends
from ..settings import stack

_ALWAYS = (
    "list secrets",
    "create secrets",
    "patch namespaces",
    "update configmaps",
    "create leases.coordination.k8s.io",
    "list nodes",
    "list pods",
    "create deployments.apps",
    "create jobs.batch",
    "patch customresourcedefinitions.apiextensions.k8s.io",
    "escalate clusterroles.rbac.authorization.k8s.io",
    "bind clusterroles.rbac.authorization.k8s.io",
)
PORT_FORWARD = "create pods/portforward"
_ON_AN_OBJECT = ("get", "create", "patch", "delete")


def basic(settings: stack.Stack) -> list[str]:
    """Return the rights that every preview checks."""
    rights = list(_ALWAYS)
    if settings.nvcf and settings.nvca:
        rights.append(PORT_FORWARD)
    return rights


def lacking(cluster: client.Client, plan: whole.Plan, prepared: Iterable[preparation.Prepared]) -> list[str]:
    """Return the rights that the user lacks, including those on each served kind that the charts and config use."""
    settings = plan.settings
    paced = backends.configured(settings)
    everywhere = basic(settings)
    if settings.nvcf or plan.workloads:
        everywhere.append(PORT_FORWARD)
    if paced:
        everywhere += ["patch nodes", "create pods/eviction", "delete pods"]
    if "cgpu" in paced:
        everywhere.append("create pods/exec")
    objects = [*(each.item for each in plan._manifests), *(each.manifest for each in plan.workloads)]
    used = [(surveys.kind_of(item), item["metadata"].get("namespace")) for item in objects]
    for each in prepared:
        used += [(kind, each.release.namespace) for kind in each.survey["uses"]]
    wanted = _by_namespace(used, discovery.served(cluster))
    wanted[None] = [*everywhere, *wanted[None]]
    denied = []
    for namespace, rights in wanted.items():
        for right in discovery.denied(cluster, dict.fromkeys(rights), namespace):
            denied.append(f"{right} in {namespace}" if namespace else right)
    return denied


def _by_namespace(
    used: Iterable[tuple[str, str | None]], served: Mapping[str, discovery.Served]
) -> dict[str | None, list[str]]:
    by_group = {f"{each.kind.api_version.rpartition('/')[0]}/{each.name}": each for each in served.values()}
    wanted: dict[str | None, list[str]] = collections.defaultdict(list)
    for kind, namespace in used:
        if found := by_group.get(kind):
            resource = f"{found.kind.plural}.{kind.partition('/')[0]}".rstrip(".")
            wanted[namespace if found.namespaced else None] += [f"{verb} {resource}" for verb in _ON_AN_OBJECT]
    return wanted
