"""The checks of what a config asks for: its cluster, its charts, and the rights that its update needs."""

import functools
import pathlib

from gpu_platform._ledger import exports
from gpu_platform.charts import repositories, store
from gpu_platform.cluster import client, discovery
from gpu_platform.data import late
from gpu_platform.desired import specs
from gpu_platform.files import cache
from gpu_platform.operations import _rights
from gpu_platform.plans import whole
from gpu_platform.problems import _wording
from gpu_platform.releases import preparation
from gpu_platform.runs import workspace
from gpu_platform.settings import nvcf

from .. import stack
from . import results

_SHOWN = 12


def check(found: results.Results, space: workspace.Workspace, pulumi_stack: stack.Stack | None) -> None:
    """Check the cluster, the charts and the permissions. Without `pulumi_stack`, `space` holds no secrets."""
    plan = whole.attempt(space.settings, space.project)[0]
    kubernetes = _cluster(found, space, pulumi_stack)
    with cache.scratch() as scratch:
        charts = _charts(found, space, plan, scratch)
        if kubernetes:
            found.attempt("permissions", lambda: _permissions(found, space, plan, charts))
        else:
            found.unchecked("the cluster", "permissions")
    if pulumi_stack and (nvca := space.settings.nvca) and nvca.control_plane:
        found.attempt("control plane", lambda: _control_plane(found, space, pulumi_stack, nvca))


def _cluster(found: results.Results, space: workspace.Workspace, pulumi_stack: stack.Stack | None) -> str | None:
    def reach() -> str | None:
        # Anyone may ask for the version, so this request is the one that tests the login.
        may_look = not discovery.denied(space.cluster, ["get namespaces"])
        if pulumi_stack and may_look and exports.read(space._outputs()).other_cluster(space.cluster_uid):
            found.failed(
                "cluster",
                "the context leads to another cluster than this stack's",
                "correct cluster.context or KUBECONFIG",
            )
            return None
        found.passed("cluster", f"{space.access.context}, Kubernetes {space.kubernetes}")
        return space.kubernetes

    settings = space.settings.cluster
    if not pulumi_stack and settings and (late.find(settings.kubeconfig) or not settings.context):
        found.unchecked("the stack's secrets", "cluster")
        return None
    return found.attempt("cluster", reach, "see what `kubectl get nodes` says with that context")


def _charts(
    found: results.Results, space: workspace.Workspace, plan: whole.Plan, scratch: pathlib.Path
) -> list[tuple[specs.Release, store.Stored]]:
    by_source: dict[str, list[specs.Release]] = {}
    for part in plan.parts.values():
        for note in part.notes:
            if note.id == "bundle-unavailable":
                found.refused("charts", note)
        if not part.complete:
            continue
        for release in part.releases:
            if source := found.attempt("charts", functools.partial(_source, space, release.chart)):
                by_source.setdefault(source, []).append(release)
    fetched = []
    for source, releases in by_source.items():
        if "://" in source and _lacks_secret(space, releases[0].chart):
            found.unchecked(f"the stack's secrets, for {source}", "charts")
        elif "://" not in source or _answers(found, space, releases[0].chart, scratch):
            kept = [(each, _read(found, space, each, scratch)) for each in releases]
            fetched += [(release, chart) for release, chart in kept if chart]
            if all(chart for _, chart in kept):
                found.passed("charts", f"{len(kept)} from {source}")
    found[:] = dict.fromkeys(found)
    return fetched


def _source(space: workspace.Workspace, chart: specs.Chart) -> str:
    return "the bundle" if chart.files else str(space.store._folder(chart) or store._repository(chart))


def _lacks_secret(space: workspace.Workspace, chart: specs.Chart) -> bool:
    hosts = {login.host for login in space.settings.logins}
    return bool(chart.login or repositories.host(chart.repository or "") in hosts) and not space.store._login(chart)


def _answers(found: results.Results, space: workspace.Workspace, chart: specs.Chart, scratch: pathlib.Path) -> bool:
    """Download one chart without the cache, which would hide a source that is down or a login that has expired."""
    advice = "check the network, HTTPS_PROXY, and that host's entry in `logins`"
    return bool(found.attempt("charts", lambda: space.store._download(chart, scratch), advice))


def _read(
    found: results.Results, space: workspace.Workspace, release: specs.Release, scratch: pathlib.Path
) -> store.Stored | None:
    advice = f"correct {release.key}.version, or the chart's source"
    return found.attempt("charts", lambda: store._keep(space.store._read(release.chart), scratch), advice)


def _permissions(
    found: results.Results,
    space: workspace.Workspace,
    plan: whole.Plan,
    charts: list[tuple[specs.Release, store.Stored]],
) -> None:
    prepared = workspace.in_parallel(lambda pair: preparation.prepare(*pair, space.kubernetes), charts)
    if lacking := _rights.lacking(space.cluster, plan, prepared):
        advice = "use a context whose user has those rights, or have them granted; cluster-admin has them all"
        found.failed("permissions", f"the context's user may not {_wording.listed(lacking, _SHOWN)}", advice)
    else:
        found.passed("permissions", "the context's user has all that this stack's update needs")


def _control_plane(
    found: results.Results, space: workspace.Workspace, pulumi_stack: stack.Stack, nvca: nvcf.Nvca
) -> None:
    """Check that the control plane's API server can be used, because registration goes through it."""
    remote = stack._named(str(nvca.control_plane), pulumi_stack).outputs().get("controlPlane")
    if not isinstance(remote, dict):
        detail = f"the stack {nvca.control_plane} has deployed no control plane"
        found.failed("control plane", detail, "run `pulumi up` on that stack first")
        return
    if not nvca.registrar.url:
        named = [nvca.registrar.context or remote["context"], nvca.registrar.kubeconfig or remote.get("kubeconfig")]
        access = client.Access(*late.fill(named, space.known))
        if discovery.denied(client.Client(access), [_rights.PORT_FORWARD]):
            detail = f"the user of the context {access.context} may not {_rights.PORT_FORWARD}"
            found.failed("control plane", detail, "have that right granted to the user, or set nvca.registrar.url")
            return
    found.passed("control plane", f"{nvca.control_plane} can be reached")
