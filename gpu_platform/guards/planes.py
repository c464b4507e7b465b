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
    for part in situation.plan.parts.values():
        yield from part.notes


def kubernetes(situation: Situation) -> Iterator[Finding]:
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
            allowed=f"{lowest} to {highest}, by inference; its routes need {facts.routes_need_kubernetes}",
            next_step="upgrade the cluster, or check NVIDIA's installation page",
            subject=f"{keys[0]}@{shown}",
            # The subject has only the cluster's version.
            at=_waivers.version(keys[0], situation),
        )


def kubectl_skew(situation: Situation) -> Iterator[Finding]:
    facts = catalog.compatibility().nvcf.kubectl_minors
    if "openbao-server" not in situation.wanted or not situation.plan.parts["nvcf"].product:
        return
    hooks = ("addons.lls.hmacRotation", "addons.llm.pki", "addons.nvcfUi.openbaoMigrations")
    chosen = {hook: situation.environment("nvcf", f"{hook}.kubectlMinor") for hook in hooks}
    chosen["openbao.migrations"] = situation.environment("nvcf", "openbao.migrations.kubectlMinor") or facts.default
    for hook, minor in ((hook, minor) for hook, minor in chosen.items() if minor):
        key = f"nvcf.environment.{hook}.kubectlMinor"
        if minor not in facts.choices:
            yield Finding(
                id="kubectl-minor",
                key=key,
                found=f"found {minor!r}, which the migration image does not hold",
                allowed=" or ".join(f'"{choice}"' for choice in facts.choices),
                next_step="choose the one nearest to the cluster's version",
                subject=f"{hook}:{minor}",
            )
        elif situation.kubernetes and abs(versions.line(minor)[1] - versions.line(situation.kubernetes)[1]) > 1:
            yield Finding(
                id="kubectl-minor",
                severity="warning",
                key=key,
                found=f"migration Jobs run kubectl {minor} against Kubernetes {situation.kubernetes}",
                allowed="one minor apart at most",
                next_step=f"set the nearest of {' and '.join(facts.choices)}, in quotes",
            )


def add_ons(situation: Situation) -> Iterator[Finding]:
    for add_on, needed in (("groveOperator", "kaiScheduler"), ("dynamoOperator", "groveOperator")):
        on, base = (situation.environment("nvca", f"addons.{name}.enabled") for name in (add_on, needed))
        # A bundle with no such switch, as 0.7.0 has none for KAI, leaves that add-on to the user.
        if on is True and base is False:
            yield Finding(
                id="add-on-needs",
                key=f"nvca.environment.addons.{add_on}.enabled",
                found=f"{add_on} is on, and {needed} is off",
                allowed="Grove with KAI, and Dynamo with Grove",
                next_step=f"pulumi config set --path nvca.environment.addons.{needed}.enabled true",
                subject=add_on,
            )


def no_control_plane(situation: Situation) -> Iterator[Finding]:
    nvca = situation.settings.nvca
    if nvca and not (situation.settings.nvcf or nvca.control_plane or nvca.registration):
        yield Finding(
            id="no-control-plane",
            key="nvca.controlPlane",
            found="is missing, so there is nowhere to register",
            allowed="another stack's name here, `nvcf` in this stack, or `nvca.registration`",
            next_step="set one of them",
        )


def plane_versions(situation: Situation) -> Iterator[Finding]:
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
        found=f"the compute plane is {compute} and the control plane {control}",
        allowed="the same version; during an upgrade, compute first to 1.0.4 and control first to 1.1",
        next_step="upgrade the one that is behind",
        subject=f"{compute}@{control}",
    )


def split_endpoints(situation: Situation) -> Iterator[Finding]:
    nvca = situation.settings.nvca
    allowed = "addresses that a GPU cluster can reach, and the routes behind them"
    part = situation.plan.parts.get("nvcf")
    if part and not nvca and (gaps := split.gaps(part.environment, part.releases)):
        yield Finding(
            id="split-endpoints",
            severity="warning",
            key=f"nvcf.environment.{gaps[0]}",
            found=f"this stack has no `nvca`, and workers elsewhere could not use {', '.join(gaps)}",
            allowed=allowed,
            next_step="set them before a GPU cluster in another stack registers",
        )
    if not nvca or not nvca.control_plane:
        return
    gaps = [f"its nvcf.environment.{gap}" for gap in situation._remote.split_gaps] if situation._remote else []
    # The other stack's gaps are not this update's doing, and its routes may be served some other way.
    was, operator = situation.was("nvca-operator"), situation.wanted.get("nvca-operator")
    blocks = not (was and was.deployed)
    layers = (operator and operator.overrides, trees.get(nvca.environment, "global.nvcaOperator"), nvca.registration)
    for name in ("icmsServiceURL", "revalServiceURL", "natsURL"):
        url = next(filter(None, (trees.get(layer, f"selfManaged.{name}") for layer in layers)), None)
        if url and split.is_internal(url):
            gaps.append(f"this stack's {name}")
            blocks = True
    if gaps:
        yield Finding(
            id="split-endpoints",
            severity="error" if blocks else "warning",
            key="nvca.controlPlane",
            found=f"the cluster would look healthy and run nothing: in-cluster or off are {', '.join(gaps)}",
            allowed=allowed,
            next_step=f"set them, updating the stack {nvca.control_plane} first",
            subject=nvca.cluster_name,
        )


def region(situation: Situation) -> Iterator[Finding]:
    nvca, known = situation.settings.nvca, catalog.registration().regions
    if nvca and nvca.region and not nvca.registration and nvca.region.lower() not in known:
        yield Finding(
            id="region",
            key="nvca.region",
            found=f"found {nvca.region}, which the control plane would reject",
            allowed=", ".join(known),
            next_step=errors.suggestion(nvca.region, known) or "choose the nearest; it is only a label",
            subject=nvca.region,
        )


def _agent_region(situation: Situation) -> Iterator[Finding]:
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
            allowed="either; the cluster keeps its ID",
            next_step=f"see to dashboards that select {old}; or keep it in {operator.key}.values.selfManaged.region",
        )


def numeric_domain(situation: Situation) -> Iterator[Finding]:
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
        allowed="any domain; a DNS name outlives its load balancer",
        next_step="point a wildcard DNS name at the Gateway and set it here",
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
