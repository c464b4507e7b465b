"""Which entries of `allow` waive a finding.

A token names its transition: `from..to`, or `@` and the version that it was printed for. An earlier release printed
some without one. Such a short token works for the transition that it is first used for, and for no other.
"""

import dataclasses
import re
from collections.abc import Mapping, Sequence

from ..data import trees
from ..files import cache
from ..plans import memo
from ..problems.findings import Finding
from ..settings import _table
from .situation import Situation

# Their subjects end in a version, or in an image with its tag.
_END_IN_A_VERSION = ("ascend-image", "autopilot", "bundle-mismatch", "image-missing", "needs-gpu-operator")


def names_transition(guard: str, subject: str) -> bool:
    # A quoted step of a config key may hold any character.
    return guard in _END_IN_A_VERSION or bool(re.search(r"\.\.|@", re.sub(r'\[".*?"\]', "", subject)))


def dated(finding: Finding, situation: Situation) -> Finding:
    """Return the finding, with its component's version added to a token that names no transition."""
    if not finding.subject or finding.at or names_transition(finding.id, finding.subject):
        return finding
    # A waiver about one manifest outlasts changes to the others. Its secrets are tokens here.
    for manifest in situation.plan._manifests:
        if trees._is_within(finding.key, manifest.key):
            return dataclasses.replace(finding, at=cache.fingerprint(manifest.item)[:8])
    return dataclasses.replace(finding, at=version(_table.component_of(finding.key), situation))


def version(key: str, situation: Situation) -> str:
    """Return the version that the config aims at under a component's key. Each step of a runbook gets the same."""
    key = "nimOperator" if key == "nim" else key
    settings = trees.get(situation.settings.model_dump(by_alias=True, warnings=False), key)
    declared = trees.get(settings, "version")
    if not declared and key in ("nvcf", "nvca"):
        declared = memo.declared_version(situation.plan, key)
    if declared:
        return str(declared).removeprefix("v")
    if trees.get(settings, "external") or trees.get(settings, "existing"):
        return "external"
    # A bundle that the catalog lacks is known by its charts, and a key with no version by its content.
    part = situation.plan.parts.get(key)
    charts = sorted((release.chart.name, release.chart.version) for release in part.releases) if part else None
    return cache.fingerprint(charts or settings)[:8]


def matching(finding: Finding, allow: Sequence[str], bound: Mapping[str, str]) -> list[str]:
    """Return the entries of `allow` that waive this finding."""
    if not (token := finding.token):
        return []
    known = (token, f"{finding.id}:{finding.subject}", *finding.spellings)
    return [
        waiver
        for waiver in allow
        if waiver == token or (waiver in known and token in bound.get(waiver, token).split("\n"))
    ]


def is_short(waiver: str, finding: Finding) -> bool:
    """Tell whether a waiver of this finding lacks the version that its token has."""
    return bool(finding.at) and not waiver.endswith(f"@{finding.at}")


def was_for(waiver: str, finding: Finding) -> bool:
    """Tell whether a waiver is this finding's token, apart from the version."""
    short = (f"{finding.id}:{finding.subject}", *finding.spellings)
    return bool(finding.at) and (waiver in short or waiver.rpartition("@")[0] in short)


def is_asked_for(finding: Finding, situation: Situation) -> bool:
    """Tell whether `allow` names this finding, for a guard that then looks further. The verdict still decides."""
    return bool(matching(dated(finding, situation), situation.settings.allow, {}))
