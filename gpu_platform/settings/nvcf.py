"""Settings of NVCF's control plane (`nvcf`) and compute plane (`nvca`)."""

import re
from typing import Annotated, Literal, Self

import pydantic

from . import fields, site

ClusterName = Annotated[
    str,
    fields.matching(
        r"[a-z0-9]([-a-z0-9]{0,30}[a-z0-9])?", "up to 32 lower-case letters, digits and inner hyphens; no dots"
    ),
]


StackName = Annotated[str, fields.matching(r"[\w.-]+(/[\w.-]+){0,2}", "a stack's name")]
Sha256 = Annotated[str, fields.matching("[0-9a-f]{64}", "64 hexadecimal digits")]


def _certificates(pem: str) -> str:
    from cryptography import x509

    try:
        x509.load_pem_x509_certificates(pem.encode())
        only_certificates = set(re.findall(r"-----BEGIN (.*?)-----", pem)) == {"CERTIFICATE"}
    except ValueError:
        only_certificates = False
    if not only_certificates:
        raise fields.problem(
            "the value is not certificates alone",
            "public CA certificates in PEM, with no private key",
            'Set it as "Workers\' trust" in docs/nvcf.md shows.',
        )
    return pem


class ReleaseOverride(fields.Model):
    enabled: bool = True
    """If false, the release is left out, even where the bundle has no switch for it."""
    version: fields.Version | None = None
    """The release gets this chart version instead of the bundle's."""
    values: fields.Values = pydantic.Field(default_factory=dict)
    """These raw Helm values go to the release's chart, and win over every other setting."""
    timeout: fields.Positive | None = None
    """Helm waits this many seconds for the release, instead of the bundle's timeout."""


class Plane(fields.Model):
    version: fields.Version | None = None
    """The plane is deployed at this NVCF version."""
    bundle: fields.Location | None = None
    """NVIDIA's Helmfile bundle is read from this archive, URL or folder. If unset, NVIDIA's archive of `version` is
    downloaded."""
    bundle_sha256: Sha256 | None = None
    """The bundle's archive must have this SHA-256 digest. Set it where the catalog's digest does not apply."""
    environment: fields.Environment = pydantic.Field(default_factory=dict)
    """This mapping is NVIDIA's environment file, with the same keys."""
    releases: dict[str, ReleaseOverride] = pydantic.Field(default_factory=dict)
    """Each entry overrides the bundle's settings for the release with that name."""

    @pydantic.model_validator(mode="after")
    def _pinned(self) -> Self:
        if not self.version and not self.bundle:
            raise fields.problem(
                "neither `version` nor `bundle` is set", "", "Set an NVCF version, a bundle, or both.", at=("version",)
            )
        return self


class CassandraPasswords(fields.Model):
    service_password: fields.Credential | None = None
    """This is a secretRef to the password with which NVCF's services log in to Cassandra. If unset, one is
    generated."""
    superuser_password: fields._CassandraPassword | None = None
    """This is a secretRef to the password of Cassandra's superuser, or the chart's default, `cassandra`, as plain text.
    If unset, one is generated."""


class FunctionRegistry(site.Login):
    artifact_types: list[Literal["CONTAINER", "HELM", "MODEL", "RESOURCE"]] = ["CONTAINER"]  # noqa: RUF012
    """Functions take these kinds of artifact from the registry. All entries together must name CONTAINER once and HELM
    once."""
    name: str | None = None
    """The credential has this name in NVCF. If unset, the name is made from the host."""
    description: str | None = None
    """NVCF's API shows this description with the credential."""
    tags: list[str] = pydantic.Field(default_factory=list)
    """NVCF's API shows these tags with the credential."""


class OtherVersion(fields.Model):
    version: fields.Version
    """The releases that stay behind or are held come from this NVCF version."""
    bundle: fields.Location | None = None
    """That version's bundle is read from this archive, URL or folder. If unset, it is read from `nvcf.bundle`, which
    must then be a folder of versions."""
    bundle_sha256: Sha256 | None = None
    """That version's archive must have this SHA-256 digest. Set it where the catalog's digest does not apply."""
    environment: fields.Environment | None = None
    """That version's releases get this environment. If unset, they get `nvcf.environment`."""
    releases: dict[str, ReleaseOverride] | None = None
    """That version's releases get these overrides. If unset, they get `nvcf.releases`."""


