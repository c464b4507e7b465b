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
from gpu_platform import late, memo, trees
from gpu_platform.cluster import client
from gpu_platform.nvcf import split
from gpu_platform.plans import whole
from gpu_platform.settings import nvcf


def compose(target: targets.Target, plan: whole.Plan, remote: trees.Tree | None) -> dict[str, Any]:
    """`remote` is the `controlPlane` output of the stack that `nvca.controlPlane` names."""
    settings = plan.settings
    made: list[component.Component] = []
    outputs: dict[str, Any] = {}
    if settings.cert_manager:
        made.append(cert_manager.CertManager("cert-manager", settings.cert_manager, target))
    drivers: list[component.Component] = []
    if settings.gpu_operator:
        drivers.append(gpu_operator.GpuOperator("gpu-operator", settings.gpu_operator, target))
    for name, args in {"ascend": settings.ascend, "cgpu": settings.cgpu}.items():
        drivers += [node_driver.NodeDriver(name, args, target)] if args else []
    made += drivers
    operator = None
    if settings.nim_operator:
        made.append(operator := nim_operator.NimOperator("nim-operator", settings.nim_operator, target))
    if settings.nim:
        # Evicting NIMs from a node while others roll would take down more than either does alone.
        rollouts = [step for each in drivers for step in each.resources]
        made.append(nim_workloads.NimWorkloads("nim", settings.nim, target, operator=operator, after=rollouts))

    serving: list[component.Component] = []
    if settings.gateway:
        serving.append(door := gateway.Gateway("gateway", settings.gateway, target))
        outputs["gatewayAddress"] = door.address
    if settings.nvcf:
        serving += [
            nvcf_dependencies.NvcfDependencies("nvcf-dependencies", settings.nvcf, target),
            nvcf_services.NvcfServices("nvcf-services", settings.nvcf, target),
            nvcf_ingress.NvcfIngress("nvcf-ingress", settings.nvcf, target),
            nvcf_observability.NvcfObservability("nvcf-observability", settings.nvcf, target),
        ]
    made += serving
    resources = tuple(child for each in serving for child in (*each.releases.values(), *each.resources))

    control = None
    if settings.nvcf:
        domain = target.resolve(trees.get(plan.parts["nvcf"].environment, "global.domain", "localhost"))
        control = registration.ControlPlane(domain=domain, access=target.access, resources=resources)
        described = _describe_control_plane(target, plan, domain, outputs.get("gatewayAddress"))
        # Through the resources' IDs, so that it is never exported ahead of them.
        outputs["controlPlane"] = pulumi.Output.all(*(child.id for child in resources)).apply(lambda _: described)
    if settings.nvca and remote:
        control = registration.ControlPlane(domain=remote["domain"], access=_access(target, settings.nvca, remote))
    if settings.nvca:
        made.append(
            compute := nvca_compute_plane.NvcaComputePlane("nvca", settings.nvca, target, control_plane=control)
        )
        outputs["clusterId"] = compute.cluster_id
    # Like `controlPlane`, never exported ahead of what it describes.
    steps = (step.id for each in made for step in each.resources)
    deployed = pulumi.Output.all(*(release.status for release in target.releases.values()), *steps)
    outputs["memo"] = deployed.apply(lambda _: memo.of(plan))
    outputs["clusterUid"] = target.workspace.cluster_uid
    return outputs | {"releases": {name: state for each in made for name, state in each.deployed.items()}}


def _describe_control_plane(
    target: targets.Target, plan: whole.Plan, domain: pulumi.Input[str], address: pulumi.Input[str] | None
) -> dict[str, Any]:
    """What a GPU cluster in another stack needs to know."""
    return {
        "version": trees.get(memo.of(plan), "nvcf.version"),
        "upgrade": trees.get(memo.of(plan), "nvcf.upgrade"),
        "splitGaps": split.gaps(plan.parts["nvcf"].environment),
        "domain": domain,
        "address": address or pulumi.Output.concat("sis.", domain),
        "context": target.access.context,
        "kubeconfig": None if target.access.inline else target.access.kubeconfig,
    }


def _access(target: targets.Target, args: nvcf.Nvca, remote: trees.Tree) -> client.Access:
    chosen = [args.registrar.context or remote["context"], args.registrar.kubeconfig or remote.get("kubeconfig")]
    return client.Access(*late.fill(chosen, target.workspace.known))
