"""What would block a driver rollout halfway, or hurt more than was agreed."""

from collections.abc import Iterator

from ..cluster import observed
from ..data import trees, versions
from ..desired import specs
from ..plans import _layers, _pool_values, _pools
from ..problems import errors
from ..problems.findings import Finding
from ..rollouts import _driver, _driver_pod_inputs, fleets, model
from .situation import Installed, Situation


def objections(situation: Situation) -> Iterator[Finding]:
    for fleet in situation.fleets:
        yield from fleet.objections


def unpaced(situation: Situation) -> Iterator[Finding]:
    args = situation.settings.gpu_operator
    lifted = situation._facts.gpu_operator and situation._facts.gpu_operator.paced
    # Without it, driver pods are replaced only when someone deletes them.
    upgrades = args and _layers.effective(args.values, "driver.upgradePolicy.autoUpgrade", True)
    has_driver = args and not args.external and _pools.has_driver(args)
    if args and has_driver and upgrades and not args.rollout and (lifted or fleets.driver_changes(situation.evidence)):
        yield Finding(
            id="rollout-unpaced",
            severity="warning",
            key="gpuOperator.rollout",
            found="is not set, so the operator will evict GPU pods and change the driver on every node, unasked",
            allowed="that, or a canary and a window",
            next_step="to pace it: pulumi config set --path gpuOperator.rollout.canary 1",
        )
    for fleet in (fleet for fleet in situation.fleets if not fleet._is_paced and fleet._outlook.divided):
        yield Finding(
            id="rollout-unpaced",
            severity="warning",
            key="gpuOperator.rollout",
            found="is not set, so the update will evict GPU pods and change MIG or sharing on "
            f"{len(fleet._outlook.divided)} nodes, one at a time, unasked",
            allowed="that, or a canary and a window",
            next_step="to pace it: pulumi config set --path gpuOperator.rollout.canary 1",
        )
    for row, settings in situation.settings._components():
        switch = _driver.by_key()[row.key].unpacing_key if row.backend else None
        if switch and settings.model_dump(by_alias=True)[switch]:
            yield Finding(
                id="rollout-unpaced",
                severity="warning",
                key=f"{row.key}.{switch}",
                found="is on, so the operator reboots every node by itself, whatever the window says",
                allowed="that, where automatic reboots were agreed",
                next_step="to pace it, remove the key",
            )


def _replaced_at_once(situation: Situation) -> Iterator[Finding]:
    was, wanted = situation.was("gpu-operator"), situation.wanted.get("gpu-operator")
    if not (was and was.deployed and wanted):
        return
    if situation.live and not any(map(_has_driver_pod, situation.live.nodes)):
        return
    has_pools = any(trees.get(each.values, _pool_values.DRIVERS) for each in (was, wanted))
    for key, before, after in _driver_pod_inputs.replacing(was.values, wanted.values):
        if key == "driver.nvidiaDriverCRD.enabled" and has_pools:
            yield from _switch_of_pools(situation, was, wanted, f"{key}:{before}..{after}")
            continue
        is_typed = key == "driver.enabled" and trees.get(wanted.overrides, key) is None
        yield Finding(
            id="driver-replaced",
            key=f"gpuOperator.{key}" if is_typed else f"gpuOperator.values.{key}",
            found=f"changes from {before} to {after}, so the operator deletes its driver DaemonSet. "
            "Every node loses its driver at once, under running GPU pods, whatever holds it",
            allowed="that in a maintenance window for all GPU nodes; no rollout can pace it",
            next_step="put it back; or stop all GPU workloads, and waive this",
            subject=f"{key}:{before}..{after}",
        )


