"""What all components of a stack share: the cluster, and where charts and images come from."""

from typing import Literal, Self

import pydantic

from . import fields

Platform = Literal["generic", "eks", "gke", "aks", "openshift", "tkgs"]


class Cluster(fields.Model):
    context: fields.Context | None = None
    """The kubeconfig context. It is required, unless your own program hands over a kubeconfig."""
    platform: Platform = "generic"
    """Picks a preset."""
    kubeconfig: fields.Kubeconfig | None = None
    """A path, or a secretRef to the file's content. Unset: KUBECONFIG, then ~/.kube/config."""

    @pydantic.model_validator(mode="after")
    def _has_context(self) -> Self:
        if not self.context and self.model_fields_set != {"platform"}:
            raise fields.problem("is missing", "a context of your kubeconfig", "set it", at=("context",))
        return self


class Charts(fields.Model):
    """One place that holds every chart."""

    folder: fields.Location | None = None
    """Of archives or unpacked charts."""
    repository: fields.Repository | None = None
    """An HTTPS or OCI repository."""

    @pydantic.model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.folder and self.repository:
            raise fields.problem("found both folder and repository", "one of them", "remove the other")
        return self


class Login(fields.Model):
    host: fields.Host
    """The registry or repository."""
    username: str
    """For NGC, `$oauthtoken`."""
    password: fields.Credential
    """A secretRef."""


class PullSecret(fields.Model):
    name: fields.Name
    """The Secret's name."""
    login: Login | None = None
    """With it, the Secret is created in each namespace; without, it must be there."""


class Verify(fields.Model):
    images: bool = False
    """Ask the registries for each image that an update brings in, and refuse the update if one is missing."""
    after_update: bool = False
    """End each update with the checks of `gpuctl verify`, for what it changed."""
    timeout: fields.Count = 600
    """Seconds for which those checks are tried again while one fails."""
    on_failure: Literal["fail", "warn"] = "fail"
    """What a failed check does to the update. Either way, the next update checks again."""
