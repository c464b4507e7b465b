"""Settings of cert-manager, the GPU Operator and the NIM Operator."""

from typing import Literal, Self

import pydantic

from . import drivers, fields
from .pools import Pool

Quantities = dict[str, str | int | float]


class Installable(fields.Model):
    """A component of one chart, which we install unless it is `external`."""

    version: fields.Version | None = None
    """The chart's exact version, with or without a `v`."""
    external: bool = False
    """It is installed some other way. Its presence is checked, and its chart settings are not used."""
    release_name: fields.Name | None = None
    """Helm's name for it, where that is not the one in the vendor's guide."""
    repository: fields.Repository | None = None
    """Its own chart repository."""
    timeout: fields.Positive = 600
    """Seconds for Helm's wait, and for each hook."""
    values: fields.Values = pydantic.Field(default_factory=dict)
    """Raw chart values, over everything else."""

    @pydantic.model_validator(mode="after")
    def _pinned_or_external(self) -> Self:
        if not self.external and not self.version:
            raise fields.problem(
                "found no version",
                "an exact chart version, or `external: true` if it is installed some other way",
                "set one of the two",
                at=("version",),
            )
        return self


class CertManager(Installable):
    namespace: fields.Label = "cert-manager"
    """Where it runs."""
    replicas: fields.Count | None = None
    """Of each of its three Deployments."""


class Driver(fields.Model):
    version: fields.VersionText | None = None
    """The exact driver version."""
    enabled: bool = True
    """False where the node image or the cloud brings the driver."""


class GpuOperator(Installable):
    namespace: fields.Label = "gpu-operator"
    """Where it runs. It is labelled for privileged pods."""
    driver: Driver = pydantic.Field(default_factory=Driver)
    """NVIDIA's driver on each GPU node."""
    rollout: drivers.Rollout | None = None
    """Change drivers, MIG and sharing canary first, on the nodes of `consent.nodes`. Unset: all nodes change."""
    pools: dict[fields.Label, Pool] | None = None
    """Groups of nodes with a driver, a MIG layout or sharing of their own, by a name of your choice."""
    upgrade_crd: bool = pydantic.Field(default=True, alias="upgradeCRD")
    """With false, only missing CRDs are created."""

    @pydantic.model_validator(mode="after")
    def _has_the_chart(self) -> Self:
        if self.external and self.pools:
            raise fields.problem(
                "is set, and the operator is external",
                "pools of an operator that this stack installs, since they need its chart's values",
                "remove them; or remove `external`, and run `gpuctl adopt`",
                at=("pools",),
            )
        return self


class Logging(fields.Model):
    level: Literal["debug", "info", "warn", "error", "dpanic", "panic", "fatal"] | None = None
    """The least that is logged."""
    encoder: Literal["json", "console"] | None = None
    """The form of a line."""
    stacktrace_level: Literal["info", "error", "panic"] | None = None
    """The least that gets a stack trace."""
    development: bool | None = None
    """The logger's development mode."""


class Resources(fields.Model):
    requests: Quantities | None = None
    """By resource."""
    limits: Quantities | None = None
    """By resource."""


class IssuedCertificate(fields.Model):
    issuer_type: Literal["selfsigned", "issuer", "clusterissuer"] = "selfsigned"
    """Who signs it."""
    issuer_name: str | None = None
    """Needed unless it is self-signed."""
    dns_names: list[str] | None = None
    """In place of the chart's."""

    @pydantic.model_validator(mode="after")
    def _named(self) -> Self:
        if self.issuer_type != "selfsigned" and not self.issuer_name:
            raise fields.problem(
                f"found issuerType {self.issuer_type} without a name",
                "the name of an existing issuer",
                "set issuerName, or use issuerType selfsigned",
                at=("issuerName",),
            )
        return self


class OwnCertificate(fields.Model):
    name: str
    """The TLS Secret."""
    ca_bundle: str
    """Its CA, in base64. Without it the webhook would reject every NIM resource."""


class Tls(fields.Model):
    mode: Literal["cert-manager", "secret"] = "cert-manager"
    """Where the certificate comes from."""
    cert_manager: IssuedCertificate | None = None
    """For the mode `cert-manager`."""
    secret: OwnCertificate | None = None
    """For the mode `secret`."""

    @pydantic.model_validator(mode="after")
    def _fits_mode(self) -> Self:
        if (self.mode == "secret") != (self.secret is not None):
            raise fields.problem(
                f"found mode {self.mode} {'with' if self.secret else 'without'} a secret",
                "mode secret together with secret.name and secret.caBundle, or neither",
                "set both, or remove both",
                at=("secret",),
            )
        return self


class AdmissionController(fields.Model):
    enabled: bool = False
    """Validate NIM resources as they are written."""
    tls: Tls | None = None
    """The webhook's certificate."""


class NimOperator(Installable):
    namespace: fields.Label = "nim-operator"
    """Where it runs."""
    replicas: fields.Count | None = None
    """Of the operator."""
    logging: Logging | None = None
    """The operator's log."""
    resources: Resources | None = None
    """The operator's own."""
    admission_controller: AdmissionController | None = None
    """Its webhook."""
    upgrade_crd: bool = pydantic.Field(default=True, alias="upgradeCRD")
    """With false, only missing CRDs are created."""
