"""The whole config of one stack. A component whose key is absent is not installed."""

from typing import Annotated

import pydantic

from . import delivery, fields, operators, site
from . import gateway as gateways
from . import nvcf as planes

PROJECT = "gpu-platform"


class Stack(fields.Model):
    cluster: site.Cluster | None = None
    mirror: fields.Registry | None = None
    charts: site.Charts = pydantic.Field(default_factory=site.Charts)
    # By `chart@version`. `gpuctl promote` writes them.
    chart_digests: dict[str, Annotated[str, fields.matching("sha256:[0-9a-f]{64}", "sha256: and 64 digits")]] = (
        pydantic.Field(default_factory=dict)
    )
    logins: list[site.Login] = pydantic.Field(default_factory=list)
    pull_secrets: list[site.PullSecret] = pydantic.Field(default_factory=list)

    cert_manager: operators.CertManager | None = None
    gpu_operator: operators.GpuOperator | None = None
    nim_operator: operators.NimOperator | None = None
    gateway: gateways.Gateway | None = None
    nvcf: planes.Nvcf | None = None
    nvca: planes.Nvca | None = None

    promotion: delivery.Promotion = pydantic.Field(default_factory=delivery.Promotion)
    deployments: delivery.Deployments | None = None
    consent: planes.Consent = pydantic.Field(default_factory=planes.Consent)
    allow: list[str] = pydantic.Field(default_factory=list)

    @property
    def platform(self) -> site.Platform:
        return self.cluster.platform if self.cluster else "generic"


COMPONENTS = ("certManager", "gpuOperator", "nimOperator", "gateway", "nvcf", "nvca")
