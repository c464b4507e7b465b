"""The rollout loop. It changes a canary and then batches, verifies each, and stops at the first failure."""

import abc
import time
from collections.abc import Callable, Collection, Iterator, Sequence

from ..cluster import _pacing, _wait_reasons, client
from ..problems import errors, findings
from ..settings import drivers
from . import model


class Backend(abc.ABC):
    """One vendor's way to change nodes. A node's state is all in the cluster, so every method is safe to repeat."""

    # A pattern for the resources whose pods are evicted. With None, the whole node is drained.
    evicts: str | None = None
    # Matches the resources of which a smoke test asks for one.
    _accelerator = ""

    @abc.abstractmethod
    def nodes(self) -> list[model.Node]:
        """Return each node's state against the target, in name order. This changes nothing."""

    def objections(self, nodes: Sequence[model.Node]) -> Iterator[findings.Finding]:
        return iter(())

    def is_prepared(self) -> bool:
        return True

    @abc.abstractmethod
    def prepare(self) -> None:
        """Do the work that must come before the first node is begun."""

    @abc.abstractmethod
    def begin(self, node: model.Node) -> None: ...

    def advance(self) -> None:  # noqa: B027 - where an operator does the work, there is nothing to do
        """Take the nodes that have begun one step on."""

    def end(self, name: str) -> None:  # noqa: B027
        """Take back what `begin` allowed, whatever became of the node."""

    def _evidence(self, name: str) -> str:
        """Return the end of the log that shows why a node is not done, or an empty string."""
        return ""

    def _doing(self, batch: Sequence[model.Node]) -> str:
        """Return the words for what is about to change on these nodes."""
        return "the driver"

    def _keeps_its_pods(self, name: str) -> bool:
        """Return whether a failed node can be tried again without evicting its pods."""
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
            if policy.soak >= _pacing.QUIET:
                report(f"Soaking for {policy.soak} seconds before the next batch")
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
        _change(backend, batch, policy.timeout, report)
        finished |= {node.name for node in batch}


def _await_known(
    backend: Backend, window: Collection[str], seconds: float, report: Callable[[str], None]
) -> list[model.Node]:
    """Wait until every approved node's version is known. Often the pod that reports it is only restarting."""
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
            "Fix that, or take the node out of consent.nodes, then run `pulumi up`."
        )

    client.wait(known, seconds=seconds, failure=overdue)
    return nodes


def _change(backend: Backend, batch: Sequence[model.Node], seconds: float, report: Callable[[str], None]) -> None:
    """Change one batch. If a node fails, the others may still finish, so that none is left halfway."""
    latest, pace = {node.name: node for node in batch}, _pacing.Pace()

    def settled() -> bool:
        backend.advance()
        found = {node.name: node for node in backend.nodes()}
        latest.update({name: found.get(name, model.Node(name, "failed", detail="it is gone")) for name in latest})
        awaited = [node for node in latest.values() if node.state not in ("done", "failed")]
        if awaited:
            first, others = awaited[0], f" and {len(awaited) - 1} more" if len(awaited) > 1 else ""
            reason = _wait_reasons.Reason("in progress", f"node {first.name}{others}", first.detail or first.state)
            if pace.admits(reason.detail, str(reason)):
                report(str(reason))
        return not awaited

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
        f"{listed}. No further node was begun. Fix the cause and run `pulumi up`, or run `gpuctl rollback`."
        + backend._evidence(nodes[0].name)
    )
