"""What would block a driver rollout halfway, or hurt more than was agreed."""

from collections.abc import Iterator, Mapping

from ..cluster import observed
from ..data import trees, versions
from ..desired import specs
from ..diffs import releases
from ..plans import _layers, _pool_values, _pools
from ..problems import _wording, errors
from ..problems.findings import Finding
from ..rollouts import _driver, _driver_pod_inputs, fleets, model
from .situation import Installed, Situation

_PACE = (
    "To change a canary first, and only the nodes in consent.nodes, run: "
    "pulumi config set --path gpuOperator.rollout.canary 1"
)


def objections(situation: Situation) -> Iterator[Finding]:
    """Prevent a rollout that its driver's back end knows would fail on the nodes or damage them."""
    for fleet in situation.fleets:
        yield from fleet.objections


def unpaced(situation: Situation) -> Iterator[Finding]:
    """Warn before GPU pods are evicted on all nodes, or nodes reboot, with no canary and no maintenance window."""
    if found := _unpaced_driver(situation):
        yield Finding(id="rollout-unpaced", severity="warning", key="gpuOperator.rollout", found=found, next_step=_PACE)
    for fleet in situation.fleets:
        if not fleet._is_paced and fleet._outlook.divided:
            yield Finding(
                id="rollout-unpaced",
                severity="warning",
                key="gpuOperator.rollout",
                found=f"MIG or sharing changes on {_wording.counted(len(fleet._outlook.divided), 'node')}. "
                "No rollout is set, so the update will evict GPU pods from one node after another",
                next_step=_PACE,
            )
    for row, settings in situation.settings._components():
        switch = _driver.by_key()[row.key].unpacing_key if row.backend else None
        if switch and settings.model_dump(by_alias=True)[switch]:
            yield Finding(
                id="rollout-unpaced",
                severity="warning",
                key=f"{row.key}.{switch}",
                found="automatic upgrades are on, so the operator reboots every node, whatever consent.nodes says",
                next_step=f"Unless automatic reboots were agreed, remove {row.key}.{switch}.",
            )


def _unpaced_driver(situation: Situation) -> str | None:
    """Say why the GPU Operator will replace driver pods at its own pace, if it will."""
    args = situation.settings.gpu_operator
    if not args or args.external or args.rollout or not _pools.has_driver(args):
        return None
    # Without it, driver pods are replaced only when someone deletes them.
    if not _layers.effective(args.values, "driver.upgradePolicy.autoUpgrade", True):
        return None
    for release, evidence in situation.evidence.items():
        if fleets.driver_changes({release: evidence}):
            return _driver_change(evidence)
    if situation._facts.gpu_operator and situation._facts.gpu_operator.paced:
        return (
            "the rollout settings were removed, so the operator will evict GPU pods and change the driver "
            "on every node that still waits for it"
        )
    return None


def _driver_change(evidence: releases.Evidence) -> str:
    """Tell a new driver from the same driver in a new pod. Both evict GPU pods, but only one brings new kernel code."""
    before, after = _driver_versions(evidence.before), _driver_versions(evidence.after)
    moves = sorted(
        {(before[name], after[name]) for name in before.keys() & after.keys() if before[name] != after[name]}
    )
    if added := {after[name] for name in after.keys() - before.keys()} - set(before.values()):
        moves += [(" or ".join(sorted(set(before.values()))) or "none", version) for version in sorted(added)]
    if moves:
        steps = " and ".join(f"from {old} to {new}" for old, new in moves)
        return (
            f"the driver goes {steps}. No rollout is set, so the operator will evict GPU pods "
            "and install the new driver on every node that gets it"
        )
    diff = evidence.diff
    if diff.version_before != diff.version_after:
        cause = f"the chart goes from {diff.version_before} to {diff.version_after}, which replaces the driver's pods"
    else:
        cause = "a changed setting replaces the driver's pods"
    stays = f"stays at {' and '.join(sorted(set(after.values())))}" if after else "keeps its version"
    return (
        f"the driver {stays}, but {cause}. No rollout is set, so the operator will restart the same driver "
        "on its nodes, and may evict their GPU pods to do so"
    )


