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

_NO_WAIVER = "This cannot be waived, since the update's error would put a secret in Pulumi's state and history."


def _objections(situation: Situation, verdict: str) -> list[_replies.Objection]:
    return [each for each in situation.live.objections if each.verdict == verdict] if situation.live else []


def _named(group: list[_replies.Objection]) -> str:
    first, *others = dict.fromkeys(objection.name for objection in group)
    return f"{first} and {len(others)} more" if others else first


def rejected(situation: Situation) -> Iterator[Finding]:
    """Prevent an update that would stop halfway, because the API server rejects one of its objects."""
    if not (objections := _objections(situation, "rejected")):
        return
    explained = [finding.key for finding in (*nim.fits_crd(situation), *nim.exclusive_fields(situation))]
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
        next_step = "Correct the setting, or change the webhook, policy or quota that rejects the object."
        yield Finding(
            id="rejected",
            key=key,
            found=f"the API server would reject {_named(group)}: {reason}",
            next_step=f"{next_step} {_NO_WAIVER}" if leaks else next_step,
            subject=None if leaks else f"{owner}:{name.replace(' ', '/')}@{transition}",
        )


def unchecked(situation: Situation) -> Iterator[Finding]:
    """Prevent a possible rejection that would leak a secret, and warn of objects that no dry run could check."""
    groups = collections.defaultdict(list)
    for objection in _objections(situation, "unchecked"):
        groups[objection.key].append(objection)
    for key, group in groups.items():
        if leaking := [objection for objection in group if objection.quotes_secret]:
            yield Finding(
                id="rejected",
                key=key,
                found=f"the API server may reject {_named(leaking)}, as it does in a dry run: {leaking[0].reason}",
                next_step="Correct the secret or the setting. If this update itself would end the rejection, "
                f"first deploy it without that setting. {_NO_WAIVER}",
            )
            continue
        yield Finding(
            id="unchecked",
            severity="warning",
            key=key,
            found=f"a dry run could not settle whether the API server accepts {_named(group)}: {group[0].reason}",
            next_step="If this update itself removes the cause, do nothing. "
            "Otherwise fix the cause first, or the update may fail.",
        )


def dropped(situation: Situation) -> Iterator[Finding]:
    """Warn of a misspelt setting that would have no effect, because the API server drops its field."""
    for key, objection in {objection.key: objection for objection in _objections(situation, "dropped")}.items():
        if not any(_overlap(key, other) for other in situation.remarked):
            yield Finding(
                id="misspelt-key",
                severity="warning",
                key=key,
                found=f"this setting becomes {objection.reason} of {objection.name}. "
                "That kind has no such field, so the API server would drop it",
                next_step="Correct the key, or remove it. "
                f"`kubectl explain {objection.name.split()[0].lower()}` lists the fields.",
            )


def _overlap(key: str, other: str) -> bool:
    return trees._is_within(key, other) or trees._is_within(other, key)


GUARDS = (rejected, unchecked, dropped)
