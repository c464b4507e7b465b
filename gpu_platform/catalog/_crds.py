"""crds.yaml: what a CRD says of where it comes from, and what Envoy Gateway needs of the Gateway API."""

from collections.abc import Mapping

from ._model import Facts, Sourced


class VersionMarks(Sourced):
    marks: tuple[str, ...]


class Managers(Sourced):
    marks: Mapping[str, str]
    tools: tuple[str, ...]
    tool_families: tuple[str, ...]


class Policy(Facts):
    name: str
    switch: str


class Watches(Facts):
    needs: tuple[str, ...]
    reads: tuple[str, ...]


class GatewayApi(Sourced):
    groups: tuple[str, ...]
    channel: str
    policy: Policy
    envoy_gateway: Mapping[str, Watches]


class Crds(Facts):
    versions: VersionMarks
    managers: Managers
    gateway_api: GatewayApi
