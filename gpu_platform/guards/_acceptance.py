"""What the API server would reject, drop, or could not be asked about."""

import collections
import re
from collections.abc import Iterator

from ..cluster import _replies
from ..data import trees
from ..files import cache
from ..problems.findings import Finding
from . import nim
from .situation import Situation

_NO_WAIVER = "no waiver, since the update's error would put a secret in Pulumi's state and history"


def _objections(situation: Situation, verdict: str) -> list[_replies.Objection]:
    return [each for each in situation.live.objections if each.verdict == verdict] if situation.live else []


def _named(group: list[_replies.Objection]) -> str:
    first, *others = dict.fromkeys(objection.name for objection in group)
    return f"{first} and {len(others)} more" if others else first


def rejected(situation: Situation) -> Iterator[Finding]:
    if not (objections := _objections(situation, "rejected")):
        return
    explained = [finding.key for guard in (nim.fits_crd, nim.exclusive_fields) for finding in guard(situation)]
    versions = {release.id: release.chart.version for release in situation.plan.releases}
    groups = collections.defaultdict(list)
    for objection in objections:
        if not any(f"{key}.".startswith(f"{objection.owner}.") for key in explained):
            groups[objection.key, objection.reason].append(objection)
    for (key, reason), group in groups.items():
        owner, name = group[0].owner, group[0].name
        # A quoted value may be random, and the token must be the same in the next run.
        transition = cache.fingerprint(versions.get(owner), key, re.sub(r'"[^"]*"', "", reason))[:8]
        leaks = any(objection.quotes_secret for objection in group)
        yield Finding(
            id="rejected",
            key=key,
            found=f"the API server would reject {_named(group)}: {reason}",
            allowed="objects that the API server accepts" + f"; {_NO_WAIVER}" * leaks,
            next_step="correct the setting behind it, or what in the cluster stands against it",
            subject=None if leaks else f"{owner}:{name.replace(' ', '/')}@{transition}",
        )


def unchecked(situation: Situation) -> Iterator[Finding]:
    groups = collections.defaultdict(list)
    for objection in _objections(situation, "unchecked"):
        groups[objection.key].append(objection)
    for key, group in groups.items():
        if leaking := [objection for objection in group if objection.quotes_secret]:
            yield Finding(
                id="rejected",
                key=key,
                found=f"the API server may reject {_named(leaking)}, as it does in a dry run: {leaking[0].reason}",
                allowed=f"objects that the API server accepts; {_NO_WAIVER}",
                next_step="correct the secret or the setting behind it; if this update itself would clear that up, "
                "first deploy it without that setting",
            )
            continue
        yield Finding(
            id="unchecked",
            severity="warning",
            key=key,
            found=f"a dry run could not settle whether the API server accepts {_named(group)}: {group[0].reason}",
            allowed="an update without that check",
            next_step="none, if the update itself clears that up; otherwise mend it first, or the update may fail",
        )


def dropped(situation: Situation) -> Iterator[Finding]:
    for key, objection in {objection.key: objection for objection in _objections(situation, "dropped")}.items():
        if not any(_overlap(key, other) for other in situation.remarked):
            yield Finding(
                id="misspelt-key",
                severity="warning",
                key=key,
                found=f"becomes {objection.reason} of {objection.name}, which has no such field and would drop it",
                allowed="a field of that kind",
                next_step=f"correct it, or remove it; see `kubectl explain {objection.name.split()[0].lower()}`",
            )


def _overlap(key: str, other: str) -> bool:
    return trees._is_within(key, other) or trees._is_within(other, key)


GUARDS = (rejected, unchecked, dropped)
