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
    """Whether the program is the user's own. Its stack may hold the cluster itself, which is not ours to destroy."""
    return project._name() != stack_settings.PROJECT or not (space.settings.cluster and space.settings.cluster.context)


def require_safe(chosen: stack.Stack, space: workspace.Workspace, exported: trees.Tree) -> None:
    if exports.read(space._outputs()).other_cluster(space.cluster_uid):
        raise errors.PlatformError("cluster.context leads to another cluster than this stack's. Correct it first.")
    if protected := state.protected(exported):
        raise errors.invalid(
            "protect",
            found=f"{', '.join(protected)} hold data, and are protected",
            allowed="their removal after an update with nvcf.protect and nim.protect false",
            next_step="set those that the stack has to false, run `pulumi up`, then this again",
        )
    lock.require_free(space.cluster, space._owner)
    held, in_state = chosen._holdings(space), state.releases(exported)
    space.read_histories(name.partition("/")[2] for name in in_state)
    troubles = [
        *(f"{n} is the stack {owner}'s" for n, owner in held.elsewhere.items() if n in in_state - held.own.keys()),
        *(f"{name} is this stack's, and its state lacks it" for name in sorted(held.own.keys() - in_state)),
        *(f"{name} has no Helm record" for name in sorted(in_state - space.histories.keys())),
    ]
    if troubles:
        raise errors.PlatformError(
            f"{troubles[0]}. Nothing was changed. First run: gpuctl recover --stack {chosen.name}"
        )


def foreseen(chosen: stack.Stack, space: workspace.Workspace) -> model.Ledger:
    """The ledger as `destroy` would write it."""
    held = chosen._holdings(space)
    records = [space.histories[name].baseline for name in held.own]
    ledger = updates.proven(space, held.memory.own, records, datetime.datetime.now(datetime.UTC))
    return writing.foreseen(space.cluster, ledger)


def destroy(chosen: stack.Stack, space: workspace.Workspace, *, backup: bool) -> None:
    with lock.held(space.cluster, space._owner) as now:
        if backup:
            backups.take(chosen)
        space.forget_histories()
        updates.secure(space, [space.histories[name].baseline for name in chosen._holdings(space).own], now)
        _remove_unrecorded(chosen, space)
        _renew_login(chosen, space)
        own = trees.get(state._platform_alone(chosen.export()), "deployment.resources") if is_guest(space) else []
        chosen.destroy(*(f"--target={entry['urn']}" for entry in own))


def _renew_login(chosen: stack.Stack, space: workspace.Workspace) -> None:
    """`pulumi destroy` runs no program, so it logs in with the kubeconfig of the last update."""
    if space.access.inline:
        exported = chosen.export()
        if (renewed := state._with_login(exported, chosen._export_with_secrets(), space.access)) != exported:
            chosen.replace_state(renewed)


def _remove_unrecorded(chosen: stack.Stack, space: workspace.Workspace) -> None:
    """The manifests that a lost state has no steps for. They go while their operators run, and a CRD goes last."""
    records = space._recall().own.manifests
    names = records.keys() - _pulumi_state.of(chosen.export()).manifests if records else set()
    for name in sorted(names, key=lambda name: records[name].kind == "CustomResourceDefinition"):
        writing.remove(space.cluster, space._owner, name)


def purge(space: workspace.Workspace, doomed: list[leftovers.Leftover]) -> list[leftovers.Leftover]:
    """Return what was kept after all. The ledger goes once it has nothing left to prove."""
    with lock.held(space.cluster, space._owner):
        space.forget_histories()
        if not set(doomed) <= set(leftovers.find(space)):
            raise errors.PlatformError("The cluster changed since the list was shown. Run this again.")
        in_use = leftovers.remove(space.cluster, doomed)
        ledger = storage.change(space.cluster, space._owner, lambda ledger: _pruned(space, ledger))
        if not ledger.created:
            space.cluster.delete(kinds.CONFIG_MAP, storage.name(ledger.stack), storage.NAMESPACE)
    return in_use


def _pruned(space: workspace.Workspace, ledger: model.Ledger) -> model.Ledger:
    return model.Ledger(stack=ledger.stack, created=[e for e in ledger.created if leftovers._exists(space.cluster, e)])
