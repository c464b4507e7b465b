"""Destroying a stack, and purging what it can show that it created."""

import datetime

from gpu_platform._ledger import exports, lock, model, storage
from gpu_platform._manifests import writing
from gpu_platform.cluster import kinds
from gpu_platform.data import trees
from gpu_platform.operations import leftovers
from gpu_platform.problems import errors
from gpu_platform.runs import _ledger_updates as updates
from gpu_platform.runs import _pulumi_state, workspace
from gpu_platform.settings import stack as stack_settings

from . import backups, project, stack, state


def is_guest(space: workspace.Workspace) -> bool:
    """Return whether the program is the user's own. Its stack may hold the cluster, which we must not destroy."""
    return project._name() != stack_settings.PROJECT or not (space.settings.cluster and space.settings.cluster.context)


def require_safe(pulumi_stack: stack.Stack, space: workspace.Workspace, exported: trees.Tree) -> None:
    """Raise unless the cluster is the stack's, nothing is protected, and Pulumi's state agrees with Helm's records."""
    if exports.read(space._outputs()).other_cluster(space.cluster_uid):
        raise errors.PlatformError("cluster.context leads to another cluster than this stack's. Correct it first.")
    if protected := state.protected(exported):
        raise errors.invalid(
            "protect",
            found=f"{', '.join(protected)} hold data, and are protected",
            next_step="Set nvcf.protect and nim.protect to false, where the stack has those components. "
            "Run `pulumi up`, then run `gpuctl destroy` again.",
        )
    lock.require_free(space.cluster, space._owner)
    held, in_state = pulumi_stack._holdings(space), state.releases(exported)
    space.read_histories(name.partition("/")[2] for name in in_state)
    troubles = [
        *(f"{n} is the stack {owner}'s" for n, owner in held.elsewhere.items() if n in in_state - held.own.keys()),
        *(f"{name} is this stack's, and its state lacks it" for name in sorted(held.own.keys() - in_state)),
        *(f"{name} has no Helm record" for name in sorted(in_state - space.histories.keys())),
    ]
    if troubles:
        raise errors.PlatformError(
            f"{troubles[0]}. Nothing was changed. First run: gpuctl recover --stack {pulumi_stack.name}"
        )


def foreseen(pulumi_stack: stack.Stack, space: workspace.Workspace) -> model.Ledger:
    """Return the ledger as `destroy` would write it, without writing it."""
    held = pulumi_stack._holdings(space)
    records = [space.histories[name].baseline for name in held.own]
    ledger = updates.proven(space, held.memory.own, records, datetime.datetime.now(datetime.UTC))
    return writing.foreseen(space.cluster, ledger)


def destroy(pulumi_stack: stack.Stack, space: workspace.Workspace, *, backup: bool) -> None:
    with lock.held(space.cluster, space._owner) as now:
        if backup:
            backups.take(pulumi_stack)
        space.forget_histories()
        updates.secure(space, [space.histories[name].baseline for name in pulumi_stack._holdings(space).own], now)
        _remove_unrecorded(pulumi_stack, space)
        _renew_login(pulumi_stack, space)
        own = trees.get(state._platform_alone(pulumi_stack.export()), "deployment.resources") if is_guest(space) else []
        pulumi_stack.destroy(*(f"--target={entry['urn']}" for entry in own))


def _renew_login(pulumi_stack: stack.Stack, space: workspace.Workspace) -> None:
    """Put the current kubeconfig into the state. `pulumi destroy` runs no program, so it would use the last one."""
    if space.access.inline:
        exported = pulumi_stack.export()
        if (renewed := state._with_login(exported, pulumi_stack._export_with_secrets(), space.access)) != exported:
            pulumi_stack.replace_state(renewed)


def _remove_unrecorded(pulumi_stack: stack.Stack, space: workspace.Workspace) -> None:
    """Delete the manifests that the state has lost, while their operators still run. CRDs are deleted last."""
    records = space._recall().own.manifests
    names = records.keys() - _pulumi_state.of(pulumi_stack.export()).manifests if records else set()
    for name in sorted(names, key=lambda name: records[name].kind == "CustomResourceDefinition"):
        writing.remove(space.cluster, space._owner, name)


def purge(space: workspace.Workspace, to_delete: list[leftovers.Leftover]) -> list[leftovers.Leftover]:
    """Delete the leftovers, and return those that turned out to be in use. An empty ledger is deleted too."""
    with lock.held(space.cluster, space._owner):
        space.forget_histories()
        if not set(to_delete) <= set(leftovers.find(space)):
            raise errors.PlatformError(
                "The cluster changed since the list was shown. Run `gpuctl destroy --purge` again."
            )
        in_use = leftovers.remove(space.cluster, to_delete)
        ledger = storage.change(space.cluster, space._owner, lambda ledger: _pruned(space, ledger))
        if not ledger.created:
            space.cluster.delete(kinds.CONFIG_MAP, storage.name(ledger.stack), storage.NAMESPACE)
    return in_use


def _pruned(space: workspace.Workspace, ledger: model.Ledger) -> model.Ledger:
    return model.Ledger(stack=ledger.stack, created=[e for e in ledger.created if leftovers._exists(space.cluster, e)])
