"""Settings of cert-manager, the GPU Operator and the NIM Operator."""

from typing import Literal, Self

import pydantic

from . import drivers, fields
from .pools import Pool

Quantities = dict[str, str | int | float]


class Installable(fields.Model):
    """A component of one chart, which we install unless it is `external`."""

    version: fields.Version | None = None
    """The component is installed at this exact chart version, with or without a `v`."""
    external: bool = False
    """If true, the component is installed some other way. The stack checks that it is there, and ignores its chart
    settings."""
    release_name: fields.Name | None = None
    """The Helm release gets this name. If unset, it gets the name in the vendor's guide."""
    repository: fields.Repository | None = None
    """The chart comes from this HTTPS or OCI repository instead of the usual one."""
    timeout: fields.Positive = 600
    """Helm waits this many seconds for the release to become ready, and for each hook."""
    values: fields.Values = pydantic.Field(default_factory=dict)
    """These raw Helm values go to the chart, and win over every other setting."""

    @pydantic.model_validator(mode="after")
    def _pinned_or_external(self) -> Self:
        if not self.external and not self.version:
            raise fields.problem(
                "no version is set",
                "",
                "Set `version` to an exact chart version, or set `external: true` if it is installed some other way.",
                at=("version",),
            )
        return self


class CertManager(Installable):
    namespace: fields.Label = "cert-manager"
    """cert-manager runs in this namespace."""
    replicas: fields.Count | None = None
    """Each of cert-manager's three Deployments runs this many pods."""


class Driver(fields.Model):
    version: fields.VersionText | None = None
    """The GPU nodes get this exact NVIDIA driver version. If unset, each chart version brings its own."""
    enabled: bool = True
    """If true, the GPU Operator installs the driver. Set it to false where the node image or the cloud brings one."""


class GpuOperator(Installable):
    namespace: fields.Label = "gpu-operator"
    """The GPU Operator runs in this namespace, which is labelled to admit privileged pods."""
    driver: Driver = pydantic.Field(default_factory=Driver)
    """These settings choose NVIDIA's driver for the GPU nodes."""
    rollout: drivers.Rollout | None = None
    """With these settings, drivers, MIG and sharing change on a canary first, and only on the nodes in `consent.nodes`.
    If unset, all nodes change."""
    pools: dict[fields.Label, Pool] | None = None
    """Each entry is a group of nodes with its own driver, MIG layout or sharing. The key is a name of your choice."""
    upgrade_crd: bool = pydantic.Field(default=True, alias="upgradeCRD")
    """If true, the chart's CRDs are upgraded with it. If false, only the missing ones are created."""

    @pydantic.model_validator(mode="after")
    def _has_the_chart(self) -> Self:
        if self.external and self.pools:
            raise fields.problem(
                "pools work through the chart's values, and the operator is external",
                "",
                "Remove gpuOperator.pools. Or remove gpuOperator.external, and run `gpuctl adopt`.",
                at=("pools",),
            )
        return self


class Logging(fields.Model):
    level: Literal["debug", "info", "warn", "error", "dpanic", "panic", "fatal"] | None = None
    """The operator logs messages of this level and above."""
    encoder: Literal["json", "console"] | None = None
    """The operator writes its log lines in this format."""
    stacktrace_level: Literal["info", "error", "panic"] | None = None
    """Messages of this level and above get a stack trace."""
    development: bool | None = None
    """If true, the operator's logger runs in development mode."""


class Resources(fields.Model):
    requests: Quantities | None = None
    """The operator's container requests these amounts, by resource, such as `cpu` and `memory`."""
    limits: Quantities | None = None
    """The operator's container is limited to these amounts, by resource, such as `cpu` and `memory`."""


class IssuedCertificate(fields.Model):
    issuer_type: Literal["selfsigned", "issuer", "clusterissuer"] = "selfsigned"
    """The webhook's certificate is self-signed, or is signed by an Issuer or a ClusterIssuer."""
    issuer_name: str | None = None
    """The issuer with this name signs the certificate. It is required unless `issuerType` is `selfsigned`."""
    dns_names: list[str] | None = None
    """The certificate has these DNS names instead of the chart's."""

    @pydantic.model_validator(mode="after")
    def _named(self) -> Self:
        if self.issuer_type != "selfsigned" and not self.issuer_name:
            raise fields.problem(
                f"issuerType is {self.issuer_type}, and no issuer is named",
                "",
                "Set issuerName to an existing issuer, or set issuerType to selfsigned.",
                at=("issuerName",),
            )
        return self


class OwnCertificate(fields.Model):
    name: str
    """The webhook's certificate is in the TLS Secret with this name."""
    ca_bundle: str
    """This is the CA that signed the certificate, in base64. Without it, the webhook would reject every NIM
    resource."""


class Tls(fields.Model):
    mode: Literal["cert-manager", "secret"] = "cert-manager"
    """The webhook's certificate comes from cert-manager, or from a Secret of your own."""
    cert_manager: IssuedCertificate | None = None
    """In the mode `cert-manager`, these settings say how the certificate is issued."""
    secret: OwnCertificate | None = None
    """In the mode `secret`, these settings name your own certificate."""

    @pydantic.model_validator(mode="after")
    def _fits_mode(self) -> Self:
        if (self.mode == "secret") != (self.secret is not None):
            raise fields.problem(
                f"the mode is {self.mode}, and {'a' if self.secret else 'no'} secret is named",
                "",
                "Set `mode: secret` together with secret.name and secret.caBundle, or remove all three.",
                at=("secret",),
            )
        return self


class AdmissionController(fields.Model):
    enabled: bool = False
    """If true, a webhook validates NIM resources as they are written."""
    tls: Tls | None = None
    """These settings say where the webhook's certificate comes from."""


class NimOperator(Installable):
    namespace: fields.Label = "nim-operator"
    """The NIM Operator runs in this namespace."""
    replicas: fields.Count | None = None
    """The NIM Operator runs this many pods."""
    logging: Logging | None = None
    """These settings control the NIM Operator's log."""
    resources: Resources | None = None
    """These are the requests and limits of the operator's own container, and not of the NIMs."""
    admission_controller: AdmissionController | None = None
    """These settings control the webhook that validates NIM resources."""
    upgrade_crd: bool = pydantic.Field(default=True, alias="upgradeCRD")
    """If true, the chart's CRDs are upgraded with it. If false, only the missing ones are created."""
