"""What the next update would do to nodes. It only reads."""

import dataclasses
from collections.abc import Mapping

from ..diffs import releases
from ..problems import errors
from ..problems.findings import Finding
from ..runs import workspace
from . import _driver, _driver_pod_inputs, _pool_configs, _smoke_tests, backends, evictions, model


def driver_changes(evidence: Mapping[str, releases.Evidence]) -> bool:
    """Return whether an update of the GPU Operator gives nodes a new driver pod."""
    return _driver_pod_inputs.is_renewed(evidence)


def survey(space: workspace.Workspace, evidence: Mapping[str, releases.Evidence]) -> list[model.Fleet]:
    """Return a fleet for each component that paces its nodes."""
    return [_attempt(key, args, space, evidence) for key, args in backends.configured(space.settings).items()]


def _unpaced(space: workspace.Workspace, evidence: Mapping[str, releases.Evidence] | None) -> list[model.Fleet]:
    """Return the fleet of a GPU Operator without a `rollout`. Given `evidence`, skip it unless nodes may change."""
    args = space.settings.gpu_operator
    if not args or args.external or args.rollout:
        return []
    if evidence is not None and not args.pools:
        diffs = (each.diff for each in evidence.values())
        is_upgraded = any((diff.chart, diff.action) == ("gpu-operator", "upgrade") for diff in diffs)
        if not is_upgraded and not _pool_configs.has_had_pools(space.cluster, args.namespace):
            return []
    return [_attempt("gpuOperator", args, space, evidence or {})]


def _attempt(
    key: str, args: _driver.Settings, space: workspace.Workspace, evidence: Mapping[str, releases.Evidence]
) -> model.Fleet:
    fleet = model.Fleet(key=key, target="", policy=args.rollout or backends._UNPACED, _is_paced=bool(args.rollout))
    try:
        return _survey(fleet, args, space, evidence)
    except errors.RefusedError as refusal:
        return dataclasses.replace(fleet, objections=refusal.findings, _is_unread=True)
    except errors.FetchError as error:
        missing = Finding(id="chart", key=key, found=str(error), next_step="Correct the chart's version or repository.")
        return dataclasses.replace(fleet, objections=[missing], _is_unread=True)


def _survey(
    fleet: model.Fleet, args: _driver.Settings, space: workspace.Workspace, evidence: Mapping[str, releases.Evidence]
) -> model.Fleet:
    backend, target = backends.of(args, space), backends.version(args)
    driver = backend._inner if isinstance(backend, _smoke_tests.Tested) else backend
    assert isinstance(driver, _driver.Driver)
    nodes = backend.nodes()
    renewed, outlook = driver._renewed(evidence, nodes), driver._outlook()
    # Going back to the version that a node still runs may need no new pod; the rollout will see.
    nodes = [dataclasses.replace(n, state="pending") if n.state == "done" and n.name in renewed else n for n in nodes]
    pending = {node.name for node in nodes if node.state in ("pending", "unknown")}
    # A node that failed may be back in service, and have pods again.
    failed = (node.name for node in nodes if node.state == "failed" and node.available)
    pending |= {name for name in failed if name in renewed or not backend._keeps_its_pods(name)}
    pending |= outlook.divided
    pods, claims = evictions._with_claims(space.cluster, pending, backend.evicts) if pending else ({}, [])
    return dataclasses.replace(
        fleet,
        target=target,
        nodes=nodes,
        pods=pods,
        objections=list(backend.objections(nodes)),
        _outlook=dataclasses.replace(outlook, claims=claims if outlook.places else ()),
    )
