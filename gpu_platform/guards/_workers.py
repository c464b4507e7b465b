"""Control planes that look healthy while workers cannot verify them, or while one pod takes all callbacks."""

from collections.abc import Iterator, Sequence

from ..data import trees, versions
from ..nvcf import _effective, _trust, split
from ..problems.findings import Finding
from .situation import Situation

_CALLBACK_CA = "global.nvcaOperator.agent.workerCallbackCaPem"


def trust(situation: Situation) -> Iterator[Finding]:
    """Warn of a GPU cluster that would look healthy while its workers reject the control plane's certificates."""
    nvca, operator = situation.settings.nvca, situation.wanted.get("nvca-operator")
    if not nvca or not operator:
        return
    control = situation.plan.parts.get("nvcf")
    needed: Sequence[str] = situation._remote.private_cas if situation._remote else ()
    if control and not nvca.control_plane:
        needed = split.private_cas(control.environment, control.releases)

    # Where there is no bundle, the operator's values lack the other two.
    layers = (operator.values, nvca.environment, nvca.registration)
    if "llm" in needed and not nvca.trust_bundle and not any(map(_trust.is_chosen, layers)):
        yield _untrusted("nvca.trustBundle", "LLM workers", "the request router")
    passed_on = trees.get(operator.values, "agent.functionEnvOverrides.NVCF_PROXY_CA_PEM")
    if "callbacks" in needed and not passed_on and not trees.get(nvca.environment, _CALLBACK_CA):
        yield _untrusted(f"nvca.environment.{_CALLBACK_CA}", "workers", "the callback proxy")


def _untrusted(key: str, workers: str, server: str) -> Finding:
    return Finding(
        id="worker-trust",
        # The CA does not exist before the control plane's update.
        severity="warning",
        key=key,
        found=f"no CA is set, so the cluster will look healthy while {workers} reject the certificate of {server}",
        next_step=f"Once the control plane is deployed, set {key} to the root CA of its OpenBao, in PEM. "
        '"Workers\' trust" in docs/nvcf.md has the commands.',
    )


def single_replica(situation: Situation) -> Iterator[Finding]:
    """Warn of a fixed callback address that keeps a service at one pod, which defeats high availability."""
    part, version = situation.plan.parts.get("nvcf"), situation.product_after("control")
    if not part or not version or versions.line(version) < (1, 1):
        return
    environment = part.environment
    if trees.get(environment, "highAvailability.mode") == "none" or "worker-callback-proxy" in situation.wanted:
        return
    addresses = {"invocation-service": "global.workerEndpoints.invocationServiceURL"}
    # Under HTTP/3, each pod puts its own address in front of the name.
    if not _effective.setting("grpcproxy.http3.enabled", environment, part.releases):
        addresses["grpc-proxy"] = "global.workerEndpoints.grpcProxyWorkerConnectURL"
    fixed = {name: key for name, key in addresses.items() if _effective.setting(key, environment, part.releases)}
    if fixed:
        yield Finding(
            id="single-replica",
            severity="warning",
            key=f"nvcf.environment.{next(iter(fixed.values()))}",
            found=f"this fixed address holds {' and '.join(fixed)} at one pod, although high availability is on",
            next_step="Remove the fixed addresses and set nvcf.environment.workerCallbackProxy, "
            "which leads each worker to its own pod. docs/nvcf.md has an example.",
        )


GUARDS = (trust, single_replica)
