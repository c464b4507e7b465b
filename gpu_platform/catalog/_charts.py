"""charts.yaml and images.yaml: where each chart lives, and the images that come with it."""

from collections.abc import Mapping

from ._model import Facts, Sourced


class Chart(Sourced):
    release: str
    chart: str
    repository: str
    prefix: str
    images: Mapping[str, str]
    images_before: Mapping[str, Mapping[str, str]] = {}
    crd_switches: tuple[str, ...] = ()
    typed: Mapping[str, str] = {}
    own_images: tuple[str, ...] = ()


class LaunchedImage(Facts):
    at: str
    tag_at: str
    repository: str


class Envoy(Facts):
    repository: str
    tags: Mapping[str, str]


class Images(Sourced):
    defaults: Mapping[str, tuple[LaunchedImage, ...]]
    envoy: Envoy
    per_system: tuple[str, ...]
