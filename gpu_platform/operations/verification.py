"""Running the checks that a stack calls for. What could not be checked never counts as passed."""

import dataclasses
import functools
import time
from collections.abc import Callable, Iterator
from typing import Literal

from ..data import trees
from ..nim import readiness
from ..plans import whole
from ..problems import errors
from ..rollouts import backends
from ..runs import workspace
from . import checks, status


@dataclasses.dataclass(frozen=True)
class Result:
    component: str
    check: str
    outcome: Literal["passed", "failed", "unchecked"]
    detail: str


def verify(
    space: workspace.Workspace, *, only: str | None = None, seconds: float = 0, completion: bool = False
) -> list[Result]:
    """With `seconds`, failed checks are tried again for that long."""
    plan = whole.plan(space.settings, space.project)
    deadline = time.monotonic() + seconds
    while True:
        space.forget_histories()
        # A cluster that cannot be read is one error, and not a failure of every check.
        space.read_histories(release.name for release in plan.releases)
        results = [
            _run(*check)
            for check in _checks(space, plan, completion)
            if only in (None, check[0]) or (only, check[0]) == ("nimOperator", "nim")
        ]
        if time.monotonic() >= deadline or all(result.outcome != "failed" for result in results):
            return results
        time.sleep(2)


def _run(component: str, name: str, check: Callable[[], str]) -> Result:
    try:
        return Result(component, name, "passed", check())
    except checks.UncheckedError as error:
        return Result(component, name, "unchecked", str(error))
    except (checks.FailedError, errors.PlatformError) as error:
        lacks_rights = isinstance(error, errors.ClusterError) and error.status in (401, 403)
        return Result(component, name, "unchecked" if lacks_rights else "failed", str(error))


def _checks(
    space: workspace.Workspace, plan: whole.Plan, completion: bool
) -> Iterator[tuple[str, str, Callable[[], str]]]:
    settings, run = plan.settings, checks.Checks(space, plan)
    rows = functools.cache(lambda: {row.release: row for row in status.rows(space, plan, ())})

    def deployed(key: str) -> str:
        for row in (rows()[release.id] for release in plan.parts[key].releases):
            if not row.healthy or not row.current:
                state = f"{row.status} at {row.deployed or 'no version'}, for {row.desired}"
                raise checks.FailedError(f"{row.release}: {'; '.join(row.problems) or state}")
        if not plan.parts[key].complete:
            raise checks.UncheckedError("its bundle is not at hand, so its releases are not all known")
        return f"{len(plan.parts[key].releases)} deployed and ready"

    for key, part in plan.parts.items():
        if part.releases or not part.complete:
            yield key, "releases", functools.partial(deployed, key)
    if settings.cert_manager or "cert-manager" in run.releases:
        yield "certManager" if settings.cert_manager else "nvcf", "cert-manager-webhook", run.cert_manager_webhook
    if settings.gpu_operator:
        yield "gpuOperator", "cluster-policy", run.cluster_policy
        yield "gpuOperator", "gpus", run.gpus
    if settings.nim_operator:
        yield "nimOperator", "nim-log", run.nim_log
        yield "nimOperator", "nim-metrics", run.nim_metrics
    if (nim := run.releases.get("nim-operator")) and trees.get(nim.values, "operator.admissionController.enabled"):
        yield "nimOperator", "nim-webhook", run.nim_webhook
    pods = functools.cache(functools.partial(readiness.ready_pods, space.cluster))
    for service in (service for service in plan.nim_services if service.fewest_replicas):
        yield "nim", service.name, functools.partial(run.nim_service, service, pods, completion)
    for key, args in backends.configured(settings).items():
        yield key, "drivers", functools.partial(run.drivers, args)
    for release, name, check in (
        ("openbao-server", "openbao", run.openbao),
        ("ingress", "routes", run.routes),
        ("api", "nvcf-api", run.nvcf_api),
    ):
        if release in run.releases:
            yield "nvcf", name, check
    if "nvca-operator" in run.releases:
        yield "nvca", "nvca-backend", run.nvca_backend
        if trees.get(plan.parts["nvca"].environment, "global.imagePullSecrets"):
            yield "nvca", "nvca-pull-secrets", run.nvca_pull_secrets
