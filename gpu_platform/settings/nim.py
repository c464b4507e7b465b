"""Settings of NIM workloads: short for the usual case, with a raw `spec` for the rest."""

from typing import Annotated, Literal, Self

import pydantic

from . import fields

Image = Annotated[str, fields.matching(r"[\w.:/-]+:[\w][\w.-]*", "REPOSITORY:TAG")]


class Cache(fields.Model):
    image: Image | None = None
    """The NIM whose model to download from NGC."""
    size: str | None = None
    """Of its volume, such as 50Gi."""
    storage_class: str | None = None
    """Unset: the cluster's default."""
    access_mode: Literal["ReadWriteOnce", "ReadWriteMany"] = "ReadWriteOnce"
    """Replicas on several nodes need ReadWriteMany."""
    profiles: list[str] | None = None
    """The model's profiles to download."""
    spec: fields._Spec = pydantic.Field(default_factory=dict)
    """The NIMCache's own fields, over all of these."""

    @pydantic.model_validator(mode="after")
    def _whole(self) -> Self:
        for key, given, raw in (("image", self.image, "source"), ("size", self.size, "storage")):
            if not given and raw not in self.spec:
                raise fields.problem("is missing", f"{key}, or spec.{raw}", "set one of them", at=(key,))
        return self


class Autoscale(fields.Model):
    min_replicas: fields.Positive = 1
    """The fewest."""
    max_replicas: fields.Positive
    """The most. Metrics go under `spec.scale.hpa`."""


class Service(fields.Model):
    image: Image | None = None
    """The NIM."""
    cache: fields.Label | None = None
    """The NIMCache that holds its model."""
    profile: str | None = None
    """One of that cache's profiles."""
    gpus: fields.Count = 1
    """For each replica. Unset, it is none if `spec` asks for another accelerator, such as a MIG slice."""
    replicas: fields.Count | None = None
    """Unset: one, or as many as `autoscale` decides."""
    autoscale: Autoscale | None = None
    """In place of `replicas`."""
    env: dict[str, fields.VersionText] = pydantic.Field(default_factory=dict)
    """Variables, by name."""
    spec: fields._Spec = pydantic.Field(default_factory=dict)
    """The NIMService's own fields, over all of these. Its `env` is added to the one above."""

    @pydantic.model_validator(mode="after")
    def _whole(self) -> Self:
        if not self.image and "image" not in self.spec:
            raise fields.problem("is missing", "image, or spec.image", "set one of them", at=("image",))
        return self


class Pipeline(fields.Model):
    services: dict[fields.Label, Service] = pydantic.Field(default_factory=dict)
    """By name. They are switched on."""
    spec: fields._Spec = pydantic.Field(default_factory=dict)
    """The NIMPipeline's own fields. Its `services` come after those above."""


class Nim(fields.Model):
    namespace: fields.Label = "nim-service"
    """Where they run."""
    api_key: fields.Credential | None = None
    """A secretRef to an NGC key, of which the two Secrets that NIMs need are made."""
    auth_secret: fields.Name = "ngc-api-secret"
    """Without `apiKey`: the existing Secret that has NGC_API_KEY."""
    caches: dict[fields.Label, Cache] = pydantic.Field(default_factory=dict)
    """NIMCaches, by name."""
    services: dict[fields.Label, Service] = pydantic.Field(default_factory=dict)
    """NIMServices, by name."""
    pipelines: dict[fields.Label, Pipeline] = pydantic.Field(default_factory=dict)
    """NIMPipelines, by name."""
    parallel: fields.Positive = 2
    """How many services or pipelines change at a time."""
    timeout: fields.Positive = 3600
    """Seconds for each download and each rollout."""
    protect: bool = True
    """Refuse to delete a cache, and with it its model."""
