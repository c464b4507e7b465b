"""hazards.yaml: what cannot be changed after an install, and what goes wrong without a word."""

from collections.abc import Mapping
from typing import Any

from ..data import trees
from ._model import Facts, Sourced


class Forwarded(Sourced):
    # By environment key, then by release: the path in that release's values.
    keys: Mapping[str, Mapping[str, str]]


class FixedSetting(Facts):
    id: str
    why: str
    instead: str


class Fixed(Sourced):
    keys: Mapping[str, FixedSetting]


class Credential(Facts):
    release: str
    path: str
    variable: str | None = None
    key: str
    default: str | None = None
    changes_once_from_default: bool = False
    really: str

    def given_by(self, values: trees.Tree) -> Any:
        """Return the credential that its release gets with these values."""
        found = trees.get(values, self.path)
        if self.variable:
            found = next((item.get("value") for item in found or [] if trees.get(item, "name") == self.variable), None)
        # YAML reads a password of digits as a number.
        return str(found) if type(found) is int else found or self.default


class Credentials(Sourced):
    entries: tuple[Credential, ...]


class Account(Sourced):
    types: list[str]
    variable: str
    property: str
    dropped: tuple[str, ...]


class ManagedIssuer(Sourced):
    service_account: str
    chart_loses_token_role: str


class Cassandra(Sourced):
    too_small: tuple[str, ...]
    leaves_bitnami: str


class CertManagerDigests(Sourced):
    version: str
    images: Mapping[str, str]


class VanityGateway(Sourced):
    default_memory: str
    direct: float
    through_llm_gateway: float


class Placeholders(Sourced):
    texts: tuple[str, ...]


class Immutable(Sourced):
    kinds: Mapping[str, str]


class Operator(Facts):
    app: str | None = None
    crds: tuple[str, ...]


class Operators(Sourced):
    releases: Mapping[str, Operator]


class ExclusiveFields(Facts):
    crd: str
    since: str
    fields: tuple[str, ...]


class Exclusive(Sourced):
    rules: tuple[ExclusiveFields, ...]


class Hazards(Facts):
    forwarded: Forwarded
    fixed: Fixed
    credentials: Credentials
    account: Account
    managed_issuer: ManagedIssuer
    cassandra: Cassandra
    cert_manager_digests: CertManagerDigests
    vanity_gateway: VanityGateway
    placeholders: Placeholders
    immutable: Immutable
    operators: Operators
    exclusive: Exclusive
