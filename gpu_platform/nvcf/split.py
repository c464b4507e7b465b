"""What a control plane must expose for a GPU cluster elsewhere. Its defaults are in-cluster names."""

import re
from collections.abc import Sequence

from ..data import trees
from ..desired import specs
from . import _effective

# Each address that workers are given, and the route behind it if that is off by default.
_ENDPOINTS = {
    "nvcfServiceURL": None,
    "nvcfGrpcServiceURL": "nvcfApi.grpc",
    "nvcfNatsServiceURL": "nats",
    "essServiceURL": "ess",
    "nvctServiceURL": None,
    "nvctGrpcServiceURL": "nvctApi.grpc",
}


def is_internal(address: object) -> bool:
    return not address or bool(re.search(r"\.svc(\.cluster\.local)?(:|/|$)", str(address)))


def gaps(environment: trees.Tree, releases: Sequence[specs.Release] = ()) -> list[str]:
    """Return the environment keys that are still in-cluster, or off. The values of `releases` count too."""

    def setting(key: str) -> object:
        return _effective.setting(key, environment, releases)

    needed = dict(_ENDPOINTS)
    # The bundle refuses fixed callback addresses beside the proxy.
    if not trees.get(environment, "workerCallbackProxy.enabled"):
        needed["invocationServiceURL"] = None
        # Only gRPC functions need this one.
        if setting("global.workerEndpoints.grpcProxyWorkerConnectURL"):
            needed["grpcProxyWorkerConnectURL"] = "grpcWorker"
    if trees.get(environment, "addons.llm.enabled"):
        needed["llmRequestRouterAddress"] = "llmWorker"

    addresses = [f"global.workerEndpoints.{name}" for name in needed]
    found = [key for key in addresses if is_internal(setting(key))]
    if trees.get(environment, "ingress.gatewayApi.enabled"):
        switches = [f"ingress.gatewayApi.routes.{route}.enabled" for route in needed.values() if route]
        found += [key for key in switches if not setting(key)]
    return found


def private_cas(environment: trees.Tree, releases: Sequence[specs.Release]) -> list[str]:
    """Return where workers meet a certificate from the stack's OpenBao: `llm`, `callbacks`, both or neither."""
    if not any(release.name == "nvcf-pki" for release in releases):
        return []
    found = []
    llm = trees.get(environment, "addons.llm")
    if trees.get(llm, "enabled") and trees.get(llm, "pki.enabled") and trees.get(llm, "pki.mode") != "existingSecret":
        found.append("llm")
    for proxy in (release for release in releases if release.name == "worker-callback-proxy"):
        frontend = trees.get(trees.merge(environment, proxy.overrides), "workerCallbackProxy.tls.frontend")
        issuer = trees.get(frontend, "certificate.issuerRef.name")
        stacks_own = trees.get(llm, "pki.issuerName", "nvcf-openbao-pki")
        if not trees.get(frontend, "existingSecret") and issuer in (None, stacks_own):
            found.append("callbacks")
    return found
