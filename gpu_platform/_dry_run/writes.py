"""The objects that an update writes, and how each is written."""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from .._manifests.changes import Change
from ..cluster import _crd_decisions, _helm_marks, observed
from ..data import late, trees
from ..diffs import _immutable, objects, releases
from ..plans import whole
from ..releases import changes

# Stands for a value that only the update will know. It is valid as a name, as a label and as base64.
STAND_IN = "late0000"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Write:
    # As `Kind name`.
    name: str
    # The config key that it comes from.
    key: str
    # Late values that are not known yet are still tokens.
    item: trees.Tree = dataclasses.field(repr=False)
    # What it is patched from. With none, it is created.
    before: trees.Tree | None = dataclasses.field(default=None, repr=False)
    # Whether an object of that name is out of the way by then, as a hook's is.
    anew: bool = False
    # Whether it is new, and its chart renders it more than once.
    is_repeated: bool = False
    # Whether it is written by a server-side apply, which rejects a field that its kind lacks.
    is_applied: bool = False
    # Of the release that writes it. Our own objects have none.
    change: changes.Change | None = None

    @property
    def owner(self) -> str:
        return self.change.prepared.release.id if self.change else self.key

    @property
    def namespace(self) -> str:
        default = self.change.prepared.release.namespace if self.change else ""
        return str(trees.get(self.item, "metadata.namespace") or default)

    @property
    def body(self) -> trees.Tree:
        body = dict(late.fill(self.item, dict.fromkeys(late.find(self.item), STAND_IN)))
        return trees.merge(body, _helm_marks.of(self.owner)) if self.change and not objects.hook_events(body) else body


def of_release(
    change: changes.Change, evidence: releases.Evidence, decisions: Sequence[_crd_decisions.Decision]
) -> Iterator[Write]:
    prepared = change.prepared
    # A release that never succeeded may have made any of its objects, or none.
    before = evidence.before if change.history and change.history.deployed else {}
    explained = {f"{_crd_decisions.KIND} {each.name}" for each in decisions if each.lost_versions}
    for name, item in evidence.after.items():
        write = Write(name=name, key=prepared.release.key, item=item, change=change)
        if name in explained:
            continue
        # Another guard reports a field that is fixed, and has the user delete the object first.
        if objects.hook_events(item) or (name in before and _immutable.paths(evidence, name)):
            yield dataclasses.replace(write, anew=True)
        elif name not in before or name in evidence.changes:
            yield dataclasses.replace(write, before=before.get(name), is_repeated=name in evidence._repeated)
    from_folders = []
    if prepared.release.crds != "helm":
        from_folders = _crd_decisions.companions(prepared.chart.content.crds(prepared.values), decisions)
    elif change.action == "install":
        from_folders = [each.target for each in decisions if f"{_crd_decisions.KIND} {each.name}" not in evidence.after]
    for item in from_folders:
        name = f"{item.get('kind')} {trees.get(item, 'metadata.name')}"
        yield Write(name=name, key=prepared.release.key, item=item, anew=True, change=change)


def of_our_own(
    plan: whole.Plan,
    known: Mapping[late.Token, str],
    live: observed.Cluster,
    changing: Collection[str],
    is_redefined: Callable[[trees.Tree], bool],
) -> Iterator[Write]:
    """Yield our objects that the provider's preview cannot try: their namespace is new, or their CRD changes.

    A changing NIM Operator counts too.
    """
    deployed = {resource.name: resource.body for resource in live.nim.resources}
    operator_changes = any(release.role == "nim-operator" and release.id in changing for release in plan.releases)
    for key, part in plan.parts.items():
        entries = [(key, item, False) for item in (*part.objects, *part.resources)]
        entries += [(workload.key, workload.manifest, operator_changes) for workload in part.workloads]
        for own_key, manifest, is_untried in entries:
            item = {"apiVersion": "v1", **late.fill(manifest, known)}
            place, name = item["metadata"].get("namespace"), observed.resource(item["kind"], item).name
            is_untried = is_untried or is_redefined(item) or bool(place and place not in live.namespace_labels)
            # The provider's error is not ours to mask. Of a Secret, it quotes no data.
            is_untried = is_untried or (item["kind"] != "Secret" and late.holds_secret(manifest))
            if is_untried and not (name in deployed and _holds(deployed[name], item)):
                yield Write(name=name, key=own_key, item=item, anew=True)


def of_manifests(decided: Sequence[Change]) -> Iterator[Write]:
    for change in (change for change in decided if change.action in ("create", "update", "replace")):
        if not (change.owner and change.owner.would_write_again):
            yield Write(name=change.name, key=change.key, item=change.sent, anew=bool(change.fixed), is_applied=True)


def _holds(live: trees.Tree, item: trees.Tree) -> bool:
    return all(trees.get(live, path) == leaf for path, leaf in trees.leaves(item) if leaf not in ({}, []))


def patch(before: trees.Tree, after: trees.Tree) -> trees.Tree:
    """The merge patch that Helm sends for a custom resource.

    Helm merges the lists of other kinds entry by entry. Replacing a list can only leave out what others have added.
    """
    change = _difference(before, after)
    # The server has filled in settings of the old strategy, which Helm's kind of patch clears.
    if after["kind"] == "Deployment" and trees.get(change, "spec.strategy.type") == "Recreate":
        return trees.merge({"spec": {"strategy": {"rollingUpdate": None}}}, change)
    return change


def _difference(before: trees.Tree, after: trees.Tree) -> trees.Tree:
    change: dict[str, Any] = dict.fromkeys(before.keys() - after.keys())
    for key, value in after.items():
        if value != (old := before.get(key)):
            change[key] = _difference(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
    return change
