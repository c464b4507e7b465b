"""From a review to all that the update would change."""

from collections.abc import Iterator

from .._ledger import model as ledger
from .._manifests import changes as manifest_changes
from ..diffs import _lines, _yaml, fields, masking, objects, releases
from ..plans import memo
from ..problems import _wording
from ..reviews import review
from ..rollouts import _driver
from ..rollouts import model as rollouts
from ..runs import workspace
from . import model, own_objects

_HOLD_DATA = ("CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim")


def changes(space: workspace.Workspace, reviewed: review.Review) -> model.Changes:
    """It reads the objects that Pulumi's provider writes, which no guard needs."""
    grounds, held = reviewed._grounds, reviewed._held
    if not (grounds and held):
        return model.Changes()
    diffs = [diff for diff in reviewed.diffs if diff.chart]
    changed = own_objects.Observer(space, grounds.served).changes(reviewed.plan, held.memory.own.objects)
    if len(diffs) < len(reviewed.diffs) or any(change.action == "leave" for change in grounds.manifests):
        changed += _of_manifests(reviewed)
    nodes = [node for fleet in reviewed.fleets for node in _of_fleet(fleet, space.settings.consent.nodes)]
    planned = ledger.Facts.model_validate(memo.of(reviewed.plan))
    settings = _changed_settings(grounds.facts, planned)
    return model.Changes(
        releases=diffs,
        objects=changed,
        nodes=nodes,
        settings=settings,
        irreversible=list(_irreversible(reviewed, diffs, changed, nodes, settings)),
        consents=list(_consents(space)),
        waivers=reviewed._waivers_in_use,
    )


def _of_manifests(reviewed: review.Review) -> Iterator[model.ObjectChange]:
    assert reviewed._grounds
    items = {manifest.key: manifest.item for manifest in reviewed.plan._manifests}
    for change in reviewed._grounds.manifests:
        if change.action != "none" and not change.is_unrecorded:
            is_new = change.action == "create"
            yield model.ObjectChange(
                name=change.name,
                key=change.key,
                action=change.action,
                fields=change.fields,
                content=_yaml.content(masking.Secrets(()).hide(items[change.key])) if is_new else "",
                restarts=_restarts(change),
                loses=change.holds,
                stays=change.spared,
            )


def _restarts(change: manifest_changes.Change) -> bool:
    if change.name.split()[0] not in objects.WORKLOADS:
        return False
    return change.action == "replace" or any(edit.path.startswith("spec.template") for edit in change.fields)


def _of_fleet(fleet: rollouts.Fleet, window: list[str]) -> Iterator[model.NodeChange]:
    outlook = fleet._outlook
    if not fleet._is_paced:
        # With autoUpgrade off, a driver changes only when someone deletes its pod.
        window = [node.name for node in fleet.nodes if outlook.upgrades_itself or node.name in outlook.divided]
    for node in rollouts.waiting(fleet.nodes, window):
        if node.state != "unknown" or fleet._is_paced:
            yield model.NodeChange(
                name=node.name,
                key=fleet.key,
                version_before=node.version,
                version_after=outlook.versions.get(node.name, fleet.target) or None,
                devices=node.detail if node.name in outlook.divided else None,
                evicts=tuple(pod.name for pod in fleet.pods.get(node.name, ()) if pod.evicted),
            )


def _changed_settings(in_force: ledger.Facts, planned: ledger.Facts) -> list[fields.Field]:
    before, after = _settings(in_force), _settings(planned)
    return [fields.Field(key, before[key], after[key]) for key in before if before[key] != after[key]]


def _settings(facts: ledger.Facts) -> dict[str, str | bool | None]:
    """Under the config keys that set them."""
    nvcf, registration = facts.plane("nvcf"), facts.registration or ledger.Registration()
    return {
        "gpuOperator.rollout": "paced" if facts.gpu_operator and facts.gpu_operator.paced else None,
        "nim.protect": facts.nim.protect if facts.nim else None,
        "nvcf.version": nvcf.upgrade.to if nvcf.upgrade else nvcf.version,
        "nvcf.step": nvcf.upgrade.step if nvcf.upgrade else None,
        "nvcf.hold": nvcf.held,
        "nvcf.protect": bool(facts.protected) if facts.nvcf else None,
        "nvca.version": facts.plane("nvca").version,
        "nvca.clusterName": registration.cluster_name,
        "nvca.region": registration.region or None,
        "nvca.ncaId": registration.nca_id,
        "nvca.controlPlane": registration.control_plane or None,
    }


def _consents(space: workspace.Workspace) -> Iterator[str]:
    for key, given in space.settings.consent.model_dump(by_alias=True, exclude_defaults=True).items():
        shown = " ".join(sorted(given)) if isinstance(given, list) else _lines.value(given).strip('"')
        yield f"{key} {shown}"


def _irreversible(
    reviewed: review.Review,
    diffs: list[releases.Diff],
    changed: list[model.ObjectChange],
    nodes: list[model.NodeChange],
    settings: list[fields.Field],
) -> Iterator[str]:
    """What no rollback brings back, the worst first."""
    for fleet in reviewed.fleets:
        names = [node.name for node in nodes if node.key == fleet.key]
        if names and _driver.of(fleet).wipes_disks:
            yield f"wipes the system disk of {', '.join(names)}"
    yield from (f"deletes {change.name}, which holds {change.loses}" for change in changed if change.loses)
    yield from _of_releases(reviewed, diffs)
    for edit in settings:
        if edit.path == "nvca.clusterName" and edit.before:
            yield f"deletes the registration of the cluster {edit.before}"
    evicted = {pod for node in nodes for pod in node.evicts}
    pods = []
    for fleet in reviewed.fleets:
        for on_node in fleet.pods.values():
            pods += [pod for pod in on_node if pod.name in evicted]
    if number := sum(not pod.has_controller for pod in pods):
        yield f"evicts {_wording.counted(number, 'pod')} that no controller brings back"
    # Without that consent, the operators do not evict such a pod.
    if reviewed.plan.settings.consent.delete_empty_dir and (number := sum(pod.has_empty_dir for pod in pods)):
        yield f"empties the emptyDir volumes of {_wording.counted(number, 'pod')}"
    upgraded = [diff for diff in diffs if _lines.verb(diff) == "upgrade"]
    if number := sum(len(diff.crds) for diff in upgraded if diff.release in _with_own_crds(reviewed)):
        yield f"upgrades {_wording.counted(number, 'CRD')}, which a rollback leaves as they are"


def _of_releases(reviewed: review.Review, diffs: list[releases.Diff]) -> Iterator[str]:
    stateful = {release.id for release in reviewed.plan.releases if release.stateful}
    for diff in diffs:
        yield from (f"deletes {name}" for name in diff.removed if name.split()[0] in _HOLD_DATA)
        if diff.action == "remove" and any(name.startswith("StatefulSet ") for name in diff.removed):
            yield f"uninstalls {diff.release}, which has a StatefulSet"
        has_migrations = any("migrat" in hook for hook in diff.hooks)
        if _lines.verb(diff) == "upgrade" and (diff.release in stateful or has_migrations):
            yield f"may migrate the data of {diff.release}"


def _with_own_crds(reviewed: review.Review) -> set[str]:
    """The releases whose CRDs we apply, and never downgrade."""
    return {release.id for release in reviewed.plan.releases if release.crds != "helm"}
