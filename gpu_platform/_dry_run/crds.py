"""The CRDs that an update writes, and the dry runs of those that we apply ourselves."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..cluster import _crd_decisions, _replies, client, kinds
from ..data import trees, versions
from ..diffs import releases
from ..releases import changes
from ..runs import workspace

Decisions = dict[str, list[_crd_decisions.Decision]]


def may_write(change: changes.Change, installed: Mapping[str, trees.Tree], *, others_change: bool) -> bool:
    """Whether the step that applies a release's crds/ folders may have work. It can have, with no new revision."""
    prepared = change.prepared
    if prepared.release.crds == "helm" or change.action != "none":
        return prepared.release.crds != "helm"
    live = [installed.get(crd["name"]) for crd in prepared.survey["ships"]]
    noted = filter(None, (_crd_decisions.noted_version(crd) for crd in live if crd))
    behind = any(version < versions.parse(prepared.chart.content.version) for version in noted)
    return (behind and prepared.release.crds == "upgrade") or (others_change and not all(live))


def of_steps(
    cluster: client.Client, writing: Sequence[changes.Change], installed: Mapping[str, trees.Tree]
) -> tuple[Decisions, list[_replies.Objection]]:
    """Return each release's decisions on its CRDs, and the API server's objections to them."""
    get = functools.partial(_live, cluster, installed)
    objections: list[_replies.Objection] = []

    def rehearse(change: changes.Change, decision: _crd_decisions.Decision) -> _crd_decisions.Decision:
        if decision.kept or decision.lost_versions or not differs(decision):
            return decision
        body = without_descriptions(decision.body(change.prepared.chart.content.version))
        path, query = kinds.CRD.path(name=decision.name), {"fieldManager": "gpu-platform", "force": "true"}
        reply = _replies.dry_run(cluster, "PATCH", path, body, "application/apply-patch+yaml", query)
        if not (decision := decision.after(reply)).kept:
            objections.extend(_objections(change, decision, reply))
        return decision

    found = {}
    for change in writing:
        release, chart = change.prepared.release, change.prepared.chart.content
        shipped = chart.crds(change.prepared.values)
        decided = _crd_decisions.decide(shipped, get, chart.version, upgrade=release.crds == "upgrade")
        found[release.id] = workspace.in_parallel(functools.partial(rehearse, change), decided)
    return found, sorted(objections, key=lambda objection: objection.name)


def of_helm(
    cluster: client.Client, change: changes.Change, evidence: releases.Evidence, installed: Mapping[str, trees.Tree]
) -> list[_crd_decisions.Decision]:
    """Helm writes the CRDs among a chart's templates, and on an install those of crds/ that are missing."""
    written = [item for name, item in evidence.after.items() if item != evidence.before.get(name)]
    if change.action == "install" and change.prepared.release.crds == "helm":
        shipped = change.prepared.chart.content.crds(change.prepared.values)
        written += [crd for crd in shipped if trees.get(crd, "metadata.name") not in installed]
    elif change.history and not change.history.deployed:
        written = list(evidence.after.values())
    return [
        _crd_decisions.Decision(crd, _live(cluster, installed, crd["metadata"]["name"]))
        for crd in filter(_crd_decisions.is_whole, written)
    ]


def withheld(decisions: Decisions) -> set[str]:
    """Return each `apiVersion/Kind` that the CRDs that are not written would have served."""
    kept = [each for decided in decisions.values() for each in decided if each.kept]
    return {name for each in kept for name in _crd_decisions.served_kinds(each.target)}


def differs(decision: _crd_decisions.Decision) -> bool:
    """Whether the API server will judge objects by another schema than it does now."""
    return bool(trees.get(decision.outcome, "spec.versions") != trees.get(decision.live, "spec.versions"))


def without_descriptions(node: Any) -> Any:
    """They are most of a CRD, and bear on nothing."""
    if isinstance(node, list):
        return [without_descriptions(child) for child in node]
    if not isinstance(node, dict):
        return node
    return {
        key: child if key in ("default", "enum") else without_descriptions(child)
        for key, child in node.items()
        if key != "description" or not isinstance(child, str)
    }


def _live(cluster: client.Client, installed: Mapping[str, trees.Tree], name: str) -> Any:
    return cluster.get(kinds.CRD, name) if name in installed else None


def _objections(
    change: changes.Change, decision: _crd_decisions.Decision, reply: _replies.Reply
) -> Iterator[_replies.Objection]:
    release = change.prepared.release
    for cause in reply.causes[:1]:
        yield _replies.Objection(
            verdict="rejected" if reply.outcome in ("invalid", "denied") else "unchecked",
            owner=release.id,
            name=f"{_crd_decisions.KIND} {decision.name}",
            key=f"{release.key}.version",
            reason=": ".join(filter(None, dataclasses.astuple(cause))),
        )
