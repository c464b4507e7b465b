"""Canary, verify, batches, and a stop at the first failure."""

import abc
import time
from collections.abc import Callable, Collection, Iterator, Sequence

from ..cluster import client
from ..problems import errors, findings
from ..settings import drivers
from . import model


class Backend(abc.ABC):
    """All of a node's state is in the cluster, and every method is safe to call again."""

    # Matches the resources whose pods are evicted. None: the node is drained.
    evicts: str | None = None
    # Matches the resources of which a smoke test asks for one.
    _accelerator = ""

    @abc.abstractmethod
    def nodes(self) -> list[model.Node]:
        """By name, against the target. It only reads."""

    def objections(self, nodes: Sequence[model.Node]) -> Iterator[findings.Finding]:
        return iter(())

    def is_prepared(self) -> bool:
        return True

    @abc.abstractmethod
    def prepare(self) -> None:
        """What comes before any node."""

    @abc.abstractmethod
    def begin(self, node: model.Node) -> None: ...

    def advance(self) -> None:  # noqa: B027 - where an operator does the work, there is nothing to do
        """Take the nodes that have begun one step on."""

    def end(self, name: str) -> None:  # noqa: B027
        """Take back what `begin` allowed, whatever became of the node."""

    def _evidence(self, name: str) -> str:
        """For a node that is not done, the end of the log that tells why, if there is one."""
        return ""

    def _doing(self, batch: Sequence[model.Node]) -> str:
        """What is about to change on these nodes."""
        return "the driver"

    def _keeps_its_pods(self, name: str) -> bool:
        """Whether a failed node is tried again with no eviction."""
        return False


def has_work(backend: Backend, window: Collection[str]) -> bool:
    return not backend.is_prepared() or bool(model.waiting(backend.nodes(), window))


def run(
    backend: Backend,
    window: Collection[str],
    policy: drivers.Rollout,
    report: Callable[[str], None] = lambda text: None,
) -> None:
    backend.prepare()
    window = set(window)
    finished: set[str] = set()
    while model.waiting(nodes := backend.nodes(), window):
        if policy.soak and any(node.state == "done" and node.name in window for node in nodes):
            time.sleep(policy.soak)
            nodes = backend.nodes()
        # A node that we left halfway cannot wait for another's answer.
        if model._unknown(nodes, window) and not any(node.owed or node.state == "working" for node in nodes):
            nodes = _await_known(backend, window, policy.timeout, report)
        if relapsed := [node for node in nodes if node.name in finished and node.state != "done"]:
            raise _stopped(backend, relapsed, "did not stay well")
        if not model.waiting(nodes, window):
            return
        if not (batch := model.next_batch(nodes, window, policy)):
            raise errors.PlatformError(f"The rollout cannot go on: {model.why_stuck(nodes, window, policy)}.")
        report(f"Changing {backend._doing(batch)} on {', '.join(node.name for node in batch)}")
        _change(backend, batch, policy.timeout)
        finished |= {node.name for node in batch}


def _await_known(
    backend: Backend, window: Collection[str], seconds: float, report: Callable[[str], None]
) -> list[model.Node]:
    """The pod that tells a node's version is often just restarting."""
    nodes = backend.nodes()
    if unknown := model._unknown(nodes, window):
        report(f"Waiting to read the version on {', '.join(node.name for node in unknown)}")

    def known() -> bool:
        nodes[:] = backend.nodes()
        return not model._unknown(nodes, window)

    def overdue() -> str:
        listed = "; ".join(f"{node.name} ({node.detail})" for node in model._unknown(nodes, window))
        return (
            f"the version is not known on {listed}. No further node was begun. "
            "Mend that, or take such a node out of consent.nodes, and run `pulumi up`."
        )

    client.wait(known, seconds=seconds, failure=overdue)
    return nodes


def _change(backend: Backend, batch: Sequence[model.Node], seconds: float) -> None:
    """A failure waits for the rest of its batch, so that no node is left halfway."""
    latest = {node.name: node for node in batch}

    def settled() -> bool:
        backend.advance()
        found = {node.name: node for node in backend.nodes()}
        latest.update({name: found.get(name, model.Node(name, "failed", detail="it is gone")) for name in latest})
        return all(node.state in ("done", "failed") for node in latest.values())

    def overdue() -> str:
        return str(_stopped(backend, [node for node in latest.values() if node.state != "done"], "did not finish"))

    try:
        for node in batch:
            backend.begin(node)
        client.wait(settled, seconds=seconds, failure=overdue)
    finally:
        for node in batch:
            backend.end(node.name)
    if failed := [node for node in latest.values() if node.state == "failed"]:
        raise _stopped(backend, failed, "failed")


def _stopped(backend: Backend, nodes: Sequence[model.Node], how: str) -> errors.PlatformError:
    listed = "; ".join(f"{node.name} {how} ({node.detail or node.state})" for node in nodes)
    return errors.PlatformError(
        f"{listed}. No further node was begun. Mend the cause and run `pulumi up`, or run `gpuctl rollback`."
        + backend._evidence(nodes[0].name)
    )
