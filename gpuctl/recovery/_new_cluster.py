"""Pointing a stack at an empty cluster that replaces its lost one."""

import dataclasses
import pathlib

from gpu_platform._ledger import exports, lock, model, storage
from gpu_platform.cluster import helm_records, kinds, namespaces
from gpu_platform.data import trees
from gpu_platform.nvcf import passwords
from gpu_platform.operations import _resumption, snapshots
from gpu_platform.plans import whole
from gpu_platform.problems import errors
from gpu_platform.runs import workspace

from .. import backups, stack, state
from . import _entries, _mending
from . import plan as plans


@dataclasses.dataclass(frozen=True, kw_only=True)
class Move:
    plan: whole.Plan
    has_locks: bool
    exported: trees.Tree = dataclasses.field(repr=False)
    backup: pathlib.Path | None
    made: str = ""
    secrets: list[snapshots.Step] = dataclasses.field(default_factory=list)
    resumptions: list[_resumption.Resumption] = dataclasses.field(default_factory=list)
    passwords: dict[str, str] = dataclasses.field(default_factory=dict, repr=False)
    facts: model.Facts = dataclasses.field(default_factory=model.Facts)
    # The stub records and keys that an earlier `--new-cluster` wrote, and that this run deletes.
    stubs: list[helm_records.Record]
    keys: list[model.Created] = dataclasses.field(default_factory=list)

    @property
    def steps(self) -> list[str]:
        if self.backup:
            steps = [f"use the backup {self.backup}, made {self.made}"]
        else:
            steps = ["use no backup, so everything starts empty and with new keys"]
        steps.append("forget the lost cluster's releases and objects; nothing is done to that cluster")
        steps += [f"delete the Secret {each.id}, which an earlier --new-cluster restored" for each in self.keys]
        steps += [f"restore the {step.name}" for step in self.secrets]
        steps += [f"put the generated password {name} into Pulumi's state" for name in self.passwords]
        steps += [f"{each.release}: have the next update go on with its data" for each in self.resumptions]
        if name := self.facts.registration and self.facts.registration.cluster_name:
            steps.append(f"have the next update take over the registration {name}, locking out the lost cluster")
        return steps

    @property
    def volumes(self) -> list[str]:
        volumes = []
        for each in self.resumptions:
            volumes += [f"{each.namespace}/{name}" for name in each.volumes]
        return volumes


def make(
    pulumi_stack: stack.Stack, space: workspace.Workspace, backup: pathlib.Path | None, *, no_backup: bool
) -> Move:
    has_locks = bool(plans._dead_locks(pulumi_stack, space))
    plan, outputs = whole.plan(space.settings, space.project), pulumi_stack.outputs()
    space.read_histories(release.name for release in plan.releases)
    present = [space.histories[release.id].latest for release in plan.releases if release.id in space.histories]
    if occupied := [record.id for record in present if not record._is_stub]:
        raise errors.invalid(
            "--new-cluster",
            found=f"{space.access.context} has {', '.join(occupied[:3])} already",
            allowed="a cluster with none of this stack's releases",
            next_step="Correct cluster.context. Or, for a lost state, run `gpuctl recover` without --new-cluster. "
            "If an update has installed these releases with new keys, first run `gpuctl destroy --purge`.",
        )
    move = Move(plan=plan, has_locks=has_locks, exported=pulumi_stack.export(), backup=None, stubs=present)
    stateful = [release for release in plan.releases if release.stateful]
    backup = (
        None
        if no_backup
        else backup or _newest(pulumi_stack, exports.read(outputs).cluster_uid, is_needed=bool(stateful))
    )
    if not backup:
        earlier = storage.read(space.cluster, space._owner)
        keys = [each for each in earlier.created if each.kind == "Secret"] if earlier and present else []
        return dataclasses.replace(move, keys=keys, facts=(exports.read(outputs).facts or model.Facts()).only(["nvca"]))

    about, content = backups.read(pulumi_stack, backup)
    if lacking := [release.id for release in stateful if release.id not in content["values"]]:
        raise errors.invalid(
            "--backup",
            found=f"{backup} has nothing of {', '.join(lacking)}",
            allowed="a backup that has every stateful release of the config",
            next_step="Give another backup with --backup, or pass --no-backup to start empty.",
        )
    secrets = snapshots.steps(space.cluster, [i for i in content["objects"] if i["kind"] == "Secret"], overwrite=False)
    if different := [step.name for step in secrets if step.action == "keep"]:
        raise errors.PlatformError(
            f"The {different[0]} in {space.access.context} differs from the backup's, and a key is never replaced. "
            "If nothing needs the cluster's key, delete it, then run `gpuctl recover --new-cluster` again."
        )
    versions = content.get("versions") or {}
    return dataclasses.replace(
        move,
        backup=backup,
        made=about["created"],
        secrets=secrets,
        resumptions=[
            _resumption.plan(space, each, content["values"][each.release.id], versions.get(each.release.id, ""))
            for each in space.prepare(stateful)
        ],
        passwords=_mending.generated(plan, content["values"]),
        facts=exports.read({"memo": content["memo"]} if "memo" in content else outputs).facts or model.Facts(),
    )


