"""The ledger's format."""

import datetime
from collections.abc import Collection
from typing import Literal, Self

import pydantic
from pydantic import alias_generators

from ..cluster import helm_records
from ..data import trees

FORMAT = 1
# By config key, the facts that come into force together.
PARTS = {
    "gpuOperator": ("gpuOperator",),
    "nim": ("nim",),
    "gateway": ("gateway",),
    "nvcf": ("nvcf", "protected", "protectedPasswords"),
    "nvca": ("nvca", "registration"),
}
# By config key and item, such as a release: a text that changes whenever the item does.
Marks = dict[str, dict[str, str]]
Permit = Literal["take", "delete"]


class Model(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        frozen=True, alias_generator=alias_generators.to_camel, validate_by_name=True, defer_build=True
    )

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def as_tree(self) -> trees.Tree:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class Upgrade(Model):
    to: str | None = None
    step: str | None = None


class Plane(Model):
    version: str | None = None
    upgrade: Upgrade | None = None
    held: str | None = None
    high_availability: pydantic.JsonValue = None


class Registration(Model):
    cluster_name: str | None = None
    region: str | None = None
    nca_id: str | None = None
    control_plane: str | None = None


class Gateway(Model):
    name: str | None = None
    namespace: str | None = None
    external: bool | None = None
    public: bool | None = pydantic.Field(None, alias="loadBalancer.public")


class Nim(Model):
    protect: bool = False
    # Digests of their specs, by `namespace/name`.
    caches: dict[str, str] = {}
    services: dict[str, str] = {}


class GpuOperator(Model):
    paced: bool = False


class Facts(Model):
    """What guards compare and Helm does not record. As a tree, it has the shape of the `memo` output."""

    gpu_operator: GpuOperator | None = None
    nim: Nim | None = None
    gateway: Gateway | None = None
    nvcf: Plane | None = None
    protected: list[str] | None = None
    protected_passwords: list[str] | None = None
    nvca: Plane | None = None
    registration: Registration | None = None

    def plane(self, key: str) -> Plane:
        """The facts of `nvcf` or `nvca`. They are empty where the stack lacks that plane."""
        return (self.nvcf if key == "nvcf" else self.nvca) or Plane()

    @property
    def workloads(self) -> Nim:
        return self.nim or Nim()

    def part(self, key: str) -> trees.Tree:
        return {name: value for name, value in self.as_tree().items() if name in PARTS[key]}

    def with_part(self, key: str, part: trees.Tree) -> "Facts":
        others = {name: value for name, value in self.as_tree().items() if name not in PARTS[key]}
        return Facts.model_validate(others | part)

    def only(self, keys: Collection[str]) -> "Facts":
        return Facts.model_validate({name: value for key in keys for name, value in self.part(key).items()})


class Claim(Model):
    """A Helm release that the stack has installed, has taken over, or is about to install."""

    # The config key of its component.
    key: str | None = None
    # Since when it is ours, by the API server's clock. What is older than that, we did not create.
    since: datetime.datetime | None = None
    # By Helm's record. A later install under the same name has another.
    first_deployed: datetime.datetime | None = None
    # The last that an update of ours was seen to deploy, or that was adopted.
    revision: int | None = None

    def covers(self, history: helm_records.History) -> bool:
        if self.first_deployed and self.first_deployed == history.latest._first_deployed:
            return True
        return not self.first_deployed and history._has_met_pulumi


class Object(Model):
    api_version: str
    kind: str
    name: str
    namespace: str | None = None

    @property
    def id(self) -> str:
        return "/".join(filter(None, [self.namespace, self.name]))


class Declared(Object):
    """An object that Pulumi manages itself, outside any release."""

    # Its component's type and its own, as a URN has them.
    type: str
    protect: bool = False


class Created(Object):
    """Proof that the stack created something that outlives `pulumi destroy`."""

    plural: str
    release: str | None = None
    # None: it was absent when an update began that was to create it.
    uid: str | None = None


class Manifest(Object):
    """An object of `manifests` that the stack has written, or is about to."""

    plural: str
    # None until the stack has seen it written.
    uid: str | None = None
    digest: str | None = None
    # False for one that was taken over, which is never deleted.
    is_created: bool = False
    # The fields that were given a secret, without the indexes of lists.
    secret_fields: list[str] = []


class Restored(Model):
    """What `gpuctl recover --new-cluster` has left for the next update."""

    # By release, the names of the volume claims that it needs.
    volumes: dict[str, list[str]] = {}
    # The name under which the lost cluster is registered.
    registration: str | None = None


class Unverified(Model):
    """What `verify.afterUpdate` has yet to see pass."""

    # As they were before the first update that is not verified.
    marks: Marks = {}
    # By component, the checks that have failed and not passed since.
    failed: dict[str, list[str]] = {}


class Ledger(Model):
    format: int = FORMAT
    # As ORGANIZATION/PROJECT/NAME.
    stack: str
    # A digest of the config of the last update that began. None if the program has never written here.
    config: str | None = None
    # By `namespace/name`.
    releases: dict[str, Claim] = {}
    objects: list[Declared] = []
    # By the name of the step that writes each.
    manifests: dict[str, Manifest] = {}
    # By UID, what a waiver in the last update that began lets those steps do to an object.
    permits: dict[str, list[Permit]] = {}
    created: list[Created] = []
    # In force; and, of each part that an update began to change and was not seen to finish, what it aimed at.
    facts: Facts = pydantic.Field(default_factory=Facts)
    attempted: Facts = pydantic.Field(default_factory=Facts)
    # The parts whose facts a step in Pulumi's state writes.
    stepped: list[str] = []
    # For each waiver that names no transition, the one that it was first used for.
    waivers: dict[str, str] = {}
    restored: Restored | None = None
    unverified: Unverified | None = None

    def without(self, releases: Collection[str]) -> "Ledger":
        """The ledger that is left when another stack takes these releases."""
        return self.but(
            releases={name: claim for name, claim in self.releases.items() if name not in releases},
            created=[each for each in self.created if each.release not in releases],
        )

    def taking(self, other: "Ledger", releases: Collection[str]) -> "Ledger":
        """This ledger with these releases of another stack, and all that the other knows of them."""
        claims = {name: claim for name, claim in other.releases.items() if name in releases}
        facts = self.facts
        for key in PARTS.keys() & {claim.key for claim in claims.values()}:
            facts = facts.with_part(key, other.facts.part(key))
        homes = {name.partition("/")[0] for name in claims}
        proofs = [e for e in other.created if e.release in claims or (e.kind == "Namespace" and e.name in homes)]
        created = list(dict.fromkeys([*self.created, *proofs]))
        return self.but(releases=self.releases | claims, facts=facts, created=created)
