"""Settings of NIM workloads: short for the usual case, with a raw `spec` for the rest."""

from typing import Annotated, Literal, Self

import pydantic

from . import fields

Image = Annotated[str, fields.matching(r"[\w.:/-]+:[\w][\w.-]*", "REPOSITORY:TAG")]


class Cache(fields.Model):
    image: Image | None = None
    """The cache downloads the model of this NIM image from NGC."""
    size: str | None = None
    """The cache's volume has this size, such as 50Gi."""
    storage_class: str | None = None
    """The cache's volume has this storage class. If unset, it has the cluster's default class."""
    access_mode: Literal["ReadWriteOnce", "ReadWriteMany"] = "ReadWriteOnce"
    """The cache's volume has this access mode. Replicas on several nodes need ReadWriteMany."""
    profiles: list[str] | None = None
    """The cache downloads these profiles of the model."""
    spec: fields._Spec = pydantic.Field(default_factory=dict)
    """These raw fields of the NIMCache's spec win over the cache's other settings."""

    @pydantic.model_validator(mode="after")
    def _whole(self) -> Self:
        for key, given, raw in (("image", self.image, "source"), ("size", self.size, "storage")):
            if not given and raw not in self.spec:
                raise fields.problem(f"the cache's {key} is missing", "", f"Set `{key}` or spec.{raw}.", at=(key,))
        return self


class Autoscale(fields.Model):
    min_replicas: fields.Positive = 1
    """The autoscaler keeps at least this many replicas."""
    max_replicas: fields.Positive
    """The autoscaler runs at most this many replicas. Its metrics go under `spec.scale.hpa`."""


class Service(fields.Model):
    image: Image | None = None
    """The service runs this NIM image, written as REPOSITORY:TAG."""
    cache: fields.Label | None = None
    """The service loads its model from the NIMCache with this name."""
    profile: str | None = None
    """The service uses this one of its cache's model profiles."""
    gpus: fields.Count = 1
    """Each replica gets this many GPUs. If unset, it gets none where `spec` asks for another accelerator, such as a MIG
    slice."""
    replicas: fields.Count | None = None
    """The service runs this many replicas. If unset, it runs one, or as many as `autoscale` decides."""
    autoscale: Autoscale | None = None
    """An autoscaler chooses the number of replicas within these limits. Use it instead of `replicas`."""
    env: dict[str, fields.VersionText] = pydantic.Field(default_factory=dict)
    """The NIM's container gets these environment variables, by name."""
    spec: fields._Spec = pydantic.Field(default_factory=dict)
    """These raw fields of the NIMService's spec win over the service's other settings. A `spec.env` is added to
    `env`."""

    @pydantic.model_validator(mode="after")
    def _whole(self) -> Self:
        if not self.image and "image" not in self.spec:
            raise fields.problem("the service's image is missing", "", "Set `image` or spec.image.", at=("image",))
        return self


class Pipeline(fields.Model):
    services: dict[fields.Label, Service] = pydantic.Field(default_factory=dict)
    """The pipeline runs these services, by name. Each of them is switched on."""
    spec: fields._Spec = pydantic.Field(default_factory=dict)
    """These are raw fields of the NIMPipeline's spec. Its `spec.services` come after those of `services`."""


class Nim(fields.Model):
    namespace: fields.Label = "nim-service"
    """All NIM caches, services and pipelines are in this namespace."""
    api_key: fields.Credential | None = None
    """This is a secretRef to an NGC API key. The two Secrets that NIMs need, for images and for models, are made from
    it."""
    auth_secret: fields.Name = "ngc-api-secret"
    """If `apiKey` is unset, NIMs read NGC_API_KEY from the existing Secret with this name."""
    caches: dict[fields.Label, Cache] = pydantic.Field(default_factory=dict)
    """Each entry is a NIMCache, which downloads a model to a volume. The key is its name."""
    services: dict[fields.Label, Service] = pydantic.Field(default_factory=dict)
    """Each entry is a NIMService, which serves a model. The key is its name."""
    pipelines: dict[fields.Label, Pipeline] = pydantic.Field(default_factory=dict)
    """Each entry is a NIMPipeline, which is a group of services. The key is its name."""
    parallel: fields.Positive = 2
    """This many services or pipelines change at a time."""
    timeout: fields.Positive = 3600
    """Each model download and each service's rollout has this many seconds to finish."""
    protect: bool = True
    """If true, an update or a destroy that would delete a cache, and with it its model, is refused."""
