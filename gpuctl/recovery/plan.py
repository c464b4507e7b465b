"""Deciding what to clear, and clearing it."""

import dataclasses
import datetime
from collections.abc import Mapping

from gpu_platform._ledger import exports, lock, memory, storage
from gpu_platform.cluster import helm_records, hooks
from gpu_platform.data import trees
from gpu_platform.desired import specs
from gpu_platform.operations import _resumption, recovery, status
from gpu_platform.plans import whole
from gpu_platform.problems import errors
from gpu_platform.reviews import observation
from gpu_platform.runs import _ledger_updates as updates
from gpu_platform.runs import workspace

from .. import stack, state
from . import _entries, _mending, liveness

# Helm waits for hooks before, the workloads, and hooks after, each for up to the timeout; then it may roll back.
_TIMEOUTS_IN_A_RUN = 4
_CHANGED_MEANWHILE = "The stack changed since the plan was shown. Run `gpuctl recover` again."


@dataclasses.dataclass(frozen=True)
class Plan:
    locks: list[liveness.Lock]
    exported: trees.Tree = dataclasses.field(repr=False)
    remedies: list[recovery.Remedy]
    records: dict[str, helm_records.Record] = dataclasses.field(repr=False)
    # By name, the API path of each hook object that a failed run left.
    leftovers: dict[str, str]
    _rest: _mending.Mending = dataclasses.field(default_factory=_mending.Mending)
    _resumptions: dict[str, _resumption.Resumption] = dataclasses.field(default_factory=dict)
    # Releases that the outputs still list, but that now belong to another stack.
    _given_up: frozenset[str] = frozenset()

    @property
    def steps(self) -> list[str]:
        return [
            *(f"remove the lock of process {each.pid}, which is gone" for each in self.locks),
            *(f"clear the pending operation: {state.describe(entry)}" for entry in state.pending(self.exported)),
            *map(str, self.remedies),
            *(f"{name}: let it go, since it is another stack's" for name in sorted(self._given_up)),
            *self._rest.steps,
            *(f"delete the leftover hook {name}" for name in self.leftovers),
        ]


def _dead_locks(chosen: stack.Stack, space: workspace.Workspace) -> list[liveness.Lock]:
    """Return the locks that dead runs left behind. Raise PlatformError if any run may be alive."""
    locks = list(liveness.locks(chosen.backend(), chosen.name))
    for each in locks:
        if each.doubt:
            raise errors.PlatformError(each.doubt)
    if orphans := liveness.orphans(chosen.root):
        raise errors.PlatformError(
            "Providers of a killed run are still at work here. "
            f"End them with `kill {' '.join(map(str, orphans))}`, then run `gpuctl recover` again."
        )
    last = next(iter(chosen.history(1, 1)), {})
    if last.get("result") == "in-progress":
        raise errors.PlatformError(
            "An update is in progress. Wait for it; or, if its runner is gone, run `pulumi cancel`."
        )
    lock.require_free(space.cluster, space._owner)
    return locks


def make(chosen: stack.Stack, space: workspace.Workspace) -> Plan:
    """Plan the recovery without changing anything. Raise PlatformError if any run may be alive."""
    locks = _dead_locks(chosen, space)
    exported, outputs = chosen.export(), chosen.outputs()
    was = exports.read(outputs).other_cluster(space.cluster_uid)
    if was and f"wrong-cluster:{was}..{space.cluster_uid}" not in space.settings.allow:
        raise errors.PlatformError(
            "cluster.context leads to another cluster than this stack's. Correct cluster.context. "
            "If the stack's cluster is lost and this one replaces it, pass --new-cluster."
        )
    in_state, creates = state.releases(exported), state.pending_creates(exported)
    plan = whole.plan(space.settings, space.project)
    space.forget_histories()
    listed = in_state | creates.keys() | exports.read(outputs).confirmed.keys()
    held = observation.holdings(space, plan, outputs | {"releases": dict.fromkeys(listed)})
    given_up = frozenset(held.elsewhere.keys() - held.own.keys()).intersection(listed)
    resumptions = _unrecorded_data(space, plan, held)
    if was and any(r.stateful and r.id in in_state - held.own.keys() for r in plan.releases):
        raise errors.PlatformError(
            "This cluster lacks the stack's stateful releases. Pass --new-cluster, which restores their keys."
        )
    timeouts = {release.id: release.timeout for release in plan.releases}
    remedies: list[recovery.Remedy | None] = [
        recovery.Remedy(release=name, helm="resume", state=None if name in in_state else "add") for name in resumptions
    ]
    for name in sorted((held.own.keys() | in_state) - given_up - resumptions.keys()):
        history = space.histories.get(name)
        if history and history.latest.pending and not history.latest.by_pulumi:
            _require_timed_out(history.latest, timeouts.get(name, 900))
        # A hook may be migrating a database, or about to write the only copy of OpenBao's key.
        if history and (job := next(iter(hooks.running(space.cluster, history.latest)), None)):
            raise errors.PlatformError(
                f"The hook Job {job} of {name} is still running. Wait for it or, if its pod cannot start, delete it: "
                f"kubectl delete job {job} -n {name.partition('/')[0]}"
            )
        secrets = recovery.hook_secrets(space.cluster, history.latest) if history else {}
        skipped = hooks.skipped(space.cluster, history) if history else []
        remedies.append(recovery.remedy(name, history, secrets=secrets, skipped=skipped, in_state=name in in_state))
    records = {name: history.latest for name, history in space.histories.items()}
    live = chosen.review().live
    left: dict[str, str] = {}
    for release, found in (live.leftover_hooks if live else {}).items():
        left |= {f"{name} of {release}": path for name, path in found.items()}
    rest = _mending.plan(chosen, space, plan, held, exported, outputs)
    return Plan(locks, exported, list(filter(None, remedies)), records, left, rest, resumptions, given_up)


