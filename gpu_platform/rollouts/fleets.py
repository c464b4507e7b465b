"""What the next update would do to nodes. It only reads."""

import dataclasses
import re
from collections.abc import Iterator, Mapping

from .. import errors, workspace
from ..diffs import releases
from ..findings import Finding
from . import backends, evictions, model

# What the operator builds its driver pod from.
_DRIVER_POD = re.compile(r"spec\.(daemonsets|gds|gdrcopy|driver(?!\.upgradePolicy))")


def driver_changes(evidence: Mapping[str, releases.Evidence]) -> bool:
    """Whether an update of the GPU Operator gives every node a new driver pod."""
    return any(
        each.diff.version_before != each.diff.version_after
        or any(_DRIVER_POD.match(edit.path) for edit in each.changes.get("ClusterPolicy cluster-policy", ()))
        for each in evidence.values()
        if each.diff.chart == "gpu-operator" and each.diff.action == "upgrade"
    )


def survey(space: workspace.Workspace, evidence: Mapping[str, releases.Evidence]) -> list[model.Fleet]:
    found = []
    for key, args in backends.configured(space.settings).items():
        assert args.rollout
        fleet = model.Fleet(key=key, target="", policy=args.rollout)
        try:
            found.append(_survey(fleet, args, space, evidence))
        except errors.RefusedError as refusal:
            found.append(dataclasses.replace(fleet, objections=refusal.findings))
        except errors.FetchError as error:
            missing = Finding(
                id="chart", key=key, found=str(error), allowed="a chart that exists", next_step="correct it"
            )
            found.append(dataclasses.replace(fleet, objections=[missing]))
    return found


def _survey(
    fleet: model.Fleet, args: backends.Args, space: workspace.Workspace, evidence: Mapping[str, releases.Evidence]
) -> model.Fleet:
    backend, target = backends.of(args, space), backends.describe(args, space)["version"]
    nodes = backend.nodes()
    if fleet.key == "gpuOperator" and driver_changes(evidence):
        # Going back to the version that a node still runs may need no new pod; the rollout will see.
        nodes = [dataclasses.replace(node, state="pending") if node.state == "done" else node for node in nodes]
    pending = {node.name for node in nodes if node.state == "pending"}
    pods = evictions.affected(space.cluster, pending, backend.evicts) if pending else {}
    return dataclasses.replace(fleet, target=target, nodes=nodes, pods=pods, objections=list(backend.objections(nodes)))


def report(fleet: model.Fleet, window: list[str], most: int = 12) -> Iterator[str]:
    """Nothing, if no node has to change."""
    due = model.waiting(fleet.nodes, window)
    names = {node.name for node in due}
    later = [node.name for node in fleet.nodes if node.state in ("pending", "failed") and node.name not in names]
    if due or later:
        pace = f"{fleet.policy.canary} first, then {fleet.policy.batch_size} at a time"
        yield f"{fleet.key} driver {fleet.target}: {len(due)} of {len(fleet.nodes)} nodes change, {pace}"
    for node in due[:most]:
        evicted = [pod.name for pod in fleet.pods.get(node.name, ()) if pod.evicted]
        what = f"evicts {_some(evicted, most) or 'no pod'}" if node.state == "pending" else node.detail
        yield f"  {node.name} ({node.version or 'unknown'}, {node.state}): {what}"
    if due[most:]:
        yield f"  ... {len(due) - most} more; see `gpuctl nodes`"
    if due and (holders := [node.name for node in fleet.nodes if node.takes_a_slot and node.name not in names]):
        limit = fleet.policy.unavailable_limit(len(fleet.nodes))
        yield f"  cordoned, not ready or failed, and so taking {len(holders)} of {limit} slots: {_some(holders, most)}"
    if later:
        yield f"  outside the window: {_some(later, most)}; `gpuctl nodes --approve` takes the next batch"


def _some(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
