"""Settings of how updates reach a stack: promotion, and Pulumi Deployments."""

import datetime
from typing import Annotated

import pydantic

from . import fields

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class Promotion(fields.Model):
    # How long the source stack must have run unchanged.
    soak: Annotated[str, fields.matching(r"\d{1,6}[smhd]", "a number and s, m, h or d, such as 24h")] = "0s"

    @property
    def soak_time(self) -> datetime.timedelta:
        return datetime.timedelta(seconds=int(self.soak[:-1]) * _SECONDS[self.soak[-1]])


class AwsOidc(fields.Model):
    role_arn: str
    session_name: str = "gpu-platform"


class GcpOidc(fields.Model):
    project_id: fields.VersionText
    workload_pool_id: str
    provider_id: str
    service_account: str


class AzureOidc(fields.Model):
    client_id: str
    tenant_id: str
    subscription_id: str


class Oidc(fields.Model):
    aws: AwsOidc | None = None
    gcp: GcpOidc | None = None
    azure: AzureOidc | None = None


class Deployments(fields.Model):
    repository: Annotated[str, fields.matching(r"[\w.-]+/[\w.-]+", "a GitHub repository, as OWNER/NAME")]
    branch: str = "main"
    directory: str | None = None
    # Off for a stack that must follow another: a merge would deploy both at once.
    deploy_on_merge: bool = True
    drift_cron: Annotated[str, fields.matching(r"(\S+ ){4}\S+", "five cron fields")] | None = "0 */6 * * *"
    oidc: Oidc | None = None
    # A private cluster needs runners of your own.
    agent_pool_id: str | None = None
    # Run after ours; for writing a kubeconfig.
    pre_run_commands: list[str] = pydantic.Field(default_factory=list)
