"""systems.yaml, mig.yaml and cgpu.yaml: what the drivers need of a node."""

from collections.abc import Mapping

from ._model import Facts, Sourced


class SystemsWithImage(Sourced):
    ids: tuple[str, ...]


class CloudSystem(Sourced):
    nodes: str
    values: tuple[str, ...] = ()
    platform: str | None = None


class MajorOnly(Sourced):
    since: Mapping[str, str]


class Systems(Facts):
    driver_image: str
    with_image: SystemsWithImage
    without_image: Mapping[str, CloudSystem]
    os_images: Mapping[str, str]
    major_only: MajorOnly
    gpu_labels: Mapping[str, str]


class MigModel(Facts):
    product: str
    pci_ids: tuple[str, ...]
    profiles: Mapping[str, int]


class Mig(Sourced):
    models: tuple[MigModel, ...]


class CgpuRow(Facts):
    since: str


class DriverRow(CgpuRow):
    series: Mapping[int, str | None]


class FamilyRow(CgpuRow):
    adds: tuple[str, ...]


class ToolkitRow(CgpuRow):
    newest: str


class KernelRow(CgpuRow):
    newest: str
    excludes: int | None = None


class Cgpu(Sourced):
    versions: tuple[str, ...]
    driver: tuple[DriverRow, ...]
    family: tuple[FamilyRow, ...]
    toolkit: tuple[ToolkitRow, ...]
    kernel: tuple[KernelRow, ...]