def _switch_of_pools(situation: Situation, was: Installed, wanted: specs.Release, subject: str) -> Iterator[Finding]:
    """From the ClusterPolicy's driver to NVIDIADrivers, or back."""
    is_first = bool(trees.get(wanted.values, _pool_values.DRIVERS))
    if is_first:
        why = _pools.why_preempted(was.values)
    else:
        why = _pools.why_no_way_back(wanted.values, situation.settings.platform)
    advice = "put it back"
    if min(map(versions.line, (was.version, wanted.chart.version))) < _pools.FIRST_WITH_OWNERS:
        why = "only an operator that is at v26.7.0 or later, before and after, keeps the pods running"
        advice = "first upgrade to v26.7.0 with no pool's driver" if is_first else "first remove the pools' drivers"
        advice += ", in an update of its own"
    if why:
        yield Finding(
            id="driver-replaced",
            key="gpuOperator.pools",
            found=f"moves the nodes {'from' if is_first else 'back to'} the ClusterPolicy's driver, and that cannot be "
            f"paced: {why}. Every node would lose its driver at once, under running GPU pods",
            allowed="that in a maintenance window for all GPU nodes",
            next_step=f"{advice}; or stop all GPU workloads, and waive this",
            subject=subject,
        )


def _has_driver_pod(node: observed.Node) -> bool:
    return node.labels.get("nvidia.com/gpu.deploy.driver") == "true"


def window(situation: Situation) -> Iterator[Finding]:
    approved = situation.settings.consent.nodes
    known = {node.name for fleet in situation.fleets if fleet._is_paced for node in fleet.nodes}
    if situation.live and (strangers := [name for name in approved if name not in known]):
        yield Finding(
            id="rollout-window",
            severity="warning",
            key="consent.nodes",
            found=f"no rollout knows {', '.join(strangers[:5])}",
            allowed="the names of accelerator nodes, as `gpuctl nodes` lists them",
            next_step=errors.suggestion(strangers[0], known) or "remove them",
        )
    for fleet in situation.fleets:
        if reason := fleet._is_paced and model.why_stuck(fleet.nodes, approved, fleet.policy):
            yield Finding(
                id="rollout-blocked",
                key="consent.nodes",
                found=reason,
                allowed="schedulable nodes in the window, and a free slot for them",
                next_step=f"mend those nodes, change the window, or raise {fleet.key}.rollout.maxUnavailable",
            )


def evictions(situation: Situation) -> Iterator[Finding]:
    consent = situation.settings.consent
    for fleet in situation.fleets:
        pods = [pod for name in fleet._window(consent.nodes) for pod in fleet.pods.get(name, ())]
        # Wiping a disk has a consent of its own.
        by_operator = not _driver.of(fleet).wipes_disks
        causes = [
            (
                "emptyDir",
                [pod.name for pod in pods if pod.has_empty_dir and by_operator and not consent.delete_empty_dir],
                "have an emptyDir, which the operator will not delete",
                "if they can lose it: pulumi config set --path consent.deleteEmptyDir true",
            ),
            (
                "budget",
                [f"{pod.name} ({pod.budget})" for pod in pods if not pod.budget_can_allow],
                "have a PodDisruptionBudget that never allows an eviction",
                "loosen the budget, or add a replica",
            ),
            (
                "unmanaged",
                [pod.name for pod in pods if not pod.has_controller],
                "have no controller, so they are not evicted unless forced",
                "stop them first",
            ),
            (
                None,
                [f"{pod.name} ({pod.budget})" for pod in pods if pod.budget and pod.budget_can_allow],
                "have a PodDisruptionBudget that allows no eviction just now",
                "see that their other replicas become ready",
            ),
            (
                None,
                [pod.name for pod in pods if not pod.evicted],
                "use the accelerator without a request, so nothing evicts them and the driver may not unload",
                "stop them first",
            ),
        ]
        for cause, names, why, advice in (each for each in causes if each[1]):
            yield Finding(
                id="rollout-blocked",
                severity="error" if cause else "warning",
                key="consent.nodes",
                found=f"{len(names)} pods in the window {why}: {', '.join(names[:5])}",
                allowed="pods that can be evicted",
                next_step=advice,
                subject=cause and f"{fleet.key}:{cause}@{fleet.target}",
            )


GUARDS = (objections, unpaced, _replaced_at_once, window, evictions)
