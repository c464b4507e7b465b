"""What is still in a cluster after its stack is destroyed, and removing it."""

import contextlib
import dataclasses
import re
from collections.abc import Iterator, Sequence

from .. import errors, preparation, trees, workspace
from ..charts import rendering
from ..cluster import client, crds, discovery, kinds, namespaces
from ..diffs import objects
from ..nvcf import openbao
from ..plans import whole

_SYSTEM = ("default", "kube-system", "kube-public", "kube-node-lease")
_CRD = "CustomResourceDefinition"


@dataclasses.dataclass(frozen=True)
class Leftover:
    label: str
    kind: client.Kind
    name: str
    namespace: str | None = None
    note: str = ""

    def __str__(self) -> str:
        return f"{self.label} {'/'.join(filter(None, [self.namespace, self.name]))}" + f" ({self.note})" * bool(
            self.note
        )


def find(space: workspace.Workspace) -> list[Leftover]:
    """In the order to remove them in. It goes by the config and the cluster, so it needs no state."""
    cluster = space.cluster
    prepared = space.prepare(whole.plan(space.settings, space.project).releases)
    space.forget_histories()
    space.read_histories(each.release.name for each in prepared)
    # One that is there is someone else's by now.
    gone = [each for each in prepared if each.release.id not in space.histories]
    served = discovery.served(cluster)
    found: list[Leftover] = []
    for each, items in zip(gone, workspace.in_parallel(lambda one: _rendered(space, one), gone), strict=True):
        found += _of_release(cluster, served, each.release.namespace, items)
        found += _keys(cluster) if each.release.name == openbao.NAME else ()
    found += _namespaces(cluster, space.stack, found)
    installed = crds.installed(cluster)
    shipped = sorted({crd["name"] for each in gone for crd in each.survey["ships"]} & installed.keys())
    return list(dict.fromkeys([*found, *(Leftover("CRD", kinds.CRD, name) for name in shipped)]))


def _rendered(space: workspace.Workspace, prepared: preparation.Prepared) -> list[trees.Tree]:
    setting = rendering.Setting(kubernetes=space.kubernetes)
    with contextlib.suppress(errors.ToolError):
        manifest = rendering.render(prepared.release, prepared.chart, prepared.values, setting)
        return list(objects.parse(manifest, prepared.release.namespace).values())
    return []


def _of_release(
    cluster: client.Client, served: dict[str, discovery.Served], home: str, items: Sequence[trees.Tree]
) -> Iterator[Leftover]:
    """Its hooks, what it asks Helm to keep, and its StatefulSets' volumes."""
    for item in items:
        name, namespace = item["metadata"].get("name"), item["metadata"].get("namespace") or home
        kept = trees.get(item, ["metadata", "annotations", "helm.sh/resource-policy"]) == "keep"
        kind = served.get(f"{item['apiVersion']}/{item['kind']}")
        if kind and name and item["kind"] not in (_CRD, "Namespace") and (kept or objects.hook_events(item)):
            place = namespace if kind.namespaced else None
            if cluster.get(kind.kind, name, place) and not _is_key(item["kind"], name):
                yield Leftover(item["kind"], kind.kind, name, place)
        for template in trees.get(item, "spec.volumeClaimTemplates", []):
            pattern = re.escape(f"{template['metadata']['name']}-{name}-") + r"\d+"
            for claim in cluster.items(kinds.VOLUME_CLAIM, namespace, metadata_only=True):
                if re.fullmatch(pattern, claim["metadata"]["name"]):
                    yield Leftover("Volume", kinds.VOLUME_CLAIM, claim["metadata"]["name"], namespace, "DATA")


def _is_key(kind: str, name: str) -> bool:
    return kind == "Secret" and (name.startswith(f"{openbao.NAME}-") or name == "cluster-jwt")


def _keys(cluster: client.Client) -> Iterator[Leftover]:
    for secret in cluster.items(kinds.SECRET, openbao.NAMESPACE, metadata_only=True):
        if _is_key("Secret", name := secret["metadata"]["name"]):
            note = "RECOVERY KEYS" if name == openbao.RECOVERY_KEYS else "KEY"
            yield Leftover("Secret", kinds.SECRET, name, openbao.NAMESPACE, note)


def _namespaces(cluster: client.Client, stack: str, listed: Sequence[Leftover]) -> list[Leftover]:
    """Ours, unless something in one runs, or holds data or a credential, and is not listed."""
    ours = {(each.kind, each.namespace, each.name) for each in listed}
    selector = ",".join(f"{key}={value}" for key, value in namespaces.claim(stack).items())
    found = []
    for item in cluster.items(kinds.NAMESPACE, metadata_only=True, labelSelector=selector):
        name = item["metadata"]["name"]
        others = (
            other
            for kind in (*kinds.WORKLOADS.values(), kinds.POD, kinds.VOLUME_CLAIM, kinds.SECRET)
            for other in cluster.items(kind, name, metadata_only=True)
            if (kind, name, other["metadata"]["name"]) not in ours
            and not other["metadata"].keys() & {"deletionTimestamp", "ownerReferences"}
        )
        if name not in _SYSTEM and not any(others):
            found.append(Leftover("Namespace", kinds.NAMESPACE, name))
    return found


def remove(cluster: client.Client, chosen: Sequence[Leftover], seconds: float = 300) -> list[Leftover]:
    """Return the CRDs that were kept because they still have objects."""
    definitions = [each for each in chosen if each.kind == kinds.CRD]
    _delete(cluster, [each for each in chosen if each not in definitions], seconds)
    in_use = [each for each in definitions if crds.instances(cluster, cluster.get(kinds.CRD, each.name))]
    _delete(cluster, [each for each in definitions if each not in in_use], seconds)
    return in_use


def _delete(cluster: client.Client, pending: list[Leftover], seconds: float) -> None:
    for each in pending:
        cluster.delete(each.kind, each.name, each.namespace, propagationPolicy="Background")

    def all_gone() -> bool:
        pending[:] = [each for each in pending if cluster.get(each.kind, each.name, each.namespace)]
        return not pending

    client.wait(all_gone, seconds=seconds, failure=lambda: f"{pending[0]} is still there; see its finalizers.")