class Nvcf(Plane):
    cassandra: CassandraPasswords = pydantic.Field(default_factory=CassandraPasswords)
    """These settings hold Cassandra's passwords."""
    function_registries: list[FunctionRegistry] = pydantic.Field(default_factory=list)
    """NVCF's account gets these logins to the registries that its functions come from."""
    sidecar_login: site.Login | None = None
    """GPU clusters pull NVIDIA's sidecar images with this login. If unset, they use the login of the first pull
    secret."""
    protect: bool = True
    """If true, an update or a destroy that would delete Cassandra, OpenBao, NATS or a generated password is refused."""
    step: str | None = None
    """During an upgrade, the next update takes this step of NVIDIA's runbook. `gpuctl upgrade nvcf` sets it."""
    previous: OtherVersion | None = None
    """While `step` is set, the releases that the step has not reached stay at this earlier version."""
    hold: OtherVersion | None = None
    """After a rollback, Cassandra, OpenBao and NATS stay at this newer version, since their data cannot go back."""
    gpu_stacks: list[StackName] = pydantic.Field(default_factory=list)
    """These stacks have this control plane's GPU clusters. They are read when a runbook's step needs them upgraded
    first."""
    replace_open_bao_pods: bool = False
    """If true, OpenBao's pods are replaced after any change to them, as in a runbook's steps."""

    @pydantic.model_validator(mode="after")
    def _stepping(self) -> Self:
        if bool(self.step) != bool(self.previous) or (self.step and not self.version):
            raise fields.problem(
                "only some of an upgrade's settings are set",
                "",
                "Set nvcf.version, nvcf.step and nvcf.previous.version together, or remove the last two. "
                "`gpuctl upgrade nvcf` sets them for you.",
                at=("step",),
            )
        return self


class Registrar(fields.Model):
    context: fields.Context | None = None
    """This kubeconfig context reaches the control plane's cluster. If unset, the context of the control plane's stack
    is used."""
    kubeconfig: fields.Kubeconfig | None = None
    """This is the path of the kubeconfig for the control plane's cluster, or a secretRef to its content."""
    url: Annotated[str, fields.matching(r"https?://[^\s@/]+/?", "http(s)://HOST[:PORT]")] | None = None
    """Registration goes to this address of the Gateway's HTTP listener. Use it if you have no access to the control
    plane's cluster."""
    admin_token: fields.Credential | None = None
    """This is a secretRef to an NVCF admin token for the registration. If unset, one is minted for each operation."""


class Nvca(Plane):
    cluster_name: ClusterName
    """The GPU cluster is registered in NVCF under this name."""
    region: Annotated[str, fields.matching(r"[\w-]+", "a region such as us-east-1")] | None = None
    """The cluster is registered in this region, and the agent labels workloads and their telemetry with it. It is
    required unless `registration` is set."""
    nca_id: Annotated[str, fields.matching(r"[\w.-]+", "letters, digits, dots and hyphens")] = "nvcf-default"
    """The cluster is registered to the NVCF account with this ID."""
    control_plane: StackName | None = None
    """The cluster registers with the control plane of this stack. Leave it out if `nvcf` is in the same stack."""
    registrar: Registrar = pydantic.Field(default_factory=Registrar)
    """These settings say how registration reaches the control plane. If unset, it uses a port-forward through that
    cluster's API server."""
    registration: fields.Values = pydantic.Field(default_factory=dict)
    """If the cluster was registered elsewhere, put that registration's values file here, and the stack registers
    nothing."""
    trust_bundle: Annotated[str, pydantic.AfterValidator(_certificates)] | None = None
    """LLM workers verify the control plane with these root CA certificates, in PEM."""
    health_timeout: fields.Positive = 600
    """The NVCFBackend has this many seconds to become healthy, or the update fails."""

    @pydantic.model_validator(mode="after")
    def _registrable(self) -> Self:
        if not self.registration and not self.region:
            found = "the region is missing, and registration needs one"
            raise fields.problem(found, "", "Set nvca.region to a region such as us-east-1.", at=("region",))
        for key in ("clusterID", "clusterGroupID"):
            if self.registration and not self.registration.get(key):
                raise fields.problem(
                    f"the registration's {key} is missing",
                    "",
                    "Copy the whole register-values file into nvca.registration, with its capitalisation. "
                    "Or remove nvca.registration to have the cluster registered for you.",
                    at=("registration", key),
                )
        return self
