"""Whether the program and the cluster are fit for a review at all. If not, nothing else is worth reading."""

import os
from collections.abc import Iterator

from .._ledger import exports, lock
from ..cluster import discovery
from ..data import trees
from ..operations import _rights
from ..problems import errors
from ..problems.findings import Finding
from ..runs import workspace

# The environment variable that holds the fingerprint of an approved plan.
APPROVED = "GPU_PLATFORM_APPROVED"
# What the first release's `stacks/` deploys. It does not go by the table.
_FIRST_COMPONENTS = ("certManager", "gpuOperator", "nimOperator", "nim", "ascend", "cgpu", "gateway", "nvcf", "nvca")


def of_program(space: workspace.Workspace) -> Iterator[Finding]:
    """Prevent a project's older copy of the program from ignoring a setting that came after it."""
    if space._has_current_program:
        return
    settings = space.settings
    keys = dict.fromkeys(row.key.partition(".")[0] for row, _ in settings._components())
    newer = [key for key in keys if key not in _FIRST_COMPONENTS]
    if settings.verify.after_update:
        newer.append("verify.afterUpdate")
    if settings.gpu_operator and settings.gpu_operator.pools:
        newer.append("gpuOperator.pools")
    if APPROVED in os.environ:
        newer.append(APPROVED)
    for key in newer:
        yield Finding(
            id="config",
            key=key,
            found="this project's copy of the program is older than that setting, and would ignore it",
            next_step="Commit the project, then run `gpuctl init . --thin` to use the installed program, "
            "or `gpuctl init . --force` to renew the copy. Or remove the setting.",
        )


def of_cluster(space: workspace.Workspace, previous: trees.Tree) -> Iterator[Finding]:
    """Prevent an update of the wrong cluster, with too few rights, or beside another run."""
    try:
        if denied := discovery.denied(space.cluster, _rights.basic(space.settings)):
            yield Finding(
                id="rights",
                key="cluster.context",
                found=f"the context's user may not {', '.join(denied)}",
                next_step="Use a context of a cluster administrator. The charts create CRDs and cluster roles.",
            )
        elif deployed_to := exports.read(previous).other_cluster(space.cluster_uid):
            yield Finding(
                id="wrong-cluster",
                key="cluster.context",
                found=f"the context leads to the cluster {space.cluster_uid}, "
                f"and this stack was deployed to {deployed_to}",
                next_step="Correct the context or KUBECONFIG. For another cluster, make another stack. "
                "If the old cluster is lost and this one replaces it, "
                f"run: gpuctl recover --new-cluster --stack {space.stack}",
                subject=f"{deployed_to}..{space.cluster_uid}",
            )
        if space._is_applying and not denied:
            # What a run at work has left half-done would look like the remains of a failure.
            lock.require_free(space.cluster, space._owner)
    except errors.RefusedError as refusal:
        yield from refusal.findings
    except errors.ClusterError as error:
        yield Finding(
            id="unreachable",
            key="cluster.context",
            found=str(error),
            next_step="Run `kubectl get nodes` with that context, and mend what it reports.",
        )