def _driver_versions(items: Mapping[str, trees.Tree]) -> dict[str, str]:
    """Return the driver version of each rendered object that gives nodes a driver, by the object's name."""
    found = {}
    for name, item in items.items():
        if item["kind"] == "NVIDIADriver":
            found[name] = trees.get(item, "spec.version")
        elif item["kind"] == "ClusterPolicy" and not trees.get(item, "spec.driver.useNvidiaDriverCRD"):
            found[name] = trees.get(item, "spec.driver.version")
    return {name: str(version) for name, version in found.items() if version}


def _stuck_on_empty_dir(situation: Situation) -> Iterator[Finding]:
    """Warn that the GPU Operator's own driver upgrade would leave a node cordoned, since it cannot evict a pod."""
    policy = trees.get(situation.values("gpu-operator"), "driver.upgradePolicy")
    drains_them = trees.get(policy, "drain.enable") and trees.get(policy, "drain.deleteEmptyDir")
    if drains_them or trees.get(policy, "gpuPodDeletion.deleteEmptyDir"):
        return
    for fleet in situation.fleets:
        if fleet._is_paced or not fleet._outlook.upgrades_itself:
            continue
        names = []
        for node in fleet.nodes:
            # The update itself evicts from a node whose MIG or sharing changes, and `evictions` judges that.
            if node.state == "pending" and node.name not in fleet._outlook.divided:
                names += [pod.name for pod in fleet.pods.get(node.name, ()) if pod.evicted and pod.has_empty_dir]
        if names:
            yield Finding(
                id="rollout-unpaced",
                severity="warning",
                key="consent.deleteEmptyDir",
                found="the operator will not evict a pod that has an emptyDir, so its driver upgrade can get stuck "
                f"with a node cordoned. The nodes that change have {_wording.counted(len(names), 'such pod')}: "
                + _wording.listed(names),
                # The consent reaches the chart only through a rollout's upgrade policy.
                next_step="If those pods can lose their emptyDir, set both gpuOperator.rollout and "
                "consent.deleteEmptyDir. To go on with no rollout, run: pulumi config set --path "
                "gpuOperator.values.driver.upgradePolicy.gpuPodDeletion.deleteEmptyDir true",
            )


def _replaced_at_once(situation: Situation) -> Iterator[Finding]:
    """Prevent a setting that takes the driver away from all nodes at once, under running GPU pods."""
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
            found=f"this setting changes from {before} to {after}, so the operator deletes its driver DaemonSet. "
            "Every node loses its driver at once, under running GPU pods, and no rollout can pace that",
            next_step="Undo the change. Or stop all GPU workloads, then add the waiver to `allow`.",
            subject=f"{key}:{before}..{after}",
        )


def _switch_of_pools(situation: Situation, was: Installed, wanted: specs.Release, subject: str) -> Iterator[Finding]:
    """Refuse a move from the ClusterPolicy's driver to NVIDIADrivers, or back, where it cannot be paced."""
    is_first = bool(trees.get(wanted.values, _pool_values.DRIVERS))
    if is_first:
        why = _pools.why_preempted(was.values)
    else:
        why = _pools.why_no_way_back(wanted.values, situation.settings.platform)
    advice = "Undo the change"
    if min(map(versions.line, (was.version, wanted.chart.version))) < _pools.FIRST_WITH_OWNERS:
        why = "only an operator that is at v26.7.0 or later, before and after, keeps the pods running"
        first = "first upgrade to v26.7.0 with no pool's driver" if is_first else "first remove the pools' drivers"
        advice = f"In an update of its own, {first}"
    if why:
        yield Finding(
            id="driver-replaced",
            key="gpuOperator.pools",
            found=f"this update moves the nodes {'from' if is_first else 'back to'} the ClusterPolicy's driver, and "
            f"that cannot be paced: {why}. Every node would lose its driver at once, under running GPU pods",
            next_step=f"{advice}. Or stop all GPU workloads, then add the waiver to `allow`.",
            subject=subject,
        )


