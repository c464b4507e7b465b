"""What is still in a cluster after its stack is destroyed, and removing what the stack can show that it created."""

import contextlib
import dataclasses
import re
from collections.abc import Collection, Iterator, Sequence

from .._ledger import model, proof
from ..charts import rendering
from ..cluster import client, crds, discovery, kinds, namespaces
from ..data import trees
from ..diffs import objects
from ..nvcf import openbao
from ..plans import whole
from ..problems import errors
from ..releases import preparation
from ..runs import workspace
from . import _contents

_CRD = "CustomResourceDefinition"
_LABELS = {_CRD: "CRD", "PersistentVolumeClaim": "Volume"}
_UNPROVEN = "this stack cannot show that it created it"


@dataclasses.dataclass(frozen=True)
class Leftover:
    label: str
    kind: client.Kind
    name: str
    namespace: str | None = None
    note: str = ""
    # The UID of the object that the stack created. Another object with the same name is never deleted.
    _uid: str | None = dataclasses.field(default=None, compare=False)

    def __str__(self) -> str:
        text = f"{self.label} {'/'.join(filter(None, [self.namespace, self.name]))}"
        return f"{text} ({self.note})" if self.note else text


def find(space: workspace.Workspace) -> list[Leftover]:
    """Return what the stack created, in the order in which to delete it. It reads the ledger and needs no state."""
    return _survey(space, space._recall().own)[0]


def _survey(
    space: workspace.Workspace, ledger: model.Ledger, leaving: Collection[str] = ()
) -> tuple[list[Leftover], dict[Leftover, str]]:
    """Return what can be deleted, and what stays with the reason why. `leaving` names releases not yet uninstalled."""
    cluster = space.cluster
    prepared = space.prepare(whole.plan(space.settings, space.project).releases)
    space.forget_histories()
    names = {each.release.id for each in prepared} | {each.release for each in ledger.created if each.release}
    space.read_histories(name.partition("/")[2] for name in names)
    # A release that is still installed now belongs to someone else.
    installed = space.histories.keys() - set(leaving)
    ours = [_of_proof(each) for each in ledger.created if each.release not in installed and _exists(cluster, each)]
    ours.sort(key=lambda each: (each.kind == kinds.CRD, each.kind == kinds.NAMESPACE))

    suspects = _suspects(space, [each for each in prepared if each.release.id not in installed])
    kept = {each: _UNPROVEN for each in suspects if each not in ours}
    if not leaving:
        kept |= _occupied(cluster, ours)
    return [each for each in ours if each not in kept], kept


def _exists(cluster: client.Client, created: model.Created) -> bool:
    live = cluster.get(client.Kind(created.api_version, created.plural), created.name, created.namespace)
    return bool(created.uid) and trees.get(live, "metadata.uid") == created.uid


def _of_proof(created: model.Created) -> Leftover:
    label, kind = _LABELS.get(created.kind, created.kind), client.Kind(created.api_version, created.plural)
    return Leftover(label, kind, created.name, created.namespace, _note(label, created.name), created.uid)


def _note(label: str, name: str) -> str:
    if label == "Secret" and name in proof.KEYS:
        return "RECOVERY KEYS" if name == openbao.RECOVERY_KEYS else "KEY"
    return "DATA" if label == "Volume" else ""


def _occupied(cluster: client.Client, to_delete: Sequence[Leftover]) -> dict[Leftover, str]:
    homes = {each.name: each for each in to_delete if each.kind == kinds.NAMESPACE}
    reasons = _contents.why_kept(cluster, homes.keys(), {each._uid for each in to_delete})
    return {homes[name]: reason for name, reason in reasons.items()}


