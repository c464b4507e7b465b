"""The whole config of one stack. A component whose key is absent is not installed."""

import functools
import inspect
from typing import Annotated, Any

import pydantic
from pydantic import alias_generators

from . import _addons, _manifests, _table, delivery, drivers, fields, operators, site
from . import consent as consents
from . import gateway as gateways
from . import nim as workloads
from . import nvcf as planes

PROJECT = "gpu-platform"


class Stack(fields.Model):
    cluster: site.Cluster | None = None
    """The cluster of this stack."""
    mirror: fields.Registry | None = None
    """HOST[/PATH]. Charts come from `oci://MIRROR/charts`, and images keep their path under it."""
    charts: site.Charts = pydantic.Field(default_factory=site.Charts)
    """One place that holds every chart."""
    chart_digests: dict[str, Annotated[str, fields.matching("sha256:[0-9a-f]{64}", "sha256: and 64 digits")]] = (
        pydantic.Field(default_factory=dict)
    )
    """By `chart@version`. `gpuctl promote` writes them."""
    logins: list[site.Login] = pydantic.Field(default_factory=list)
    """For chart repositories. Without one, OCI uses Helm's and Docker's logins."""
    pull_secrets: list[site.PullSecret] = pydantic.Field(default_factory=list)
    """Leave them out where nodes have a credential helper."""
    verify: site.Verify = pydantic.Field(default_factory=site.Verify)
    """What a preview checks beyond the cluster, and what an update checks once it has deployed."""

    cert_manager: operators.CertManager | None = None
    """cert-manager. Its CRDs are installed, and always kept."""
    gpu_operator: operators.GpuOperator | None = None
    """NVIDIA's GPU Operator."""
    nim_operator: operators.NimOperator | None = None
    """NVIDIA's NIM Operator."""
    nim: workloads.Nim | None = None
    """NIM workloads."""
    ascend: drivers.Ascend | None = None
    """The driver of Ascend NPUs, through an NPU operator that is installed already."""
    cgpu: drivers.Cgpu | None = None
    """Alibaba Cloud's cGPU, on nodes that have it already."""
    gateway: gateways.Gateway | None = None
    """Envoy Gateway, and the Gateway that NVCF's routes attach to."""
    nvcf: planes.Nvcf | None = None
    """NVCF's control plane."""
    nvca: planes.Nvca | None = None
    """NVCF's compute plane."""
    addons: dict[_addons.Name, _addons.Addon] = pydantic.Field(default_factory=dict)
    """[Any other charts](addons.md), each by a name of your choice."""
    manifests: dict[str, _manifests.Manifest] = pydantic.Field(default_factory=dict)
    """[Any other Kubernetes objects](manifests.md), each by a name of your choice."""

    promotion: delivery.Promotion = pydantic.Field(default_factory=delivery.Promotion)
    """What a stack must show before its versions move to this one."""
    deployments: delivery.Deployments | None = None
    """This stack's settings in Pulumi Deployments."""
    consent: consents.Consent = pydantic.Field(default_factory=consents.Consent)
    """What someone agreed to for one occasion. Rollback never restores it."""
    allow: list[str] = pydantic.Field(default_factory=list)
    """The tokens of findings to waive."""

    @property
    def platform(self) -> site.Platform:
        return self.cluster.platform if self.cluster else "generic"

    def _components(self) -> list[tuple[_table.Row, Any]]:
        """The row and the settings of each component that the stack has, in the table's order. Add-ons come last."""
        given = {field.alias: getattr(self, name) for name, field in type(self).model_fields.items()}
        built_in = [(row, given[row.key]) for row in _table.ROWS if given.get(row.key)]
        return [*built_in, *((_table.addon(name), args) for name, args in self.addons.items())]

    def _addon_keys(self) -> dict[str, str]:
        """By `namespace/name` of its release."""
        return {args._release_id(name): _table.addon(name).key for name, args in self.addons.items()}


def _model() -> type[Stack]:
    """What a config is parsed as: `Stack`, with a field for each row that brings its own settings."""
    return _with_fields(tuple((row.key, row.model) for row in _table.ROWS if row.model))


@functools.cache
def _with_fields(references: tuple[tuple[str, str], ...]) -> type[Stack]:
    added: dict[str, Any] = {}
    for key, reference in references:
        model = _table.load(reference)
        field = pydantic.Field(default=None, alias=key, description=inspect.getdoc(model))
        added[alias_generators.to_snake(key)] = (model | None, field)
    return pydantic.create_model("Stack", __base__=Stack, __doc__=Stack.__doc__, **added) if added else Stack


COMPONENTS = tuple(_table.top_keys())
