"""The components of one stack, and its outputs."""

from typing import Any

import pulumi

from components import (
    cert_manager,
    component,
    gateway,
    gpu_operator,
    nim_operator,
    nim_workloads,
    node_driver,
    nvca_compute_plane,
    nvcf_dependencies,
    nvcf_ingress,
    nvcf_observability,
    nvcf_services,
)
from components import target as targets
from components.steps import registration
from gpu_platform.cluster import client
from gpu_platform.data import late, trees
from gpu_platform.nvcf import split
from gpu_platform.plans import memo, whole
from gpu_platform.settings import nvcf

from . import _bookkeeping


def compose(
    target: targets.Target, plan: whole.Plan, remote: trees.Tree | None, books: _bookkeeping.Books | None = None
) -> dict[str, Any]:
    """`remote` is the `controlPlane` output of the stack that `nvca.controlPlane` names."""
    settings = plan.settings
    # By config key.
    made: dict[str, list[component.Component]] = {}
    outputs: dict[str, Any] = {}
    if settings.cert_manager:
        made["certManager"] = [cert_manager.CertManager("cert-manager", settings.cert_manager, target)]
    if settings.gpu_operator:
        made["gpuOperator"] = [gpu_operator.GpuOperator("gpu-operator", settings.gpu_operator, target)]
    for name, args in {"ascend": settings.ascend, "cgpu": settings.cgpu}.items():
        if args:
            made[name] = [node_driver.NodeDriver(name, args, target)]
    operator = None
    if settings.nim_operator:
        made["nimOperator"] = [operator := nim_operator.NimOperator("nim-operator", settings.nim_operator, target)]
    if settings.nim:
        # Evicting NIMs from a node while others roll would take down more than either does alone.
        drivers = [each for key in ("gpuOperator", "ascend", "cgpu") for each in made.get(key, ())]
        rollouts = [step for each in drivers for step in each.resources]
        made["nim"] = [nim_workloads.NimWorkloads("nim", settings.nim, target, operator=operator, after=rollouts)]

    if settings.gateway:
        made["gateway"] = [door := gateway.Gateway("gateway", settings.gateway, target)]
        outputs["gatewayAddress"] = door.address
    if settings.nvcf:
        made["nvcf"] = [
            nvcf_dependencies.NvcfDependencies("nvcf-dependencies", settings.nvcf, target),
            nvcf_services.NvcfServices("nvcf-services", settings.nvcf, target),
            nvcf_ingress.NvcfIngress("nvcf-ingress", settings.nvcf, target),
            nvcf_observability.NvcfObservability("nvcf-observability", settings.nvcf, target),
        ]
    serving = [*made.get("gateway", ()), *made.get("nvcf", ())]
    resources = tuple(child for each in serving for child in (*each.releases.values(), *each.resources))

    control = None
    if settings.nvcf:
        domain = target.resolve(trees.get(plan.parts["nvcf"].environment, "global.domain", "localhost"))
        control = registration.ControlPlane(domain=domain, access=target.access, resources=resources)
    if settings.nvca and remote:
        control = registration.ControlPlane(domain=remote["domain"], access=_access(target, settings.nvca, remote))
    if settings.nvca:
        made["nvca"] = [
            compute := nvca_compute_plane.NvcaComputePlane("nvca", settings.nvca, target, control_plane=control)
        ]
        outputs["clusterId"] = compute.cluster_id

    every = [each for listed in made.values() for each in listed]
    # No output is exported ahead of what it describes.
    landed = pulumi.Output.all(*(each._landed() for each in every))
    outputs["memo"] = books.keep(target, made) if books else landed.apply(lambda _: memo.of(plan))
    if settings.nvcf:
        described = _describe_control_plane(target, plan, domain, outputs.get("gatewayAddress"))
        outputs["controlPlane"] = pulumi.Output.all(outputs["memo"], *(child.id for child in resources)).apply(
            lambda got: described | {name: trees.get(got[0], ["nvcf", name]) for name in ("version", "upgrade")}
        )
    outputs["clusterUid"] = target.workspace.cluster_uid
    return outputs | {"releases": {name: state for each in every for name, state in each.deployed.items()}}


def _describe_control_plane(
    target: targets.Target, plan: whole.Plan, domain: pulumi.Input[str], address: pulumi.Input[str] | None
) -> dict[str, Any]:
    """What a GPU cluster in another stack needs to know."""
    return {
        "splitGaps": split.gaps(plan.parts["nvcf"].environment),
        "domain": domain,
        "address": address or pulumi.Output.concat("sis.", domain),
        "context": target.access.context,
        "kubeconfig": None if target.access.inline else target.access.kubeconfig,
    }


def _access(target: targets.Target, args: nvcf.Nvca, remote: trees.Tree) -> client.Access:
    chosen = [args.registrar.context or remote["context"], args.registrar.kubeconfig or remote.get("kubeconfig")]
    return client.Access(*late.fill(chosen, target.workspace.known))
