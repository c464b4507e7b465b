"""Settings of how updates reach a stack: promotion, and Pulumi Deployments."""

import datetime
import re
from typing import Annotated

import pydantic

from . import fields

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_Duration = Annotated[str, fields.matching(r"(?=.)(\d+h)?(\d+m)?(\d+s)?", "hours, minutes and seconds, such as 4h30m")]
_Variable = Annotated[str, fields.matching(r"[A-Za-z_][A-Za-z0-9_]*", "the name of an environment variable")]


def _seconds(duration: str) -> int:
    return sum(int(number) * _SECONDS[unit] for number, unit in re.findall(r"(\d+)(\w)", duration))


class Promotion(fields.Model):
    soak: Annotated[str, fields.matching(r"\d{1,6}[smhd]", "a number and s, m, h or d, such as 24h")] = "0s"
    """Versions are promoted to this stack only after the source stack, and the wave before this stack, have run
    unchanged for this long, such as `24h`."""
    after: list[str] = pydantic.Field(default_factory=list)
    """These stacks come before this one in `gpuctl promote`, `gpuctl stacks` and the deploy workflow."""

    @property
    def soak_time(self) -> datetime.timedelta:
        return datetime.timedelta(seconds=_seconds(self.soak))


class AwsOidc(fields.Model):
    role_arn: str
    """The runner assumes the IAM role with this ARN."""
    session_name: str = "gpu-platform"
    """The runner's session of the role gets this name."""
    duration: _Duration | None = None
    """The AWS login lasts this long, such as `6h`, which the role's maximum session duration must allow. If unset, it
    lasts an hour."""


class GcpOidc(fields.Model):
    project_id: fields.VersionText
    """This is the number of the Google Cloud project that has the workload identity pool."""
    workload_pool_id: str
    """The runner logs in through the workload identity pool with this ID."""
    provider_id: str
    """This is the ID of the pool's identity provider that trusts Pulumi Cloud."""
    service_account: str
    """The runner acts as this service account."""
    token_lifetime: _Duration | None = None
    """The Google Cloud login lasts this long, such as `6h`. Beyond an hour, an organization policy must allow it. If
    unset, it lasts an hour."""


class AzureOidc(fields.Model):
    client_id: str
    """The runner logs in as the application with this client ID."""
    tenant_id: str
    """This is the ID of the tenant that has the application."""
    subscription_id: str
    """The runner works in the Azure subscription with this ID."""


class Oidc(fields.Model):
    aws: AwsOidc | None = None
    """The runner logs in to AWS with these settings."""
    gcp: GcpOidc | None = None
    """The runner logs in to Google Cloud with these settings."""
    azure: AzureOidc | None = None
    """The runner logs in to Azure with these settings."""


class Deployments(fields.Model):
    repository: Annotated[str, fields.matching(r"[\w.-]+/[\w.-]+", "a GitHub repository, as OWNER/NAME")]
    """Pulumi Deployments checks the project out from this GitHub repository, written as OWNER/NAME."""
    branch: str = "main"
    """Pulumi Deployments deploys this branch."""
    directory: str | None = None
    """The project is in this folder of the repository. If unset, it is at the top."""
    deploy_on_merge: bool = True
    """If true, each merge to the branch deploys this stack. Set it to false for a stack that must follow another, or a
    merge would deploy both at once."""
    drift_cron: Annotated[str, fields.matching(r"(\S+ ){4}\S+", "five cron fields")] | None = "0 */6 * * *"
    """Pulumi Deployments looks for drift on this cron schedule. With null, it never does."""
    oidc: Oidc | None = None
    """The runner logs in to your cloud by OpenID Connect with these settings."""
    agent_pool_id: str | None = None
    """Deployments run on your own runners in the pool with this ID, which a private cluster needs."""
    pre_run_commands: list[str] = pydantic.Field(default_factory=list)
    """The runner runs these commands after the platform's own setup and before Pulumi, for example to write a
    kubeconfig."""
    variables: dict[_Variable, str] = pydantic.Field(default_factory=dict)
    """The runner gets these environment variables. Give a secret one as a secretRef."""
    image: str | None = None
    """The runner uses this container image, such as one with your cloud's CLI. It must have Pulumi, and Python 3.11 or
    newer."""
