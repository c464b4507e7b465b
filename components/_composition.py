"""A component for each row of the table that a reviewed plan has."""

from collections.abc import Callable
from typing import Any

from gpu_platform.settings import nvcf

from . import (
    _chart,
    _manifests,
    cert_manager,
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
from . import target as targets


def _control_plane(name: str, args: nvcf.Nvcf, target: targets.Target) -> None:
    nvcf_dependencies.NvcfDependencies(f"{name}-dependencies", args, target)
    nvcf_services.NvcfServices(f"{name}-services", args, target)
    nvcf_ingress.NvcfIngress(f"{name}-ingress", args, target)
    nvcf_observability.NvcfObservability(f"{name}-observability", args, target)


# By a row's kind. A kind that is not here has no class of its own.
_CLASSES: dict[str, Callable[[str, Any, targets.Target], object]] = {
    "CertManager": cert_manager.CertManager,
    "GpuOperator": gpu_operator.GpuOperator,
    "NimOperator": nim_operator.NimOperator,
    "NimWorkloads": nim_workloads.NimWorkloads,
    "NodeDriver": node_driver.NodeDriver,
    "Gateway": gateway.Gateway,
    "NvcfServices": _control_plane,
    "NvcaComputePlane": nvca_compute_plane.NvcaComputePlane,
    "Manifests": _manifests.Manifests,
}


def compose(target: targets.Target) -> None:
    """Make the components, drivers first, since workloads wait for them. Each finds the others on the target."""
    for row, args in sorted(target.settings._components(), key=lambda pair: not pair[0].backend):
        if row.kind in _CLASSES:
            _CLASSES[row.kind](row.name, args, target)
        else:
            _chart.Chart(row, args, target)
