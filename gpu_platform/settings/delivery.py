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
    """How long the source stack must have run unchanged, such as `24h`."""
    after: list[str] = pydantic.Field(default_factory=list)
    """The stacks that `gpuctl stacks`, and so the deploy workflow, put before this one."""

    @property
    def soak_time(self) -> datetime.timedelta:
        return datetime.timedelta(seconds=_seconds(self.soak))


class AwsOidc(fields.Model):
    role_arn: str
    """The role to assume."""
    session_name: str = "gpu-platform"
    """The name of the role's session."""
    duration: _Duration | None = None
    """How long the login lasts, such as `6h`. The role's maximum session duration must allow it. Unset: an hour."""


class GcpOidc(fields.Model):
    project_id: fields.VersionText
    """The project's number."""
    workload_pool_id: str
    """The workload identity pool."""
    provider_id: str
    """The pool's provider."""
    service_account: str
    """The account to act as."""
    token_lifetime: _Duration | None = None
    """How long the login lasts, such as `6h`. Beyond an hour, an organization policy must allow it. Unset: an hour."""


class AzureOidc(fields.Model):
    client_id: str
    """The application's ID."""
    tenant_id: str
    """The tenant's ID."""
    subscription_id: str
    """The subscription's ID."""


class Oidc(fields.Model):
    aws: AwsOidc | None = None
    """Log in to AWS."""
    gcp: GcpOidc | None = None
    """Log in to Google Cloud."""
    azure: AzureOidc | None = None
    """Log in to Azure."""


class Deployments(fields.Model):
    repository: Annotated[str, fields.matching(r"[\w.-]+/[\w.-]+", "a GitHub repository, as OWNER/NAME")]
    """The GitHub repository, as OWNER/NAME."""
    branch: str = "main"
    """The branch to deploy."""
    directory: str | None = None
    """The project's folder in the repository."""
    deploy_on_merge: bool = True
    """Off for a stack that must follow another: a merge would deploy both at once."""
    drift_cron: Annotated[str, fields.matching(r"(\S+ ){4}\S+", "five cron fields")] | None = "0 */6 * * *"
    """When to look for drift; null for never."""
    oidc: Oidc | None = None
    """The runner's cloud login."""
    agent_pool_id: str | None = None
    """Runners of your own, which a private cluster needs."""
    pre_run_commands: list[str] = pydantic.Field(default_factory=list)
    """Run after ours; for writing a kubeconfig."""
    variables: dict[_Variable, str] = pydantic.Field(default_factory=dict)
    """The runner's environment variables. Give a secret one as a secretRef."""
    image: str | None = None
    """The runner's image, such as one with your cloud's CLI. It needs Pulumi, and Python 3.11 or newer."""
