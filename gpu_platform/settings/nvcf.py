"""Settings of NVCF's control plane (`nvcf`) and compute plane (`nvca`)."""

from typing import Annotated, Literal, Self

import pydantic

from . import fields, site

ClusterName = Annotated[
    str,
    fields.matching(
        r"[a-z0-9]([-a-z0-9]{0,30}[a-z0-9])?", "up to 32 lower-case letters, digits and inner hyphens; no dots"
    ),
]


class ReleaseOverride(fields.Model):
    version: fields.Version | None = None
    values: fields.Values = pydantic.Field(default_factory=dict)
    timeout: Annotated[int, pydantic.Field(ge=1)] | None = None


class Plane(fields.Model):
    version: fields.Version | None = None
    # An archive, its URL, or a folder: a stack's own, or one above it.
    bundle: fields.Location | None = None
    bundle_sha256: Annotated[str, fields.matching("[0-9a-f]{64}", "64 hexadecimal digits")] | None = None
    environment: fields.Environment = pydantic.Field(default_factory=dict)
    releases: dict[str, ReleaseOverride] = pydantic.Field(default_factory=dict)

    @pydantic.model_validator(mode="after")
    def _pinned(self) -> Self:
        if not self.version and not self.bundle:
            raise fields.problem(
                "found neither version nor bundle", "a product version, a bundle, or both", "set one", at=("version",)
            )
        return self


class CassandraPasswords(fields.Model):
    """What is not given is generated."""

    service_password: fields.Credential | None = None
    superuser_password: fields.Credential | None = None


class FunctionRegistry(site.Login):
    artifact_types: list[Literal["CONTAINER", "HELM", "MODEL", "RESOURCE"]] = ["CONTAINER"]  # noqa: RUF012
    name: str | None = None


class Nvcf(Plane):
    cassandra: CassandraPasswords = pydantic.Field(default_factory=CassandraPasswords)
    function_registries: list[FunctionRegistry] = pydantic.Field(default_factory=list)
    # Pulls NVIDIA's sidecars on GPU clusters. Unset: the first pull secret's login.
    sidecar_login: site.Login | None = None
    protect: bool = True


class Registrar(fields.Model):
    """How to reach the control plane to register. By default, by port-forward through its API server."""

    context: fields.Context | None = None
    kubeconfig: fields.Kubeconfig | None = None
    # The Gateway's HTTP listener, for those who have no access to the control plane's cluster.
    url: Annotated[str, fields.matching(r"https?://[^\s@/]+/?", "http(s)://HOST[:PORT]")] | None = None
    admin_token: fields.Credential | None = None


class Nvca(Plane):
    cluster_name: ClusterName
    region: Annotated[str, fields.matching(r"[\w-]+", "a region such as us-east-1")] | None = None
    nca_id: Annotated[str, fields.matching(r"[\w.-]+", "letters, digits, dots and hyphens")] = "nvcf-default"
    control_plane: Annotated[str, fields.matching(r"[\w.-]+(/[\w.-]+){0,2}", "a stack's name")] | None = None
    registrar: Registrar = pydantic.Field(default_factory=Registrar)
    # The values file of a registration made elsewhere.
    registration: fields.Values = pydantic.Field(default_factory=dict)
    health_timeout: Annotated[int, pydantic.Field(ge=1)] = 600

    @pydantic.model_validator(mode="after")
    def _registrable(self) -> Self:
        if not self.registration and not self.region:
            raise fields.problem("is missing", "a region such as us-east-1", "set it", at=("region",))
        for key in ("clusterID", "clusterGroupID"):
            if self.registration and not self.registration.get(key):
                raise fields.problem(
                    "is missing",
                    "the whole register-values file, with its capitalisation",
                    "copy it in, or remove `registration` to have the cluster registered for you",
                    at=("registration", key),
                )
        return self


class Consent(fields.Model):
    """What someone agreed to for one occasion. Rollback never restores it."""

    # The name of a cluster that is already registered, and whose record this one may take over.
    adopt_registration: str | None = None
    # The NVCF version whose database volumes have been backed up, before a step away from it.
    volumes_backed_up: fields.Version | None = None
