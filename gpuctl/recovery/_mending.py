"""What Pulumi's state needs besides its releases: objects, generated passwords and outputs."""

import dataclasses
from collections.abc import Collection, Mapping

from gpu_platform._ledger import exports, memory, model
from gpu_platform.cluster import discovery, namespaces
from gpu_platform.data import late, trees
from gpu_platform.nvcf import passwords
from gpu_platform.plans import memo, whole
from gpu_platform.releases import changes
from gpu_platform.reviews import _standing, observation
from gpu_platform.runs import _ledger_updates as updates
from gpu_platform.runs import _pulumi_state, workspace
from gpu_platform.settings import parsing

from .. import stack, state
from . import _entries


@dataclasses.dataclass(frozen=True, kw_only=True)
class Mending:
    # The objects to record, each with the field manager under which Pulumi's provider wrote it.
    taken: Mapping[model.Declared, str | None] = dataclasses.field(default_factory=dict)
    gone: Collection[model.Declared] = ()
    passwords: Mapping[str, str] = dataclasses.field(default_factory=dict, repr=False)
    is_old: bool = False
    # A new `memo` output, where the old one is lost or spoilt.
    memo: trees.Tree | None = None

    @property
    def steps(self) -> list[str]:
        steps = []
        if self.is_old:
            steps.append("forget what the state says of updates that the cluster has had since")
        steps += [f"{each.kind} {each.id}: record it in Pulumi's state" for each in self.taken]
        steps += [f"{each.kind} {each.id}: remove it from Pulumi's state" for each in self.gone]
        steps += [f"put the generated password {name} back into Pulumi's state" for name in self.passwords]
        if self.memo is not None:
            steps.append("write the `memo` output again")
        return steps


def plan(
    pulumi_stack: stack.Stack,
    space: workspace.Workspace,
    wanted: whole.Plan,
    held: observation.Holdings,
    exported: trees.Tree,
    outputs: trees.Tree,
) -> Mending:
    is_old = _standing.is_old(_pulumi_state.of(exported), held.memory)
    recorded = {(each.type, each.id): each for each in _entries.objects(exported)}
    declared = {(each.type, each.id): each for each in held.memory.own.objects}
    served = discovery.served(space.cluster)
    taken, gone = {}, []
    for name, each in (recorded | declared).items():
        live = updates.live(space.cluster, served, each)
        managers = [entry["manager"] for entry in trees.get(live, "metadata.managedFields", [])]
        manager = next((manager for manager in managers if manager.startswith("pulumi-kubernetes")), None)
        if not live and name in recorded:
            gone.append(recorded[name])
        elif manager and name in declared and (is_old or name not in recorded):
            taken[each] = manager
    is_lost = bool(held.own) and "memo" not in outputs and not state.releases(exported)
    return Mending(
        taken=taken,
        gone=gone,
        passwords=_entries.lacking_passwords(exported, _deployed_passwords(space, wanted, held)),
        is_old=is_old,
        memo=_memo(pulumi_stack, held.memory) if is_lost or is_old or exports.read(outputs).facts is None else None,
    )


def generated(wanted: whole.Plan, values: Mapping[str, trees.Tree]) -> dict[str, str]:
    """Return the generated passwords by name, as found in `values`, which are the Helm values of each release."""
    needed = passwords.generated(wanted.parts["nvcf"]) if "nvcf" in wanted.parts else []
    found: dict[late.Token, str] = {}
    for release in wanted.releases:
        if release.stateful and release.id in values:
            found |= changes._learn(release.values, values[release.id])
    return {token.name: found[token] for token in needed if found.get(token, str(token)) != str(token)}


def _deployed_passwords(space: workspace.Workspace, wanted: whole.Plan, held: observation.Holdings) -> dict[str, str]:
    found = generated(wanted, {name: installed.values for name, installed in held.own.items()})
    cassandra = passwords.cassandra(wanted.parts["nvcf"]) if found else None
    if not cassandra:
        return found
    # A password without its mark came from a config, and a guard asks the user for it again.
    labels = namespaces.labels_of(space.cluster, cassandra.namespace) or {}
    return {name: text for name, text in found.items() if labels.get(passwords.LABEL + name) == passwords.mark(text)}


def _memo(pulumi_stack: stack.Stack, past: memory.Memory) -> trees.Tree:
    if past.own.config is not None:
        return past.own.facts.as_tree()
    last = pulumi_stack.last_good_config()
    return memo.of(whole.plan(parsing.parse(last), pulumi_stack.root)) if last else {}


def applied(exported: trees.Tree, mending: Mending, *, protect: bool) -> trees.Tree:
    """Return the state with the repairs made. `exported` must already have the stack and its provider."""

    def is_void(entry: trees.Tree) -> bool:
        is_stale = mending.is_old and entry["type"] == _pulumi_state.FACTS
        return is_stale or any(_entries.is_object(entry, each) for each in mending.gone)

    result = _entries.with_objects(_entries.without(exported, is_void), mending.taken)
    result = _entries.with_passwords(result, mending.passwords, protect=protect)
    if mending.memo is not None:
        _entries.root(result)["outputs"]["memo"] = mending.memo
    return result