def _unrecorded_data(
    space: workspace.Workspace, plan: whole.Plan, held: observation.Holdings
) -> dict[str, _resumption.Resumption]:
    """Plan a resumption for each stateful release that has data but no Helm record, unless a destroy gave it up."""

    def is_ours(release: specs.Release) -> bool:
        claim = held.memory.own.releases.get(release.id)
        running = {each.release for each in status.workloads(space.cluster, [release.namespace])}
        return release.id in held.memory.listed or bool(claim and claim.revision and release.id in running)

    lost = [r for r in plan.releases if r.stateful and r.id not in space.histories and is_ours(r)]
    # An install that never succeeded is done afresh, with its hooks.
    claims = held.memory.own.releases
    lost = [r for r in lost if not claims[r.id].since or claims[r.id].revision]
    planned = (_resumption.plan(space, prepared) for prepared in space.prepare(lost))
    return {each.release: each for each in planned if _resumption.has_data(space.cluster, each)}


def _require_timed_out(record: helm_records.Record, timeout: int) -> None:
    """Raise until a pending release must have timed out. Pulumi's lock does not stop Helm or Helmfile."""
    deadline = record.started + datetime.timedelta(seconds=timeout * _TIMEOUTS_IN_A_RUN)
    if datetime.datetime.now(datetime.UTC) < deadline:
        raise errors.PlatformError(
            f"{record.id} is {record.status}, and no run of this stack began that. Someone's Helm may be at work. "
            f"Wait for it, or run `gpuctl recover` again after {deadline:%H:%M %Z}, when it must have timed out."
        )


def carry_out(chosen: stack.Stack, space: workspace.Workspace, plan: Plan) -> None:
    if make(chosen, space).steps != plan.steps or chosen.export() != plan.exported:
        raise errors.PlatformError(_CHANGED_MEANWHILE)
    with lock.held(space.cluster, space._owner) as now:
        if plan.locks:
            chosen.cancel()
        # First, because it fails if the stack is locked, on any backend.
        chosen.replace_state(_state(chosen, space, plan))
        forgotten = [plan.records[remedy.release] for remedy in plan.remedies if remedy.helm == "forget"]
        updates.secure(space, forgotten, now)
        for remedy in plan.remedies:
            if remedy.release in plan.records:
                recovery.apply(space.cluster, remedy, plan.records[remedy.release])
        for resumption in plan._resumptions.values():
            _resumption.carry_out(space.cluster, resumption)
        _claim(space, dict.fromkeys(plan._resumptions, "nvcf"), now)
        for path in plan.leftovers.values():
            space.cluster.call("DELETE", path, {"propagationPolicy": "Background"})


def _state(chosen: stack.Stack, space: workspace.Workspace, plan: Plan) -> trees.Tree:
    add, drop = ({remedy.release for remedy in plan.remedies if remedy.state == step} for step in ("add", "drop"))
    result = state.mended(chosen._started_state(), add=add, drop=drop | plan._given_up)
    if not (add or drop or plan._given_up or plan._rest.steps):
        return result
    protect = bool(space.settings.nvcf and space.settings.nvcf.protect)
    past = space._recall().own
    protected = memory.for_guards(past, past.facts).protected or []
    stateful = {release.id for release in whole.plan(space.settings, space.project).releases if release.stateful}
    bare = {name: name in protected or (protect and name in stateful) for name in sorted(add - state.releases(result))}
    result = state.with_adopted(result, chosen.name, space.access, bare, {"clusterUid": space.cluster_uid})
    outputs = _entries.root(result)["outputs"]
    listed = outputs["releases"] if isinstance(outputs.get("releases"), dict) else {}
    forgotten = {remedy.release for remedy in plan.remedies if remedy.helm == "forget"} | plan._given_up
    outputs["releases"] = {name: {} for name in add} | {n: each for n, each in listed.items() if n not in forgotten}
    return _mending.applied(result, plan._rest, protect=protect)


def _claim(space: workspace.Workspace, keys: Mapping[str, str], now: datetime.datetime) -> None:
    """Claim in the ledger the Helm records that were just written for these releases."""
    if not keys:
        return
    space.forget_histories()
    space.read_histories(name.partition("/")[2] for name in keys)
    storage.change(space.cluster, space._owner, lambda ledger: updates.claiming(space, ledger, keys, now, keys))
