"""A Gateway's address."""

from ..data import trees
from . import client, conditions, kinds


def address(cluster: client.Client, name: str, namespace: str) -> str | None:
    return _address(cluster.get(kinds.GATEWAY, name, namespace))


def await_address(cluster: client.Client, name: str, namespace: str, seconds: float) -> str:
    def programmed() -> str | None:
        gateway = cluster.get(kinds.GATEWAY, name, namespace)
        return _address(gateway) if conditions.holds(gateway, "Programmed") else None

    return client.wait(
        programmed,
        seconds=seconds,
        failure=lambda: (
            f"Gateway {namespace}/{name} is not programmed with an address. "
            f"See `kubectl describe gateway {name} -n {namespace}`, and whether the cluster has load balancers."
        ),
    )


def _address(gateway: trees.Tree | None) -> str | None:
    value: str | None = trees.get(gateway, ["status", "addresses", 0, "value"])
    return value
