"""A digest of each planned change, for the fingerprint.

A release goes by what Helm is given and what it starts from, and not by its rendering, which may hold random names or
the time. A secret counts only by whether it differs from the deployed one. Which pods run on a node does not count.
"""

import collections
import dataclasses
from typing import Any

from ..data import late, trees
from ..diffs import releases
from ..files import cache
from ..releases import changes
from ..reviews import review
from . import model, own_objects

SETTINGS, PERMISSIONS = "the stack's settings", "the list of consents and waivers"


def nodes_of(key: str) -> str:
    return f"the node rollout of {key}"


def of(reviewed: review.Review, planned: model.Changes) -> dict[str, str]:
    """By subject."""
    decided = {change.prepared.release.id: change for change in reviewed._grounds.decided} if reviewed._grounds else {}
    items = {own_objects.name_of(item): item for _, item in own_objects.wanted(reviewed.plan)}
    manifests = {manifest.key: manifest.item for manifest in reviewed.plan._manifests}
    facts: dict[str, Any] = {diff.release: _of_release(diff, decided.get(diff.release)) for diff in planned.releases}
    for change in planned.objects:
        facts[change.name] = [dataclasses.asdict(change), manifests.get(change.key) or items.get(change.name)]
    nodes = collections.defaultdict(list)
    for node in planned.nodes:
        nodes[node.key].append([node.name, node.version_before, node.version_after, node.devices])
    for fleet in reviewed.fleets:
        if fleet.key in nodes:
            facts[nodes_of(fleet.key)] = [sorted(nodes[fleet.key], key=str), fleet.policy.model_dump(mode="json")]
    if planned.settings:
        facts[SETTINGS] = [dataclasses.asdict(edit) for edit in planned.settings]
    if planned and (planned.consents or planned.waivers):
        facts[PERMISSIONS] = [sorted(planned.consents), sorted(planned.waivers)]
    return {subject: cache.fingerprint(fact) for subject, fact in facts.items()}


def subjects(reviewed: review.Review) -> list[str]:
    """All that could change, by the names that `of` gives them."""
    manifests = reviewed._grounds.manifests if reviewed._grounds else ()
    return [
        *(release.id for release in reviewed.plan.releases),
        *(own_objects.name_of(item) for _, item in own_objects.wanted(reviewed.plan)),
        *(change.name for change in manifests),
        *(nodes_of(row.key) for row, _ in reviewed.plan.settings._components() if row.backend),
        SETTINGS,
        PERMISSIONS,
    ]


def _of_release(diff: releases.Diff, change: changes.Change | None) -> list[Any]:
    facts: list[Any] = [diff.action, diff.chart, diff.version_before, [dataclasses.asdict(crd) for crd in diff.crds]]
    if not change:
        return facts
    facts += [change.prepared.chart.content.digest, change.prepared.values]
    if change.history:
        record = change.history.baseline
        facts += [changes.recorded_digest(record), _replaced_values(change)]
    return facts


def _replaced_values(change: changes.Change) -> dict[str, Any]:
    """The deployed values that the update changes or removes, with a mask for each that is secret before or after."""
    assert change.history
    record = change.history.baseline
    values, secret = late.fill(change.prepared.values, change.known), changes._recorded_secrets_by_path(record)
    replaced = {}
    for path, leaf in trees.leaves(record.values):
        if leaf != trees.get(values, path):
            is_secret = path in secret or late.holds_secret(trees.get(change.prepared.values, path))
            replaced[trees.spell(path)] = late.MASK if is_secret else leaf
    return replaced
