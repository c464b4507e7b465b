"""Which of a chart's CRDs are written. The preview and the step that applies them both go by this."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .. import catalog
from ..data import schemas, trees, versions
from . import _replies

KIND = "CustomResourceDefinition"
VERSION_NOTE = "gpu-platform/chart-version"


@dataclasses.dataclass(frozen=True)
class Decision:
    target: trees.Tree = dataclasses.field(repr=False)
    live: trees.Tree | None = dataclasses.field(repr=False)
    # Why the chart's CRD is not written, or None if it is written.
    kept: str | None = None
    # Whether it is not written because someone else manages the Gateway API in this cluster.
    foreign: bool = False

    @property
    def name(self) -> str:
        return str(self.target["metadata"]["name"])

    @property
    def outcome(self) -> trees.Tree | None:
        """The CRD that the cluster will have."""
        return self.live if self.kept else self.target

    @property
    def lost_versions(self) -> list[str]:
        """The versions that objects may be stored in, and that the CRD would no longer define."""
        defined = {version["name"] for version in trees.get(self.outcome, "spec.versions", [])}
        return [name for name in trees.get(self.live, "status.storedVersions", []) if name not in defined]

    def body(self, version: str) -> trees.Tree:
        without_status = {key: value for key, value in self.target.items() if key != "status"}
        return trees.merge(without_status, {"metadata": {"annotations": {VERSION_NOTE: version}}})

    def after(self, reply: _replies.Reply) -> "Decision":
        """Return the decision after a reply. A Gateway API CRD stays if a policy protects it, as on OpenShift."""
        if reply.by_policy and is_gateway_api(self.target):
            why = reply.message.partition("is forbidden: ")[2] or reply.message
            return dataclasses.replace(self, kept=why.rstrip("."), foreign=True)
        return self


def decide(
    shipped: Iterable[trees.Tree], live_crd: Callable[[str], Any], version: str, *, upgrade: bool
) -> list[Decision]:
    """Decide for each CRD that the chart ships whether to write it. `version` is the chart's version."""
    pairs = [(crd, live_crd(crd["metadata"]["name"])) for crd in shipped if crd.get("kind") == KIND]
    # The Gateway API is one bundle, so whoever manages a part of it decides on the rest too.
    managers = (manager(live) for crd, live in pairs if live and is_gateway_api(crd))
    theirs = next(filter(None, managers), None)
    decisions = []
    for crd, live in pairs:
        if theirs and is_gateway_api(crd):
            decisions.append(Decision(crd, live, f"{theirs} manages the Gateway API here", foreign=True))
        else:
            decisions.append(Decision(crd, live, why_kept(live, crd, version, upgrade=upgrade) if live else None))
    return decisions


def why_kept(live: trees.Tree, target: trees.Tree, version: str, *, upgrade: bool) -> str | None:
    """Return why the live CRD stays, or None if the chart's CRD replaces it."""
    if not upgrade:
        return "upgradeCRD is false"
    # One channel has fields that the other lacks, and the other has a promise of stability.
    if _channel(live) and _channel(target) and _channel(live) != _channel(target):
        return f"the cluster has the {_channel(live)} channel, and the chart the {_channel(target)} one"
    for have, want in ((stated_version(live), stated_version(target)), (noted_version(live), versions.parse(version))):
        if have and want and have != want:
            return f"the cluster's is newer ({have})" if have > want else None
    # Someone else wrote it, or may have since. Vendors add fields and hardly ever drop one.
    return "the cluster's has more fields" if len(schemas.fields(live)) > len(schemas.fields(target)) else None


def companions(shipped: Iterable[trees.Tree], decisions: Sequence[Decision]) -> list[trees.Tree]:
    """Return the other objects in a crds/ folder. Helm creates those that are missing, and so do we.

    The Gateway API's admission policy belongs to its bundle, and would bind whoever else keeps that.
    """
    bundle_is_ours = not any(each.kept for each in decisions if is_gateway_api(each.target))
    return [item for item in shipped if item.get("kind") != KIND and (bundle_is_ours or not _channel(item))]


def manager(crd: trees.Tree) -> str | None:
    """Return the cloud, controller or Helm release that manages this CRD. A person's kubectl does not count."""
    facts, marks = catalog.crds().managers, _marks(crd)
    for mark, name in facts.marks.items():
        if mark in marks:
            return name.format(marks[mark])
    for entry in trees.get(crd, "metadata.managedFields", []):
        if "f:versions" in trees.get(entry, "fieldsV1.f:spec", {}):
            name = str(entry.get("manager"))
            if name not in facts.tools and not name.startswith(facts.tool_families):
                return name
    return None


def stated_version(crd: trees.Tree) -> versions.Version | None:
    """Return the version that the CRD's vendor states in its labels or annotations, if any."""
    marks = _marks(crd)
    return next((_version(marks[key]) for key in catalog.crds().versions.marks if key in marks), None)


def noted_version(crd: trees.Tree) -> versions.Version | None:
    return _version(_marks(crd).get(VERSION_NOTE, ""))


def _version(text: object) -> versions.Version | None:
    try:
        return versions.parse(str(text))
    except ValueError:
        return None


def _channel(item: trees.Tree) -> str | None:
    return _marks(item).get(catalog.crds().gateway_api.channel)


def _marks(item: trees.Tree) -> dict[str, str]:
    return {**trees.get(item, "metadata.labels", {}), **trees.get(item, "metadata.annotations", {})}


def is_gateway_api(crd: trees.Tree) -> bool:
    return trees.get(crd, "spec.group") in catalog.crds().gateway_api.groups


def is_whole(item: trees.Tree) -> bool:
    """Return whether the item is a CRD with every field that we read. The API server reports what others lack."""
    listed = trees.get(item, "spec.versions") if item.get("kind") == KIND else None
    named = isinstance(listed, list) and all(trees.get(version, "name") for version in listed)
    return named and all(trees.get(item, path) for path in ("metadata.name", "spec.group", "spec.names.kind"))


def defined_kind(crd: trees.Tree) -> str:
    """Return the kind that the CRD defines, as `group/Kind`."""
    return f"{crd['spec']['group']}/{crd['spec']['names']['kind']}"


def served_kinds(crd: trees.Tree | None) -> set[str]:
    """Return each served version of the CRD's kind, as `apiVersion/Kind`."""
    group, kind = trees.get(crd, "spec.group"), trees.get(crd, "spec.names.kind")
    return {f"{group}/{each['name']}/{kind}" for each in trees.get(crd, "spec.versions", []) if each.get("served")}
