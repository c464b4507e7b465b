"""The registry credentials of NVCF's account. A hook sends them on each install and upgrade of `api`."""

import dataclasses

from .. import catalog
from ..data import trees


@dataclasses.dataclass(frozen=True)
class Request:
    """What the hook sends, and what the API expects of it."""

    # The artifact types of all the credentials that are sent, sorted.
    sent: list[str]
    expected: list[str]
    # The hosts of entries that the hook drops, though functions could have used them.
    lost: list[str]

    @property
    def is_rejected(self) -> bool:
        return bool(self.sent) and self.sent != self.expected


def request(values: trees.Tree) -> Request | None:
    """Read the account request from the values of the release `api`. Return None if its hook is off."""
    if trees.get(values, "api.accountBootstrap.enabled") is False:
        return None
    facts = catalog.hazards().account
    sent, lost = [], []
    entries = trees.get(values, "api.accountBootstrap.registryCredentials")
    for entry in entries if isinstance(entries, list) else []:
        types = _names(trees.get(entry, "artifactTypes", []))
        if types.isdisjoint(facts.dropped):
            sent += sorted(types)
        elif types.difference(facts.dropped):
            lost.append(str(trees.get(entry, "registryHostname")))
    expected = (
        trees.get(values, ["api", "env", facts.variable])
        or trees.get(values, f"api.remoteConfig.configData.{facts.property}")
        or facts.types
    )
    return Request(sorted(sent), sorted(_names(expected)), lost)


def _names(listed: object) -> set[str]:
    """Return the names in a list, or in text with commas."""
    return {str(name).strip().upper() for name in (listed if isinstance(listed, list) else str(listed).split(","))}
