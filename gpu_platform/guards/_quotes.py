"""Keeping secrets out of findings, and leaving the findings' own words, names and keys as they are.

Text from elsewhere, such as a log or the API server's answer, is masked where it is read.
"""

import dataclasses
import re
from collections.abc import Iterable
from typing import Any

from ..data import credentials, late, trees
from ..desired import specs
from ..diffs import _forms
from ..problems.findings import Finding
from .situation import Situation

# Pulumi masks the text of every secret of this length or more in all that it prints, and we once did from four on.
_MASKED_FROM = (3, 4)


def value(given: Any, situation: Situation, release: specs.Release) -> str:
    """Return a value that a guard found in a release as its finding may quote it, which is masked if it is secret."""
    leaves = [leaf for _, leaf in trees.leaves(release.values)]
    secrets = {late.fill(leaf, situation.known) for leaf in leaves if late.holds_secret(leaf)}
    is_open = str(given) in map(str, leaves) and not late.holds_secret(given)
    return late.MASK if str(given) in secrets and not is_open else str(given)


def without_secrets(found: Iterable[Finding], situation: Situation) -> list[Finding]:
    """Return the findings with each secret masked, and with the spellings that their tokens then have."""
    secrets = {token: text for token, text in situation.known.items() if token.is_secret and text}
    names = []
    for release in situation.plan.releases:
        names += [release.id, release.chart.name]
    everywhere = _forms.Forms(secrets.values(), names)
    # A secret that is a word is in a finding by chance, unless that is about a setting which takes it.
    # No guard quotes a credential.
    words = []
    for path, leaf in trees.leaves(situation.settings.model_dump(by_alias=True, warnings=False)):
        for token in late.find(leaf) & secrets.keys():
            if len(secrets[token]) >= _forms._SHORTEST and not credentials.names_one(str(path[-1])):
                words.append((trees.spell(path), secrets[token]))

    def masked(finding: Finding) -> Finding:
        near = _forms.Forms((text for key, text in words if trees._is_within(key, finding.key)), names)

        def scrub(text: str) -> str:
            pieces = everywhere.mask_distinct(text).split(finding.key) if finding.key else [text]
            return finding.key.join(map(near.mask_words, pieces))

        return dataclasses.replace(finding.scrubbed(scrub), spellings=_spellings(finding, secrets.values()))

    return [masked(finding) for finding in found]


def _spellings(finding: Finding, secrets: Iterable[str]) -> tuple[str, ...]:
    """Return the token as someone may have copied it, where a secret's text is a part of it."""
    if not finding.token:
        return ()
    longest_first, spellings = sorted(secrets, key=len, reverse=True), [*finding.spellings]
    for shortest in _MASKED_FROM:
        if texts := [re.escape(text) for text in longest_first if len(text) >= shortest]:
            token, subject = (
                re.sub("|".join(texts), late.MASK, str(text)) for text in (finding.token, finding.subject)
            )
            spellings += [token, f"{finding.id}:{subject}"]
    return tuple(dict.fromkeys(spellings))
