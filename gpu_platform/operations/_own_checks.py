"""Which checks each component has, beyond that of its releases. The table's rows name these functions."""

import dataclasses
import functools
from collections.abc import Callable, Iterator

from ..data import trees
from ..nim import readiness
from ..plans import whole
from ..runs import workspace
from .checks import Checks

# Each check with its name. A check returns what it saw, or raises.
Named = Iterator[tuple[str, Callable[[], str]]]


@dataclasses.dataclass(frozen=True)
class Run:
    space: workspace.Workspace
    plan: whole.Plan
    checks: Checks
    # Whether each NIM is asked for a completion.
    completion: bool


def cert_manager(run: Run) -> Named:
    yield "cert-manager-webhook", run.checks.cert_manager_webhook


def gpu_operator(run: Run) -> Named:
    yield "cluster-policy", run.checks.cluster_policy
    yield "gpus", run.checks.gpus
    if (args := run.plan.settings.gpu_operator) and args.pools:
        yield "pools", functools.partial(run.checks._pools, args)


def nim_operator(run: Run) -> Named:
    yield "nim-log", run.checks.nim_log
    yield "nim-metrics", run.checks.nim_metrics
    release = run.checks.releases.get("nim-operator")
    if release and trees.get(release.values, "operator.admissionController.enabled"):
        yield "nim-webhook", run.checks.nim_webhook


def nim(run: Run) -> Named:
    pods = functools.cache(functools.partial(readiness.ready_pods, run.space.cluster))
    for service in run.plan.nim_services:
        if service.fewest_replicas:
            yield service.name, functools.partial(run.checks.nim_service, service, pods, run.completion)


def nvcf(run: Run) -> Named:
    if "cert-manager" in run.checks.releases and not run.plan.settings.cert_manager:
        yield from cert_manager(run)
    for release, name, check in (
        ("openbao-server", "openbao", run.checks.openbao),
        ("ingress", "routes", run.checks.routes),
        ("api", "nvcf-api", run.checks.nvcf_api),
    ):
        if release in run.checks.releases:
            yield name, check


def nvca(run: Run) -> Named:
    if "nvca-operator" in run.checks.releases:
        yield "nvca-backend", run.checks.nvca_backend
        if trees.get(run.plan.parts["nvca"].environment, "global.imagePullSecrets"):
            yield "nvca-pull-secrets", run.checks.nvca_pull_secrets