def _has_driver_pod(node: observed.Node) -> bool:
    return node.labels.get("nvidia.com/gpu.deploy.driver") == "true"


def window(situation: Situation) -> Iterator[Finding]:
    """Prevent a rollout that could never finish its maintenance window, and warn of names in it that are no nodes."""
    approved = situation.settings.consent.nodes
    known: set[str] = set()
    for fleet in situation.fleets:
        if fleet._is_paced:
            known.update(node.name for node in fleet.nodes)
    if situation.live and (unknown := [name for name in approved if name not in known]):
        yield Finding(
            id="rollout-window",
            severity="warning",
            key="consent.nodes",
            found=f"the window names {_wording.listed(unknown)}, and no rollout has such a node",
            next_step=errors.suggestion(unknown[0], known)
            or "Remove those names from consent.nodes. `gpuctl nodes` lists the nodes that rollouts have.",
        )
    for fleet in situation.fleets:
        if reason := fleet._is_paced and model.why_stuck(fleet.nodes, approved, fleet.policy):
            yield Finding(
                id="rollout-blocked",
                key="consent.nodes",
                found=reason,
                next_step="Bring those nodes back into service, change consent.nodes, "
                f"or raise {fleet.key}.rollout.maxUnavailable.",
            )


def evictions(situation: Situation) -> Iterator[Finding]:
    """Prevent a rollout from hanging on a cordoned node, because one of its pods cannot be evicted."""
    consent = situation.settings.consent
    for fleet in situation.fleets:
        pods: list[model.Pod] = []
        for node in fleet._window(consent.nodes):
            pods += fleet.pods.get(node, ())
        # Wiping a disk has a consent of its own.
        keeps_empty_dir = not _driver.of(fleet).wipes_disks and not consent.delete_empty_dir
        # Those with a name for the waiver are errors, and the others warnings.
        obstacles = [
            (
                "emptyDir",
                [pod.name for pod in pods if pod.has_empty_dir and keeps_empty_dir],
                "an emptyDir, which the operator will not delete",
                "If those pods can lose its content, run: pulumi config set --path consent.deleteEmptyDir true",
            ),
            (
                "budget",
                [f"{pod.name} ({pod.budget})" for pod in pods if not pod.budget_can_allow],
                "a PodDisruptionBudget that never allows an eviction",
                "Loosen the budget, or add a replica.",
            ),
            (
                "unmanaged",
                [pod.name for pod in pods if not pod.has_controller],
                "no controller, and the operator evicts such a pod only when forced",
                "Stop those pods before the update.",
            ),
            (
                None,
                [f"{pod.name} ({pod.budget})" for pod in pods if pod.budget and pod.budget_can_allow],
                "a PodDisruptionBudget that allows no eviction just now",
                "Make sure that the other replicas become ready.",
            ),
            (
                None,
                [pod.name for pod in pods if not pod.evicted],
                "the accelerator without requesting it, so no eviction happens and the driver may not unload",
                "Stop those pods before the update.",
            ),
        ]
        for cause, names, obstacle, next_step in obstacles:
            if names:
                yield Finding(
                    id="rollout-blocked",
                    severity="error" if cause else "warning",
                    key="consent.nodes",
                    found=f"{_wording.counted(len(names), 'pod')} in the window {'have' if names[1:] else 'has'} "
                    f"{obstacle}: {_wording.listed(names)}",
                    next_step=next_step,
                    subject=cause and f"{fleet.key}:{cause}@{fleet.target}",
                )


GUARDS = (objections, unpaced, _stuck_on_empty_dir, _replaced_at_once, window, evictions)
