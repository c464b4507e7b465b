"""Settings of cert-manager, the GPU Operator and the NIM Operator."""

from typing import Annotated, Literal, Self

import pydantic

from . import fields

Count = Annotated[int, pydantic.Field(ge=0)]
Quantities = dict[str, str | int | float]


class Installable(fields.Model):
    """A component of one chart, which we install unless it is `external`."""

    version: fields.Version | None = None
    external: bool = False
    repository: fields.Repository | None = None
    timeout: Annotated[int, pydantic.Field(ge=1)] = 600
    values: fields.Values = pydantic.Field(default_factory=dict)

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
    replicas: Count | None = None


class Driver(fields.Model):
    version: fields.VersionText | None = None
    # False where the node image or the cloud brings the driver.
    enabled: bool = True


class GpuOperator(Installable):
    namespace: fields.Label = "gpu-operator"
    driver: Driver = pydantic.Field(default_factory=Driver)
    upgrade_crd: bool = pydantic.Field(default=True, alias="upgradeCRD")


class Logging(fields.Model):
    level: Literal["debug", "info", "warn", "error", "dpanic", "panic", "fatal"] | None = None
    encoder: Literal["json", "console"] | None = None
    stacktrace_level: Literal["info", "error", "panic"] | None = None
    development: bool | None = None


class Resources(fields.Model):
    requests: Quantities | None = None
    limits: Quantities | None = None


class IssuedCertificate(fields.Model):
    issuer_type: Literal["selfsigned", "issuer", "clusterissuer"] = "selfsigned"
    issuer_name: str | None = None
    dns_names: list[str] | None = None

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
    # The chart does not insist on it, but without it the webhook rejects every NIM resource.
    ca_bundle: str


class Tls(fields.Model):
    mode: Literal["cert-manager", "secret"] = "cert-manager"
    cert_manager: IssuedCertificate | None = None
    secret: OwnCertificate | None = None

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
    tls: Tls | None = None


class NimOperator(Installable):
    namespace: fields.Label = "nim-operator"
    replicas: Count | None = None
    logging: Logging | None = None
    resources: Resources | None = None
    admission_controller: AdmissionController | None = None
    upgrade_crd: bool = pydantic.Field(default=True, alias="upgradeCRD")
