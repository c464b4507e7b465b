"""Deciding what to clear, and clearing it."""

import dataclasses
import datetime

from gpu_platform import errors, observation, trees, workspace
from gpu_platform.cluster import helm_records, hooks
from gpu_platform.operations import recovery
from gpu_platform.plans import whole

from .. import stack, state
from . import liveness

# Helm waits for hooks before, the workloads, and hooks after, each for up to the timeout; then it may roll back.
_TIMEOUTS_IN_A_RUN = 4


@dataclasses.dataclass(frozen=True)
class Plan:
    locks: list[liveness.Lock]
    exported: trees.Tree = dataclasses.field(repr=False)
    remedies: list[recovery.Remedy]
    records: dict[str, helm_records.Record] = dataclasses.field(repr=False)
    # By name, the API path of each hook object that a failed run left.
    leftovers: dict[str, str]

    @property
    def steps(self) -> list[str]:
        return [
            *(f"remove the lock of process {lock.pid}, which is gone" for lock in self.locks),
            *(f"clear the pending operation: {state.describe(entry)}" for entry in state.pending(self.exported)),
            *map(str, self.remedies),
            *(f"delete the leftover hook {name}" for name in self.leftovers),
        ]


def make(chosen: stack.Stack, space: workspace.Workspace) -> Plan:
    """Raise if any run may be alive."""
    locks = list(liveness.locks(chosen.backend(), chosen.name))
    for lock in locks:
        if lock.doubt:
            raise errors.PlatformError(lock.doubt)
    if orphans := liveness.orphans(chosen.root):
        raise errors.PlatformError(
            "Providers of a killed run are still at work here. "
            f"End them with `kill {' '.join(map(str, orphans))}`, then run this again."
        )
    last = next(iter(chosen.history(1, 1)), {})
    if last.get("result") == "in-progress":
        raise errors.PlatformError(
            "An update is in progress. Wait for it; or, if its runner is gone, run `pulumi cancel`."
        )

    exported, outputs = chosen.export(), chosen.outputs()
    if outputs.get("clusterUid", space.cluster_uid) != space.cluster_uid:
        raise errors.PlatformError("cluster.context leads to another cluster than this stack's. Correct it first.")
    in_state, creates = state.releases(exported), state.pending_creates(exported)
    plan = whole.plan(space.settings, space.project)
    space.forget_histories()
    own = observation.holdings(space, plan, {"releases": dict.fromkeys(in_state | creates.keys())}).own
    timeouts = {release.id: release.timeout for release in plan.releases}
    remedies = []
    for name in sorted(own.keys() | in_state):
        history = space.histories.get(name)
        if history and history.latest.pending and not history.latest.by_pulumi:
            _require_timed_out(history.latest, timeouts.get(name, 900))
        # It may be migrating a database, or about to write the only copy of OpenBao's key.
        for job in hooks.running(space.cluster, history.latest) if history else ():
            raise errors.PlatformError(
                f"The hook Job {job} of {name} is still running. Wait for it or, if its pod cannot start, delete it: "
                f"kubectl delete job {job} -n {name.partition('/')[0]}"
            )
        secrets = recovery.hook_secrets(space.cluster, history.latest) if history else {}
        skipped = hooks.skipped(space.cluster, history) if history else []
        remedies.append(
            recovery.remedy(
                name,
                history,
                secrets=secrets,
                skipped=skipped,
                in_state=name in in_state,
                pending_create=name in creates,
            )
        )
    records = {name: history.latest for name, history in space.histories.items()}
    live = chosen.review().live
    left = {
        f"{name} of {release}": path
        for release, found in (live.leftover_hooks if live else {}).items()
        for name, path in found.items()
    }
    return Plan(locks, exported, list(filter(None, remedies)), records, left)


def _require_timed_out(record: helm_records.Record, timeout: int) -> None:
    """Pulumi's lock does not stop Helm or Helmfile, so only time says that their run is over."""
    deadline = record.started + datetime.timedelta(seconds=timeout * _TIMEOUTS_IN_A_RUN)
    if datetime.datetime.now(datetime.UTC) < deadline:
        raise errors.PlatformError(
            f"{record.id} is {record.status}, and no run of this stack began that. Someone's Helm may be at work: "
            f"wait for it, or run this again after {deadline:%H:%M %Z}, when it must have timed out."
        )


def carry_out(chosen: stack.Stack, space: workspace.Workspace, plan: Plan) -> None:
    if make(chosen, space).steps != plan.steps or chosen.export() != plan.exported:
        raise errors.PlatformError("The stack changed since the plan was shown. Run this again.")
    if plan.locks:
        chosen.cancel()
    add, drop = ({remedy.release for remedy in plan.remedies if remedy.state == step} for step in ("add", "drop"))
    # First, because it fails if the stack is locked, on any backend.
    chosen.replace_state(state.mended(plan.exported, add=add, drop=drop))
    for remedy in plan.remedies:
        if remedy.release in plan.records:
            recovery.apply(space.cluster, remedy, plan.records[remedy.release])
    for path in plan.leftovers.values():
        space.cluster.call("DELETE", path, {"propagationPolicy": "Background"})
