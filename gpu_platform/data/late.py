"""Tokens that stand in for values known late: secrets, generated passwords, addresses and IDs.

A token is lower-case letters and digits, so it passes through templates, URLs and DNS names, and it
describes itself, so anything made from tokens alone is safe to cache and to print.
"""

import base64
import dataclasses
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, cast

from . import trees

Kind = Literal["secret", "generated", "base64", "gateway", "registration", "output"]
MASK = "[secret]"
PATTERN = re.compile(r"late0(secret|generated|base64|gateway|registration|output)0((?:[0-9a-f]{2})*)x")


@dataclasses.dataclass(frozen=True)
class Token:
    kind: Kind
    name: str

    def __str__(self) -> str:
        return f"late0{self.kind}0{self.name.encode().hex()}x"

    @property
    def is_secret(self) -> bool:
        return self.kind in ("secret", "generated", "base64")


GATEWAY_ADDRESS = Token("gateway", "address")


def secret(name: str) -> str:
    """Return the token that `{secretRef: name}` stands for, for programs that build settings in Python."""
    return str(Token("secret", name))


def encoded(text: str) -> str:
    """Return a token that stands for the base64 of `text`, once the tokens in `text` are known."""
    return str(Token("base64", text))


def _token(match: re.Match[str]) -> Token:
    return Token(cast(Kind, match[1]), bytes.fromhex(match[2]).decode(errors="replace"))


def find(tree: Any) -> set[Token]:
    """Return the tokens whose values `tree` needs."""
    found: set[Token] = set()
    for _, leaf in trees.leaves(tree):
        if isinstance(leaf, str):
            for token in map(_token, PATTERN.finditer(leaf)):
                found |= find(token.name) if token.kind == "base64" else {token}
    return found


def holds_secret(tree: Any) -> bool:
    return any(token.is_secret for token in find(tree))


def _replace(tree: Any, replacement: Callable[[Token], str]) -> Any:
    def replace(_: trees.Path, leaf: Any) -> Any:
        return PATTERN.sub(lambda match: replacement(_token(match)), leaf) if isinstance(leaf, str) else leaf

    return trees.map_leaves(tree, replace)


def fill(tree: Any, known: Mapping[Token, str]) -> Any:
    """Substitute what is known, leaf by leaf. Other tokens stay."""

    def value(token: Token) -> str:
        if token.kind == "base64" and find(token.name) <= known.keys():
            return base64.b64encode(fill(token.name, known).encode()).decode()
        return known.get(token, str(token))

    return _replace(tree, value)


def describe(tree: Any) -> Any:
    """Return the tree with each token replaced by a readable placeholder, and each secret masked."""

    def shown(token: Token) -> str:
        if token.kind == "output":
            return "[unknown]"
        return MASK if token.is_secret else f"[{token.kind} {token.name}]"

    return _replace(tree, shown)
