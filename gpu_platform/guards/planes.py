"""NVCF planes that do not fit the cluster or each other."""

import ipaddress
from collections.abc import Iterator

from .. import catalog
from ..data import late, trees, versions
from ..nvcf import split
from ..problems import errors
from ..problems.findings import Finding
from . import _prerequisites, _waivers, _workers
from .situation import Situation


def bundle_notes(situation: Situation) -> Iterator[Finding]:
    """Prevent a bundle that is not the declared version, and warn of one that could not be verified."""
    for part in situation.plan.parts.values():
        yield from part.notes


def kubernetes(situation: Situation) -> Iterator[Finding]:
    """Prevent NVCF on a Kubernetes version too old for its routes, and warn of any other unlisted version."""
    facts = catalog.compatibility().nvcf
    keys = [key for key in ("nvcf", "nvca") if key in situation.plan.parts]
    if not situation.kubernetes or not keys:
        return
    cluster = versions.line(situation.kubernetes)
    shown, (lowest, highest) = "{}.{}".format(*cluster), facts.kubernetes
    too_old = "ingress" in situation.wanted and cluster < versions.line(facts.routes_need_kubernetes)
    if not versions.line(lowest) <= cluster <= versions.line(highest):
        yield Finding(
            id="kubernetes-range",
            severity="error" if too_old else "warning",
            key=f"{keys[0]}.version",
            found=f"NVCF is not listed for Kubernetes {shown}",
            allowed=f"Kubernetes {lowest} to {highest}, which is inferred. "
            f"NVCF's routes need {facts.routes_need_kubernetes} or newer",
            next_step="Use a cluster in that range, or check NVIDIA's installation page for a newer list.",
            subject=f"{keys[0]}@{shown}",
            # The subject has only the cluster's version.
            at=_waivers.version(keys[0], situation),
        )


def kubectl_skew(situation: Situation) -> Iterator[Finding]:
    """Prevent NVCF's migration Jobs from failing on a kubectl that is absent, or too far from the cluster."""
    facts = catalog.compatibility().nvcf.kubectl_minors
    if "openbao-server" not in situation.wanted or not situation.plan.parts["nvcf"].product:
        return
    hooks = ("addons.lls.hmacRotation", "addons.llm.pki", "addons.nvcfUi.openbaoMigrations")
    minors = {hook: situation.environment("nvcf", f"{hook}.kubectlMinor") for hook in hooks}
    minors["openbao.migrations"] = situation.environment("nvcf", "openbao.migrations.kubectlMinor") or facts.default
    for hook, minor in minors.items():
        if not minor:
            continue
        key = f"nvcf.environment.{hook}.kubectlMinor"
        if minor not in facts.choices:
            yield Finding(
                id="kubectl-minor",
                key=key,
                found=f"the migration image has no kubectl {minor!r}",
                allowed=" or ".join(f'"{choice}"' for choice in facts.choices),
                next_step="Set the one that is nearest to the cluster's Kubernetes version.",
                subject=f"{hook}:{minor}",
            )
        elif situation.kubernetes and abs(versions.line(minor)[1] - versions.line(situation.kubernetes)[1]) > 1:
            yield Finding(
                id="kubectl-minor",
                severity="warning",
                key=key,
                found=f"the migration Jobs run kubectl {minor} against Kubernetes {situation.kubernetes}, "
                "and kubectl supports a difference of only one minor version",
                next_step=f"Set whichever of {' and '.join(facts.choices)} is nearest to the cluster, in quotes.",
            )


def add_ons(situation: Situation) -> Iterator[Finding]:
    """Prevent an add-on that could run no workloads: Grove without KAI, or Dynamo without Grove."""
    for add_on, needed in (("groveOperator", "kaiScheduler"), ("dynamoOperator", "groveOperator")):
        on, base = (situation.environment("nvca", f"addons.{name}.enabled") for name in (add_on, needed))
        # A bundle with no such switch, as 0.7.0 has none for KAI, leaves that add-on to the user.
        if on is True and base is False:
            yield Finding(
                id="add-on-needs",
                key=f"nvca.environment.addons.{add_on}.enabled",
                found=f"{add_on} is on and needs {needed}, which is off",
                next_step=f"pulumi config set --path nvca.environment.addons.{needed}.enabled true",
                subject=add_on,
            )


def no_control_plane(situation: Situation) -> Iterator[Finding]:
    """Prevent a compute plane that has no control plane to register with."""
    nvca = situation.settings.nvca
    if nvca and not (situation.settings.nvcf or nvca.control_plane or nvca.registration):
        yield Finding(
            id="no-control-plane",
            key="nvca.controlPlane",
            found="the config names no control plane, so the cluster has nowhere to register",
            next_step="Set nvca.controlPlane to the stack that has the control plane, add `nvcf` to this stack, "
            "or set nvca.registration to a registration made elsewhere.",
        )


