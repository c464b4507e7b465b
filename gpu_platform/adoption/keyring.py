"""The secrets that adoption comes across, each under one name."""

import re
from collections.abc import Mapping
from typing import Any

from ..data import credentials, trees

# In a secrets file, what these keys hold is no secret.
_PLAIN = ("name", "registryHostname", "description", "artifactTypes", "tags")
_SHORTEST = 4


class Keyring:
    def __init__(self, stored: Mapping[str, str], secrets_file: trees.Tree) -> None:
        self.secrets = dict(stored)
        self._stored = set(stored)
        self._suspects = {
            str(leaf)
            for path, leaf in trees.leaves(secrets_file)
            if type(leaf) in (str, int) and len(str(leaf)) >= _SHORTEST and not set(_PLAIN) & set(path[-2:])
        }

    @property
    def new(self) -> dict[str, str]:
        return {name: text for name, text in self.secrets.items() if name not in self._stored}

    def reference(self, text: str, hint: str) -> trees.Tree:
        name = next((name for name, known in self.secrets.items() if known == text), None)
        if not name:
            name = base = re.sub(r"[^\w-]+", "-", hint, flags=re.ASCII).strip("-")[-60:] or "secret"
            number = 1
            while name in self.secrets:
                name = f"{base}-{(number := number + 1)}"
            self.secrets[name] = text
        return {"secretRef": name}

    def _superuser(self, password: str) -> trees.Tree | str:
        """Return a reference, except for the default password. That is also a name, which Pulumi would mask."""
        is_default = password == credentials._PUBLISHED
        return password if is_default else self.reference(password, "cassandraSuperuserPassword")

    def without_secrets(self, tree: trees.Tree, hint: str) -> trees.Tree:
        """Return the tree with a secretRef in place of each leaf that is or looks like a credential."""
        flagged = set(credentials.inline(tree))

        def hide(path: trees.Path, leaf: Any) -> Any:
            known = type(leaf) in (str, int) and (str(leaf) in self._suspects or str(leaf) in self._long_secrets())
            numeric = type(leaf) is int and credentials.names_one(str(path[-1]))
            if leaf == credentials._PUBLISHED or not (known or numeric or path in flagged):
                return leaf
            label = trees.get(tree, (*path[:-1], "name")) if path[-1] == "value" else None
            return self.reference(str(leaf), f"{hint}-{label or path[-1]}")

        return dict(trees.map_leaves(tree, hide))

    def _long_secrets(self) -> set[str]:
        return {text for text in self.secrets.values() if len(text) >= _SHORTEST}
