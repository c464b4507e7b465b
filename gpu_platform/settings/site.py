"""What all components of a stack share: the cluster, and where charts and images come from."""

from typing import Literal, Self

import pydantic

from . import fields

Platform = Literal["generic", "eks", "gke", "aks", "openshift", "tkgs"]


class Cluster(fields.Model):
    context: fields.Context
    platform: Platform = "generic"
    # A path, or a secretRef to the file's content. Unset: KUBECONFIG, then ~/.kube/config.
    kubeconfig: fields.Kubeconfig | None = None


class Charts(fields.Model):
    """One place that holds every chart."""

    folder: fields.Location | None = None
    repository: fields.Repository | None = None

    @pydantic.model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.folder and self.repository:
            raise fields.problem("found both folder and repository", "one of them", "remove the other")
        return self


class Login(fields.Model):
    host: fields.Host
    username: str
    password: fields.Credential


class PullSecret(fields.Model):
    """With a login we create it in each namespace; with a name alone it must be there already."""

    name: fields.Name
    login: Login | None = None
