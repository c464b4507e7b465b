"""The operator, not Helm, makes the NVCFBackend, so a deployed release says nothing about it."""

from ..cluster import client, kinds
from ..data import trees, versions

NAMESPACE = "nvca-operator"


def trouble(cluster: client.Client, name: str, version: str | None) -> str | None:
    """Return what is wrong with the backend, or None if it is healthy."""
    backend = cluster.get(kinds.NVCF_BACKEND, name, NAMESPACE)
    if not backend:
        return "it does not exist"
    status = trees.get(backend, "status.agentStatus", "unreported")
    if status.lower() != "healthy":
        return f"its agent is {status}"
    # After an upgrade, the old agent's health lingers.
    running = trees.get(backend, "status.version", "an unreported version")
    return f"it runs {running}, not {version}" if version and not versions.same(running, version) else None


def await_healthy(cluster: client.Client, name: str, version: str | None, seconds: float) -> None:
    client.wait(
        lambda: not trouble(cluster, name, version),
        seconds=seconds,
        failure=lambda: (
            f"NVCFBackend {name} is not healthy: {trouble(cluster, name, version)}. "
            "See `kubectl get pods -n nvca-system`, and whether this cluster reaches the control plane."
        ),
    )