def _suspects(space: workspace.Workspace, gone: Sequence[preparation.Prepared]) -> Iterator[Leftover]:
    """Yield what these releases leave behind after an uninstall, whoever installed them."""
    cluster, served = space.cluster, discovery.served(space.cluster)
    for each, items in zip(gone, workspace.in_parallel(lambda one: _rendered(space, one), gone), strict=True):
        yield from _of_release(cluster, served, each.release.namespace, items)
        if each.release.name == openbao.NAME:
            for name in proof.KEYS:
                if cluster.get(kinds.SECRET, name, each.release.namespace):
                    yield Leftover("Secret", kinds.SECRET, name, each.release.namespace, _note("Secret", name))
    selector = ",".join(f"{key}={value}" for key, value in namespaces.claim(space.stack).items())
    for item in cluster.items(kinds.NAMESPACE, metadata_only=True, labelSelector=selector):
        yield Leftover("Namespace", kinds.NAMESPACE, item["metadata"]["name"])
    shipped = set()
    for each in gone:
        shipped |= {crd["name"] for crd in each.survey["ships"]}
    yield from (Leftover("CRD", kinds.CRD, name) for name in sorted(shipped & crds.installed(cluster).keys()))


def _rendered(space: workspace.Workspace, prepared: preparation.Prepared) -> list[trees.Tree]:
    setting = rendering.Setting(kubernetes=space.kubernetes)
    with contextlib.suppress(errors.ToolError):
        manifest = rendering.render(prepared.release, prepared.chart, prepared.values, setting)
        return list(objects.parse(manifest, prepared.release.namespace).values())
    return []


def _of_release(
    cluster: client.Client, served: dict[str, discovery.Served], home: str, items: Sequence[trees.Tree]
) -> Iterator[Leftover]:
    """Yield a release's live hooks, the objects that it asks Helm to keep, and its StatefulSets' volumes."""
    for item in items:
        name, namespace = item["metadata"].get("name"), item["metadata"].get("namespace") or home
        kept = trees.get(item, ["metadata", "annotations", "helm.sh/resource-policy"]) == "keep"
        kind = served.get(f"{item['apiVersion']}/{item['kind']}")
        if kind and name and item["kind"] not in (_CRD, "Namespace") and (kept or objects.hook_events(item)):
            place = namespace if kind.namespaced else None
            if cluster.get(kind.kind, name, place):
                label = _LABELS.get(kind.name, kind.name)
                yield Leftover(label, kind.kind, name, place, _note(label, name))
        for template in trees.get(item, "spec.volumeClaimTemplates", []):
            pattern = re.escape(f"{template['metadata']['name']}-{name}-") + r"\d+"
            for claim in cluster.items(kinds.VOLUME_CLAIM, namespace, metadata_only=True):
                if re.fullmatch(pattern, claim["metadata"]["name"]):
                    yield Leftover("Volume", kinds.VOLUME_CLAIM, claim["metadata"]["name"], namespace, "DATA")


def remove(cluster: client.Client, chosen: Sequence[Leftover], seconds: float = 300) -> list[Leftover]:
    """Delete the leftovers. Return those that stay: namespaces that hold something else, and CRDs with objects."""
    containers = [each for each in chosen if each.kind in (kinds.NAMESPACE, kinds.CRD)]
    _delete(cluster, [each for each in chosen if each not in containers], seconds)
    in_use = list(_occupied(cluster, chosen))
    _delete(cluster, [each for each in containers if each.kind != kinds.CRD and each not in in_use], seconds)
    definitions = [each for each in containers if each.kind == kinds.CRD]
    in_use += [each for each in definitions if _has_objects(cluster, each)]
    _delete(cluster, [each for each in definitions if each not in in_use], seconds)
    return in_use


def _has_objects(cluster: client.Client, definition: Leftover) -> bool:
    live = cluster.get(kinds.CRD, definition.name)
    return bool(live and crds.instances(cluster, live))


def _delete(cluster: client.Client, pending: list[Leftover], seconds: float) -> None:
    for each in pending:
        same = {"preconditions": {"uid": each._uid}} if each._uid else {}
        cluster.delete(each.kind, each.name, each.namespace, propagationPolicy="Background", **same)

    def all_gone() -> bool:
        pending[:] = [each for each in pending if cluster.get(each.kind, each.name, each.namespace)]
        return not pending

    client.wait(all_gone, seconds=seconds, failure=lambda: f"{pending[0]} is still there; see its finalizers.")