def _newest(pulumi_stack: stack.Stack, cluster_uid: str | None, *, is_needed: bool) -> pathlib.Path | None:
    """Return the stack's newest backup, preferring those of the lost cluster if the stack still knows its UID."""
    found = backups._listed(pulumi_stack)
    of_lost = [path for path, about in found.items() if about.get("clusterUid") == cluster_uid]
    if newest := max(of_lost or found, default=None):
        return newest
    if is_needed:
        raise errors.invalid(
            "--backup",
            found=f"the option is not given, and {backups.FOLDER}/ has no backup of {pulumi_stack.name}",
            allowed="an archive from `gpuctl backup`, which has OpenBao's keys and the generated passwords",
            next_step="Give the archive with --backup. If the data is lost too, pass --no-backup to start empty.",
        )
    return None


def carry_out(pulumi_stack: stack.Stack, space: workspace.Workspace, move: Move) -> None:
    """Make the move. Every step can be repeated, so the next run completes one that was cut off."""
    cluster = space.cluster
    if pulumi_stack.export() != move.exported:
        raise errors.PlatformError(plans._CHANGED_MEANWHILE)
    with lock.held(cluster, space._owner) as now:
        if move.has_locks:
            pulumi_stack.cancel()
        # First, because it fails if the stack is locked, on any backend.
        pulumi_stack.replace_state(_state(pulumi_stack, space, move))
        for record in move.stubs:
            helm_records.forget(cluster, record)
        for each in move.keys:
            if trees.get(cluster.get(kinds.SECRET, each.name, each.namespace), "metadata.uid") == each.uid:
                cluster.delete(kinds.SECRET, each.name, each.namespace)
        for namespace in {each.namespace for each in move.resumptions}:
            namespaces.ensure(cluster, namespace, namespaces.claim(pulumi_stack.name), "stack")
        if move.passwords and (cassandra := passwords.cassandra(move.plan.parts["nvcf"])):
            marks = {passwords.LABEL + name: passwords.mark(text) for name, text in move.passwords.items()}
            namespaces.ensure(cluster, cassandra.namespace, marks, "passwords")
        if failures := snapshots.restore(cluster, move.secrets):
            heading = "These Secrets were not restored. Fix the causes, then run `gpuctl recover --new-cluster` again:"
            raise errors.PlatformError("\n  ".join([heading, *failures]))
        storage.change(cluster, space._owner, lambda ledger: _ledger(space, move, ledger))
        for resumption in move.resumptions:
            _resumption.carry_out(cluster, resumption)
        plans._claim(space, {each.release: "nvcf" for each in move.resumptions}, now)


def _ledger(space: workspace.Workspace, move: Move, earlier: model.Ledger) -> model.Ledger:
    created = [each for each in earlier.created if each not in move.keys]
    for step in move.secrets:
        name, namespace = step.body["metadata"]["name"], step.body["metadata"]["namespace"]
        owner = next((each.release for each in move.resumptions if each.namespace == namespace), None)
        if owner and (live := space.cluster.get(kinds.SECRET, name, namespace)):
            place = {"api_version": "v1", "plural": "secrets", "namespace": namespace, "release": owner}
            created.append(model.Created(**place, kind="Secret", name=name, uid=live["metadata"]["uid"]))
    registration = move.facts.registration
    restored = model.Restored(
        volumes={each.release: each.volumes for each in move.resumptions},
        registration=registration.cluster_name if registration else None,
    )
    return model.Ledger(stack=earlier.stack, created=created, restored=restored)


def _state(pulumi_stack: stack.Stack, space: workspace.Workspace, move: Move) -> trees.Tree:
    def is_of_lost_cluster(entry: trees.Tree) -> bool:
        is_step = entry["type"].startswith("pulumi-python:dynamic/gpu-platform:")
        return is_step or _entries.is_in_cluster(entry) or entry["urn"].endswith(f"::{state._PROVIDER}::cluster")

    protect = bool(space.settings.nvcf and space.settings.nvcf.protect)
    emptied = _entries.without(pulumi_stack._started_state(), is_of_lost_cluster)
    resumed = {each.release: protect for each in move.resumptions}
    result = state.with_adopted(emptied, pulumi_stack.name, space.access, resumed, {})
    releases = {
        each.release: {"chart": each.chart, "version": each.version, "revision": 1} for each in move.resumptions
    }
    memo = move.facts.only(["nvcf"] if move.resumptions else []).as_tree()
    _entries.root(result)["outputs"] |= {"clusterUid": space.cluster_uid, "releases": releases, "memo": memo}
    return _entries.with_passwords(result, move.passwords, protect=protect)
