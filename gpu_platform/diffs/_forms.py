"""Finding secrets in text, without taking other text for one.

Most secrets are distinct: wherever their text stands, it is the secret. One that is short, a word or a small number
may be there by chance, so it counts only where it stands alone. One that is also a name in the open, as Cassandra's
default password is, counts only where the text calls it a password.
"""

import base64
import json
import re
import urllib.parse
from collections.abc import Iterable
from typing import Any

from ..data import credentials, late

_SHORTEST = 4
_ORDINARY = re.compile(r"[A-Z]?[a-z]{1,13}|[\d.]{1,6}")
_LABEL = r"""((?i:pass(?:word|wd)?|token|secret|key)["']?\s*[=:]\s*["']?|(?i:password) ["']|-p |--password |://\w+:)"""


def is_distinct(secret: str) -> bool:
    return len(secret) >= _SHORTEST and not _ORDINARY.fullmatch(secret)


class Forms:
    def __init__(self, secrets: Iterable[str], names: Iterable[str] = ()) -> None:
        in_the_open = {credentials._PUBLISHED}
        for name in names:
            in_the_open |= {*name.split("/"), *(word for word in re.split(r"[/-]", name) if len(word) >= _SHORTEST)}
        texts = {form for secret in secrets if secret for form in _spellings(secret)}
        self._names = texts & in_the_open
        self._distinct = _longest_first(text for text in texts - self._names if is_distinct(text))
        self._words = _longest_first(text for text in texts - self._names if not is_distinct(text))

    def mask_distinct(self, text: str) -> str:
        for form in self._distinct:
            text = text.replace(form, late.MASK)
        return text

    def mask_words(self, text: str) -> str:
        # A short one is no part of a path, a version or a longer name. A mask that is there already stays whole.
        alone = [_alone(word, joined_by="" if len(word) >= _SHORTEST else "./_-") for word in self._words]
        text = re.sub("|".join([re.escape(late.MASK), *alone]), late.MASK, text)
        for name in self._names:
            text = re.sub(_LABEL + _alone(name, joined_by="./_-"), rf"\1{late.MASK}", text)
        return text

    def mask_quoted(self, text: str) -> str:
        """For text that puts every value in quotes."""
        for word in self._words:
            text = text.replace(f'"{word}"', late.MASK)
        return text

    def is_in(self, leaf: Any) -> bool:
        return isinstance(leaf, str) and any(form in leaf for form in self._distinct)

    def may_be_in(self, leaf: Any, *, only_whole: bool = False) -> bool:
        if not isinstance(leaf, str):
            # A template that leaves a secret unquoted can make it a number. One digit is a count, such as of replicas.
            return type(leaf) in (int, float) and len(str(leaf)) > 1 and str(leaf) in (*self._words, *self._distinct)
        if only_whole or leaf in self._words:
            return leaf in self._words
        without_versions = re.sub(r"(?<!\d)\d+(\.\d+){2,}", "", leaf)
        is_part = any(re.search(_alone(word), without_versions) for word in self._words)
        return is_part or self.mask_words(leaf) != leaf


def _spellings(secret: str) -> set[str]:
    quoted = (json.dumps(secret, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False))
    forms = {secret, secret.strip(), *quoted, *(line.strip() for line in secret.splitlines() if len(line) > 16)}
    if is_distinct(secret):
        forms |= {secret.upper(), secret.lower(), urllib.parse.quote_plus(secret)}
    for shift in range(3):
        # Inside longer base64 the ends depend on the neighbours, and the rest on the alignment.
        encoded = base64.b64encode(bytes(shift) + secret.encode()).decode()
        forms |= {encoded[4:-4]} if len(encoded) >= 16 else set()
    return {*filter(None, forms), base64.b64encode(secret.encode()).decode()}


def _alone(word: str, joined_by: str = "") -> str:
    pattern = rf"(?<![A-Za-z0-9]){re.escape(word)}(?![A-Za-z0-9])"
    return rf"(?<![A-Za-z0-9][{joined_by}]){pattern}(?![{joined_by}][A-Za-z0-9])" if joined_by else pattern


def _longest_first(texts: Iterable[str]) -> list[str]:
    return sorted(texts, key=lambda text: (-len(text), text))
