"""nim.yaml and nim_needs.yaml: the NIM Operator's resources, and what they need of a cluster."""

from collections.abc import Mapping
from typing import Literal

import pydantic

from ._model import Facts, Sourced

Ability = Literal["localStorage", "huggingFace", "eitherKey", "findsKServe"]
VolumeSort = Literal["disks", "local", "files"]


class Registry(Facts):
    host: str
    username: str


class Nim(Sourced):
    registry: Registry
    # By kind, then by field: what replaces it.
    deprecated: Mapping[str, Mapping[str, str]]


class Dra(Facts):
    since: str
    api: str
    kubernetes: str


class NeededKind(Facts):
    origin: str = pydantic.Field(alias="from")
    # The add-on that brings it, if the catalog knows one.
    addon: str | None = None
    crd: str | None = None
    until: Ability | None = None


class Operator(Sourced):
    since: Mapping[Ability, str]
    unquoted_selectors: str
    fields: Mapping[str, str]
    dra: tuple[Dra, ...]
    device_class: str
    cache_nodes: str
    kinds: Mapping[str, NeededKind]


class Nodes(Facts):
    managed: Mapping[str, str]
    autoscalers: Mapping[str, str]
    discovered: tuple[str, ...]
    passing: str


class Secrets(Facts):
    makers: Mapping[str, str]


class NimNeeds(Facts):
    operator: Operator
    nodes: Nodes
    secrets: Secrets
    volumes: Mapping[VolumeSort, str]