def plane_versions(situation: Situation) -> Iterator[Finding]:
    """Prevent a pair of control and compute plane versions that no supported upgrade passes through."""
    control = (situation._remote or situation._planned_facts.plane("nvcf")).version
    compute = situation.product_after("compute")
    if not control or not compute:
        return
    ours, theirs = versions.parse(compute), versions.parse(control)
    if ours == theirs or (max(ours, theirs) < "1.0.4" and min(ours, theirs) >= "1.0.1"):
        return
    published = {control, compute} <= set(catalog.compatibility().nvcf.published)
    # An upgrade takes the compute plane to 1.0.4 first, and to 1.1 last.
    forbidden = (ours >= "1.1.0" and theirs < "1.1.0") or ours < "1.0.4" <= theirs
    yield Finding(
        id="plane-versions",
        severity="error" if forbidden and published else "warning",
        key="nvca.version",
        found=f"the compute plane is at {compute}, and the control plane is at {control}",
        allowed="the same version. In an upgrade to 1.0.4 the compute plane goes first, and in one to 1.1 it goes last",
        next_step=f"Upgrade {'nvca' if ours < theirs else 'nvcf'}.version, which is behind.",
        subject=f"{compute}@{control}",
    )


def split_endpoints(situation: Situation) -> Iterator[Finding]:
    """Prevent a GPU cluster that looks healthy and runs nothing, because it cannot reach its control plane."""
    nvca = situation.settings.nvca
    part = situation.plan.parts.get("nvcf")
    if part and not nvca and (gaps := split.gaps(part.environment, part.releases)):
        yield Finding(
            id="split-endpoints",
            severity="warning",
            key=f"nvcf.environment.{gaps[0]}",
            found="this stack has no `nvca`, and workers in other clusters could not reach it, since these settings "
            f"are in-cluster addresses or routes that are off: {', '.join(gaps)}",
            next_step="Before a GPU cluster in another stack registers, give those settings under nvcf.environment "
            "addresses that it can reach, and switch the routes on.",
        )
    if not nvca or not nvca.control_plane:
        return
    gaps = [f"nvcf.environment.{gap}" for gap in situation._remote.split_gaps] if situation._remote else []
    # The other stack's gaps are not this update's doing, and its routes may be served some other way.
    was, operator = situation.was("nvca-operator"), situation.wanted.get("nvca-operator")
    blocks = not (was and was.deployed)
    layers = (operator and operator.overrides, trees.get(nvca.environment, "global.nvcaOperator"), nvca.registration)
    for name in ("icmsServiceURL", "revalServiceURL", "natsURL"):
        url = next(filter(None, (trees.get(layer, f"selfManaged.{name}") for layer in layers)), None)
        if url and split.is_internal(url):
            gaps.append(f"this stack's selfManaged.{name}")
            blocks = True
    if gaps:
        yield Finding(
            id="split-endpoints",
            severity="error" if blocks else "warning",
            key="nvca.controlPlane",
            found="the cluster would look healthy and run nothing, since these settings are in-cluster addresses "
            f"or routes that are off: {', '.join(gaps)}",
            next_step="Give them addresses that this cluster can reach, and switch the routes on. "
            f"Settings under nvcf belong to the stack {nvca.control_plane}, so update that stack first.",
            subject=nvca.cluster_name,
        )


def region(situation: Situation) -> Iterator[Finding]:
    """Prevent a registration that the control plane would reject for its region, after the charts are installed."""
    nvca, known = situation.settings.nvca, catalog.registration().regions
    if nvca and nvca.region and not nvca.registration and nvca.region.lower() not in known:
        yield Finding(
            id="region",
            key="nvca.region",
            found=f"the control plane would reject the region {nvca.region}",
            allowed=", ".join(known),
            next_step=errors.suggestion(nvca.region, known) or "Choose the nearest region. It is only a label.",
            subject=nvca.region,
        )


def _agent_region(situation: Situation) -> Iterator[Finding]:
    """Warn that workers will report another region, which breaks dashboards that select the old one."""
    was, operator = situation.was("nvca-operator"), situation.wanted.get("nvca-operator")
    if not (situation.live and was and was.deployed and operator):
        return
    default = catalog.registration().agent_default
    old, new = (trees.get(values, "selfManaged.region") or default for values in (was.values, operator.values))
    if old != new:
        yield Finding(
            id="agent-region",
            severity="warning",
            key="nvca.region",
            found=f"the agent has run as {old} and will restart as {new}, which new workers report as their region",
            next_step=f"Update dashboards that select {old}; the cluster keeps its ID. To keep the old region, "
            f"set {operator.key}.values.selfManaged.region to {old}.",
        )


def numeric_domain(situation: Situation) -> Iterator[Finding]:
    """Warn of an IP address as NVCF's domain, since its routes' host names would not resolve."""
    domain = late.fill(str(situation.environment("nvcf", "global.domain")), situation.known)
    try:
        ipaddress.ip_address(domain)
    except ValueError:
        return
    yield Finding(
        id="numeric-domain",
        severity="warning",
        key="nvcf.environment.global.domain",
        found=f"the domain is the address {domain}, so routes answer only to Host headers such as api.{domain}",
        next_step="Point a wildcard DNS name at the Gateway, and set nvcf.environment.global.domain to it.",
    )


GUARDS = (
    bundle_notes,
    kubernetes,
    kubectl_skew,
    add_ons,
    no_control_plane,
    plane_versions,
    split_endpoints,
    region,
    _agent_region,
    numeric_domain,
    *_prerequisites.GUARDS,
    *_workers.GUARDS,
)
