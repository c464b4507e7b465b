"""What the next update would do to nodes. It only reads."""

import dataclasses
from collections.abc import Mapping

from ..diffs import releases
from ..problems import errors
from ..problems.findings import Finding
from ..runs import workspace
from . import _driver, _driver_pod_inputs, backends, evictions, model


def driver_changes(evidence: Mapping[str, releases.Evidence]) -> bool:
    """Whether an update of the GPU Operator gives every node a new driver pod."""
    return _driver_pod_inputs.is_renewed(evidence)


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
    fleet: model.Fleet, args: _driver.Settings, space: workspace.Workspace, evidence: Mapping[str, releases.Evidence]
) -> model.Fleet:
    backend, target = backends.of(args, space), backends.version(args)
    nodes = backend.nodes()
    if renewed := _driver.of(fleet).renews_every_node(evidence):
        # Going back to the version that a node still runs may need no new pod; the rollout will see.
        nodes = [dataclasses.replace(node, state="pending") if node.state == "done" else node for node in nodes]
    pending = {node.name for node in nodes if node.state in ("pending", "unknown")}
    # A node that failed may be back in service, and have pods again.
    failed = (node.name for node in nodes if node.state == "failed" and node.available)
    pending |= {name for name in failed if renewed or not backend._keeps_its_pods(name)}
    pods = evictions.affected(space.cluster, pending, backend.evicts) if pending else {}
    return dataclasses.replace(fleet, target=target, nodes=nodes, pods=pods, objections=list(backend.objections(nodes)))
