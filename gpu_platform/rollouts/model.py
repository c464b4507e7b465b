"""What a rollout knows of nodes, and which go next."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from .._pools import room, targets
from ..problems import _wording, findings
from ..settings import drivers

# A node is `idle` if we can do nothing on it. It is `unknown` if its version could not be read, and is then neither
# changed nor skipped.
State = Literal["done", "pending", "working", "failed", "idle", "unknown"]
_UNFINISHED: tuple[State, ...] = ("pending", "working", "failed", "unknown")


@dataclasses.dataclass(frozen=True)
class Node:
    name: str
    state: State
    version: str | None = None
    detail: str = ""
    # The node is ready and not cordoned.
    available: bool = True
    # We left the node halfway, so it must be finished even if it is outside the window.
    owed: bool = False
    pool: str | None = None

    @property
    def takes_a_slot(self) -> bool:
        return self.state in ("working", "failed") or not self.available


@dataclasses.dataclass(frozen=True, kw_only=True)
class Pod:
    """A pod that a node's change affects."""

    name: str
    # This is False for a pod that uses the accelerator without requesting it, because nothing evicts such a pod.
    evicted: bool = True
    has_empty_dir: bool = False
    has_controller: bool = True
    # A budget that allows no eviction now, and whether it ever would.
    budget: str | None = None
    budget_can_allow: bool = True


@dataclasses.dataclass(frozen=True, kw_only=True)
class Outlook:
    """What the GPU Operator's back end knows beyond its nodes' states."""

    pools: Sequence[targets.Pool] = ()
    # The pool of each GPU node that is in one.
    members: Mapping[str, str] = dataclasses.field(default_factory=dict)
    # The driver version that each node should have.
    versions: Mapping[str, str] = dataclasses.field(default_factory=dict)
    # The GPU nodes that no driver change reaches, each with the reason.
    unreached: Mapping[str, str] = dataclasses.field(default_factory=dict)
    # The nodes whose MIG layout or sharing has yet to change.
    divided: frozenset[str] = frozenset()
    # Every GPU node and every pod that requests a GPU. Both are empty unless something is divided.
    places: Sequence[room.Place] = ()
    claims: Sequence[room.Claim] = ()
    # The nodes whose devices the release itself would change, each with whether we can change them beforehand.
    at_once: Mapping[str, bool] = dataclasses.field(default_factory=dict)
    # Whether the stack has had pools, or has nodes that need the steps of pools all the same.
    needs_steps: bool = False
    upgrades_itself: bool = True


@dataclasses.dataclass(frozen=True, kw_only=True)
class Fleet:
    """One back end's nodes, as the next update would find them."""

    key: str
    target: str
    policy: drivers.Rollout
    nodes: Sequence[Node] = ()
    # The affected pods on each pending node.
    pods: Mapping[str, Sequence[Pod]] = dataclasses.field(default_factory=dict)
    # The findings that the back end itself reports.
    objections: Sequence[findings.Finding] = ()
    _outlook: Outlook = Outlook()
    # False for a GPU Operator with no `rollout`. It changes drivers by itself, and we change MIG and sharing.
    _is_paced: bool = True
    # The nodes could not be listed, and `objections` says why.
    _is_unread: bool = False

    def _window(self, approved: Collection[str]) -> Collection[str]:
        """Return the nodes that the update itself would change."""
        if self._is_paced:
            return approved
        return [node.name for node in self.nodes if node.name in self._outlook.divided and node.available]


def waiting(nodes: Sequence[Node], window: Collection[str]) -> list[Node]:
    """Return the nodes that a rollout has yet to finish."""
    approved = set(window)
    return [n for n in nodes if n.owed or (n.name in approved and n.state in _UNFINISHED)]


def _unknown(nodes: Sequence[Node], window: Collection[str]) -> list[Node]:
    return [node for node in waiting(nodes, window) if node.state == "unknown"]


def next_batch(nodes: Sequence[Node], window: Collection[str], policy: drivers.Rollout) -> list[Node]:
    """Return the nodes to change next, or none if none can go. It keeps no state, so a rollout resumes anywhere."""
    candidates, approved = waiting(nodes, window), set(window)
    if under_way := [node for node in candidates if node.state == "working"]:
        return under_way
    failed = [node for node in candidates if node.state == "failed"]
    if not (due := failed or [node for node in candidates if node.available and node.state != "unknown"]):
        return []
    # What has worked in one pool says nothing of another, so each has its own canary.
    pool = due[0].pool
    proven = sum(node.state == "done" and node.name in approved and node.pool == pool for node in nodes)
    size = policy.canary - proven if proven < policy.canary else policy.batch_size
    free = size if failed else policy.unavailable_limit(len(nodes)) - sum(node.takes_a_slot for node in nodes)
    return [node for node in due if node.pool == pool][: max(0, min(size, free))]


def why_stuck(nodes: Sequence[Node], window: Collection[str], policy: drivers.Rollout) -> str | None:
    """Return why nodes of the window would be left waiting even if every change went well, or None."""
    candidates = waiting(nodes, window)
    if out := [node.name for node in candidates if node.state == "pending" and not node.available]:
        return f"{_wording.listed(out)} of the window is cordoned or not ready"
    ours = {node.name for node in candidates}
    holders = [node.name for node in nodes if node.takes_a_slot and node.name not in ours]
    limit = policy.unavailable_limit(len(nodes))
    if len(holders) >= limit and any(node.state == "pending" for node in candidates):
        return f"{_wording.listed(holders)} (cordoned, not ready or failed) take all {limit} slots of maxUnavailable"
    return None
