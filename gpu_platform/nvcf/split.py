"""What a control plane must expose for a GPU cluster elsewhere. Its defaults are in-cluster names."""

import re

from .. import trees

_ENDPOINTS = (
    "nvcfServiceURL",
    "nvcfGrpcServiceURL",
    "nvcfNatsServiceURL",
    "essServiceURL",
    "nvctServiceURL",
    "nvctGrpcServiceURL",
    "invocationServiceURL",
)


def is_internal(address: object) -> bool:
    return not address or bool(re.search(r"\.svc(\.cluster\.local)?(:|/|$)", str(address)))


def gaps(environment: trees.Tree) -> list[str]:
    """The environment keys that are still in-cluster, or off."""
    names = [*_ENDPOINTS, *["llmRequestRouterAddress"] * bool(trees.get(environment, "addons.llm.enabled"))]
    keys = [f"global.workerEndpoints.{name}" for name in names]
    found = [key for key in keys if is_internal(trees.get(environment, key))]
    nats = "ingress.gatewayApi.routes.nats.enabled"
    routed = trees.get(environment, nats) or not trees.get(environment, "ingress.gatewayApi.enabled")
    return found if routed else [*found, nats]
