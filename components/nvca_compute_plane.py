import dataclasses

import pulumi

from gpu_platform.cluster import client
from gpu_platform.data import late, trees
from gpu_platform.plans import compute_plane
from gpu_platform.settings import nvcf

from . import _outputs, component
from . import target as targets
from .steps import backend_health, registration


class NvcaComputePlane(component.Component):
    """Registers the cluster, installs the NVCA operator with KAI, Grove and Dynamo, and waits until it is healthy."""

    cluster_id: pulumi.Output[str]

    def __init__(
        self,
        name: str,
        args: nvcf.Nvca,
        target: targets.Target,
        opts: pulumi.ResourceOptions | None = None,
        *,
        control_plane: registration.ControlPlane | None = None,
    ) -> None:
        """Without `control_plane`, it registers with the stack in `args.control_plane`, or with the target's NVCF."""
        super().__init__("NvcaComputePlane", name, target, opts)
        part = self._part("nvca", args)
        control_plane = control_plane or _control_plane_of(target, args)
        # The operator drains through the control plane when it is removed, so it is deleted first.
        first = list(control_plane.resources) if control_plane else []
        if args.registration:
            self.cluster_id = pulumi.Output.from_input(target.resolve(args.registration["clusterID"]))
        else:
            assert control_plane, "give control_plane, or args.registration"
            record = registration.Registration(
                args,
                target.access,
                control_plane,
                admin_token=target.resolve(args.registrar.admin_token),
                adopt=args.cluster_name in (target.settings.consent.adopt_registration, target.workspace._registered),
                opts=pulumi.ResourceOptions(parent=self, depends_on=first),
            )
            first = [record]
            self.cluster_id = record.clusterId
            target.provide({compute_plane.CLUSTER_ID: record.clusterId, compute_plane.GROUP_ID: record.clusterGroupId})

        operators = tuple(release for release in part.releases if release.name == compute_plane.OPERATOR)
        add_ons = tuple(release for release in part.releases if release not in operators)
        self._deploy(dataclasses.replace(part, releases=add_ons))
        self._deploy(dataclasses.replace(part, releases=operators), first)
        for operator in operators:
            healthy = backend_health.BackendHealth(
                args,
                target.access,
                version=trees.get(operator.values, "selfManaged.nvcaVersion"),
                revision=self.deployed[operator.id]["revision"],
                opts=pulumi.ResourceOptions(parent=self),
            )
            self.resources.append(healthy)
        self._exports["clusterId"] = self.cluster_id
        self._finish(clusterId=self.cluster_id)


def _control_plane_of(target: targets.Target, args: nvcf.Nvca) -> registration.ControlPlane | None:
    """Return the control plane of the stack that `nvca.controlPlane` names, or else the target's own."""
    if remote := target._remote:
        context = args.registrar.context or remote["context"]
        kubeconfig = args.registrar.kubeconfig or remote.get("kubeconfig")
        access = client.Access(*late.fill([context, kubeconfig], target.workspace.known))
        return registration.ControlPlane(domain=remote["domain"], access=access)
    if "nvcf" in target._made:
        resources = _outputs.serving(target)
        return registration.ControlPlane(domain=_outputs.domain(target), access=target.access, resources=resources)
    return None
