"""Reading what becomes of `manifests`, and letting the other guards count on it."""

import dataclasses
from collections.abc import Mapping, Sequence

from .._ledger import memory
from .._manifests import changes
from ..cluster import _crd_decisions, client, discovery, kinds, observed
from ..data import trees
from ..desired import _manifests
from ..plans import whole
from ..runs import _pulumi_state, workspace
from . import observation


def look(
    space: workspace.Workspace, plan: whole.Plan, past: memory.Memory, served: Mapping[str, discovery.Served]
) -> list[changes.Change]:
    observer = changes.Observer(space.cluster, served, space._owner, past.ledgers, space.known)
    declared = workspace.in_parallel(observer.declared, plan._manifests)
    dropped = list(observer.dropped(declared))
    if dropped and (state := _pulumi_state.read(space._owner, space.project, space._prefix)):
        dropped = [dataclasses.replace(each, is_unrecorded=each.id not in state.manifests) for each in dropped]
    return [*declared, *dropped]


def defined_kinds(plan: whole.Plan) -> set[str]:
    """What its CRDs will serve, as `apiVersion/Kind`."""
    whole_crds = filter(_crd_decisions.is_whole, (manifest.item for manifest in plan._manifests))
    return {name for crd in whole_crds for name in _crd_decisions.served_kinds(crd)}


def added(
    live: observed.Cluster, cluster: client.Client, plan: whole.Plan, decided: Sequence[changes.Change]
) -> observed.Cluster:
    if not live.storage_classes and any(change.action != "none" for change in decided):
        classes = observation._storage_classes(cluster.items(kinds.STORAGE_CLASS))
        live = dataclasses.replace(live, storage_classes=classes)
    return counted(live, plan, decided)


def counted(live: observed.Cluster, plan: whole.Plan, decided: Sequence[changes.Change]) -> observed.Cluster:
    """`live` as a release will find it: with the manifests that it waits for, and without those that go first."""

    def of_kind(kind: str) -> list[_manifests.Manifest]:
        return [manifest for manifest in plan._manifests if manifest.kind == kind]

    def without(found: Mapping[str, Sequence[observed.Resource]], *actions: str) -> dict[str, list[observed.Resource]]:
        uids = {change.uid for change in decided if change.action in actions}
        return {
            name: [e for e in each if trees.get(e.body, "metadata.uid") not in uids] for name, each in found.items()
        }

    going = {change.name for change in decided if change.action == "delete"}
    classes = {
        name: is_default for name, is_default in live.storage_classes.items() if f"StorageClass {name}" not in going
    }
    written = (
        change.sent for change in decided if change.action != "none" and change.sent.get("kind") == "StorageClass"
    )
    classes |= observation._storage_classes(written)
    pull_secrets = {name: dict(places) for name, places in live.pull_secrets.items()}
    for manifest in of_kind(_manifests.SECRET):
        if manifest.name in pull_secrets:
            pull_secrets[manifest.name].setdefault(str(manifest.namespace), True)
    drivers = {manifest.name for manifest in of_kind("storage.k8s.io/CSIDriver")}
    return dataclasses.replace(
        live,
        storage_classes=classes,
        pull_secrets=pull_secrets,
        csi_drivers=None if live.csi_drivers is None else live.csi_drivers | drivers,
        dependants=without(live.dependants, "delete"),
        instances=without(live.instances, "delete", "update", "replace"),
    )
