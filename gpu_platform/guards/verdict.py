"""Running every guard, and applying waivers."""

import collections
import dataclasses
from collections.abc import Iterable, Mapping, Sequence

from ..problems.findings import Finding
from . import (
    _acceptance,
    _addons,
    _crds,
    _deployments,
    _manifests,
    _nim_needs,
    _numbers,
    _pools,
    _quotes,
    _systems,
    _waivers,
    compatibility,
    failures,
    fit,
    nim,
    nodes,
    ownership,
    paths,
    planes,
    replacements,
    runbook,
    stateful,
    traps,
)
from .situation import Situation

_MODULES = (
    compatibility,
    planes,
    paths,
    runbook,
    stateful,
    replacements,
    traps,
    _numbers,
    ownership,
    _addons,
    _manifests,
    fit,
    nim,
    _nim_needs,
    nodes,
    _pools,
    _systems,
    failures,
    _crds,
    _acceptance,
    _deployments,
)


def judge(situation: Situation) -> list[Finding]:
    """Run every guard, and return their findings. No waiver is applied yet."""
    found: list[Finding] = []
    for module in _MODULES:
        for guard in module.GUARDS:
            found += guard(situation)
    return [_waivers.dated(finding, situation) for finding in found]


def _conclude(situation: Situation, others: Iterable[Finding] = ()) -> list[Finding]:
    """Return the findings of all guards, and these others, with no secret in them."""
    found = [*(_waivers.dated(finding, situation) for finding in others), *judge(situation)]
    return _quotes.without_secrets(found, situation)


def waive(
    found: Iterable[Finding], allow: Sequence[str], *, report_unused: bool, bound: Mapping[str, str] | None = None
) -> list[Finding]:
    """Turn each waived finding into a warning. Errors come last, where a terminal leaves them in view.

    `bound` is what `_bindings` returned for the last update that went ahead.
    """
    found = list(dict.fromkeys(found))
    result, used = [], set()
    for finding in found:
        waivers = _waivers.matching(finding, allow, bound or {})
        used.update(waivers)
        result.append(_waived(finding, waivers) if waivers else finding)
    if report_unused:
        refusals = [finding for finding in result if finding.token]
        result += [_unused(token, refusals) for token in allow if token not in used]
    return sorted(result, key=lambda finding: finding.severity == "error")


def _bindings(found: Iterable[Finding], allow: Sequence[str], bound: Mapping[str, str]) -> dict[str, str]:
    """Return what to remember once an update goes ahead. `found` is what `waive` is given, not what it returns.

    Each token that names no transition maps to the full tokens that it was first used for, one on a line.
    """
    uses = collections.defaultdict(set)
    for finding in found:
        for waiver in _waivers.matching(finding, allow, bound):
            if _waivers.is_short(waiver, finding):
                uses[waiver].add(str(finding.token))
    return {waiver: "\n".join(sorted(tokens)) for waiver, tokens in uses.items()} | dict(bound)


def _waived(finding: Finding, waivers: Sequence[str]) -> Finding:
    next_step = "Nothing is needed, since `allow` waives this finding."
    if short := [waiver for waiver in waivers if _waivers.is_short(waiver, finding)]:
        next_step = f"This waiver works for this version only. In `allow`, replace {short[0]} with {finding.token}"
    return dataclasses.replace(finding, severity="warning", next_step=next_step)


def _unused(token: str, refusals: Sequence[Finding]) -> Finding:
    successor = next((finding.token for finding in refusals if _waivers.was_for(token, finding)), None)
    found, next_step = f"{token} waives nothing", "Remove it from `allow`."
    if successor:
        found = f"{token} was for another version, and waives nothing now"
        next_step += f" If its reason still holds, put {successor} in its place."
    return Finding(id="unused-waiver", severity="warning", key="allow", found=found, next_step=next_step)
