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
    """These settings name the Kubernetes cluster that this stack deploys to."""
    mirror: fields.Registry | None = None
    """Charts and images come from this registry, written as HOST or HOST/PATH. Charts are at `oci://MIRROR/charts`, and
    images keep their path under it."""
    charts: site.Charts = pydantic.Field(default_factory=site.Charts)
    """Every chart comes from this one folder or repository, instead of its vendor's."""
    chart_digests: dict[str, Annotated[str, fields.matching("sha256:[0-9a-f]{64}", "sha256: and 64 digits")]] = (
        pydantic.Field(default_factory=dict)
    )
    """Each chart listed here as `chart@version` must have this digest. `gpuctl promote` writes the entries."""
    logins: list[site.Login] = pydantic.Field(default_factory=list)
    """Charts are downloaded with these logins. An OCI registry that is not listed gets Helm's or Docker's login."""
    pull_secrets: list[site.PullSecret] = pydantic.Field(default_factory=list)
    """Pods pull images with these Secrets. Leave them out where the nodes have a credential helper."""
    verify: site.Verify = pydantic.Field(default_factory=site.Verify)
    """These settings switch on further checks: of images before an update, and of health after it."""

    cert_manager: operators.CertManager | None = None
    """This key installs cert-manager with its CRDs. The CRDs are kept when cert-manager is removed."""
    gpu_operator: operators.GpuOperator | None = None
    """This key installs NVIDIA's GPU Operator."""
    nim_operator: operators.NimOperator | None = None
    """This key installs NVIDIA's NIM Operator."""
    nim: workloads.Nim | None = None
    """This key declares NIM caches, services and pipelines, which the NIM Operator runs."""
    ascend: drivers.Ascend | None = None
    """This key manages the driver of Ascend NPUs, through an NPU operator that is installed already."""
    cgpu: drivers.Cgpu | None = None
    """This key upgrades Alibaba Cloud's cGPU on nodes that have it already."""
    gateway: gateways.Gateway | None = None
    """This key installs Envoy Gateway, and creates the Gateway that NVCF's routes attach to."""
    nvcf: planes.Nvcf | None = None
    """This key installs NVCF's control plane."""
    nvca: planes.Nvca | None = None
    """This key installs NVCF's compute plane, and registers the cluster with a control plane."""
    addons: dict[_addons.Name, _addons.Addon] = pydantic.Field(default_factory=dict)
    """Each entry installs [another Helm chart](addons.md). The key is a name of your choice."""
    manifests: dict[str, _manifests.Manifest] = pydantic.Field(default_factory=dict)
    """Each entry is [a Kubernetes object](manifests.md) to apply. The key is a name of your choice."""

    promotion: delivery.Promotion = pydantic.Field(default_factory=delivery.Promotion)
    """These settings say what another stack must show before its versions are promoted to this one."""
    deployments: delivery.Deployments | None = None
    """These settings configure this stack in Pulumi Deployments."""
    consent: consents.Consent = pydantic.Field(default_factory=consents.Consent)
    """These settings record what someone agreed to for one occasion, such as a maintenance window. A rollback never
    restores them."""
    allow: list[str] = pydantic.Field(default_factory=list)
    """Each entry is the token of a finding to [waive](guards.md#waivers), which turns that error into a warning."""

    @property
    def platform(self) -> site.Platform:
        return self.cluster.platform if self.cluster else "generic"

    def _components(self) -> list[tuple[_table.Row, Any]]:
        """Return the row and the settings of each of the stack's components in the table's order, add-ons last."""
        given = {field.alias: getattr(self, name) for name, field in type(self).model_fields.items()}
        built_in = [(row, given[row.key]) for row in _table.ROWS if given.get(row.key)]
        return [*built_in, *((_table.addon(name), args) for name, args in self.addons.items())]

    def _addon_keys(self) -> dict[str, str]:
        """Return the config key of each add-on, by the `namespace/name` of its release."""
        return {args._release_id(name): _table.addon(name).key for name, args in self.addons.items()}


def _model() -> type[Stack]:
    """Return the model that parses a config: `Stack`, with a field for each row that brings its own settings."""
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
