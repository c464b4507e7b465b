"""What all components of a stack share: the cluster, and where charts and images come from."""

from typing import Literal, Self

import pydantic

from . import fields

Platform = Literal["generic", "eks", "gke", "aks", "openshift", "tkgs"]


class Cluster(fields.Model):
    context: fields.Context | None = None
    """The stack deploys to this kubeconfig context. It is required, unless your own program hands over a kubeconfig."""
    platform: Platform = "generic"
    """The charts get the [preset](configuration.md#presets) for this kind of cluster."""
    kubeconfig: fields.Kubeconfig | None = None
    """This is the path of the kubeconfig, or a secretRef to its content. If unset, KUBECONFIG is used, and then
    ~/.kube/config."""

    @pydantic.model_validator(mode="after")
    def _has_context(self) -> Self:
        if not self.context and self.model_fields_set != {"platform"}:
            next_step = "Set cluster.context to a name that `kubectl config get-contexts` lists."
            raise fields.problem("the context is missing", "", next_step, at=("context",))
        return self


class Charts(fields.Model):
    """These settings name one place that holds every chart."""

    folder: fields.Location | None = None
    """Every chart comes from this folder, which holds chart archives or unpacked charts."""
    repository: fields.Repository | None = None
    """Every chart comes from this HTTPS or OCI repository."""

    @pydantic.model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.folder and self.repository:
            raise fields.problem("both `folder` and `repository` are set", "", "Remove one of them.")
        return self


class Login(fields.Model):
    host: fields.Host
    """The login is for the registry or chart repository on this host."""
    username: str
    """This is the user name of the login. For NGC, it is `$oauthtoken`."""
    password: fields.Credential
    """This is a secretRef to the login's password or API key."""


class PullSecret(fields.Model):
    name: fields.Name
    """Pods pull images with the Secret of this name."""
    login: Login | None = None
    """The Secret is created from this login in each namespace. If unset, the Secret must be there already."""


class Verify(fields.Model):
    images: bool = False
    """If true, the registries are asked for each image that an update brings in, and the update is refused if one is
    missing."""
    after_update: bool = False
    """If true, each update ends with the checks of `gpuctl verify` for what it changed."""
    timeout: fields.Count = 600
    """While a check after the update fails, the checks are tried again for this many seconds."""
    on_failure: Literal["fail", "warn"] = "fail"
    """A check that still fails makes the update fail, or only warn. Either way, the next update checks again."""
