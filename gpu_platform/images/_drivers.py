"""The images that the GPU Operator pulls on a node, whose tags it completes with the node's operating system."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping

from .. import catalog
from ..cluster import observed
from ..data import trees, versions
from . import references

_NFD = "feature.node.kubernetes.io/"
# The parts of a ClusterPolicy whose images are per system, by the workload of the nodes that run them.
_PARTS = {"container": ("driver", "gds", "gdrcopy"), "vm-vgpu": ("vgpuManager",)}


@dataclasses.dataclass(frozen=True)
class System:
    # ID and VERSION_ID of /etc/os-release; each is empty where it is not known.
    id: str
    version: str
    # The system's name as messages show it.
    name: str

    def tag(self, operator: str) -> str | None:
        if not (self.id and self.version):
            return None
        major, since = self.version.partition(".")[0], catalog.systems().major_only.since
        first = since.get(self.id + major) or since.get(self.id)
        return self.id + (major if first and versions.line(operator) >= versions.line(first) else self.version)


@dataclasses.dataclass(frozen=True)
class Pull:
    node: observed.Node
    # Its key in the chart's values.
    part: str
    # It keeps references.SYSTEM where the node does not tell its system's version.
    image: str
    # A ClusterPolicy gives all nodes the tag of one of them. An NVIDIADriver gives each its own.
    shared_tag: bool

    @property
    def by_digest(self) -> bool:
        return "sha256:" in self.image


def system(node: observed.Node) -> System:
    known, version = (node.labels.get(f"{_NFD}system-os_release.{field}", "") for field in ("ID", "VERSION_ID"))
    if known:
        return System(known, version, node.os_image or f"{known} {version}".strip())
    for known, pattern in catalog.systems().os_images.items():
        if match := re.match(pattern, node.os_image):
            return System(known, match.groupdict().get("version", ""), node.os_image)
    return System("", "", node.os_image)


def has_gpus(node: observed.Node) -> bool:
    signs = catalog.systems().gpu_labels
    labelled = any(re.fullmatch(pattern, node.labels.get(label, "")) for label, pattern in signs.items())
    return (labelled or node.offers_gpus) and node.labels.get("kubernetes.io/os", "linux") == "linux"


def pulls(objects: Iterable[trees.Tree], operator: str, nodes: Iterable[observed.Node]) -> list[Pull]:
    """Return the images that an operator of that version would pull for these objects, if every node has GPUs."""
    owners = [item for item in objects if item["kind"] in ("ClusterPolicy", "NVIDIADriver")]
    found = []
    for node in filter(_wants_a_driver, nodes):
        for owner in _owners_of(owners, node):
            for part, spec in _specs(owner, node).items():
                if image := _image(spec, node, operator):
                    found.append(Pull(node, part, image, shared_tag=owner["kind"] == "ClusterPolicy"))
    return found


def _owners_of(owners: list[trees.Tree], node: observed.Node) -> list[trees.Tree]:
    """Return the objects that may give the node a driver. The default NVIDIADriver gets it only if no other does."""
    others = [owner for owner in owners if not trees.get(owner, "spec.default")]
    return others if any(owner["kind"] == "NVIDIADriver" and _specs(owner, node) for owner in others) else owners


def without_drivers(objects: Iterable[trees.Tree]) -> Iterator[trees.Tree]:
    """Yield the objects without the images that `pulls` covers."""
    for item in objects:
        if item["kind"] == "NVIDIADriver":
            yield {"kind": item["kind"], "manager": trees.get(item, "spec.manager")}
        elif item["kind"] == "ClusterPolicy":
            yield trees.merge(item, {"spec": {part: {"version": ""} for part in catalog.images().per_system}})
        else:
            yield item


def _wants_a_driver(node: observed.Node) -> bool:
    # The driver's pod writes `pre-installed` where it finds a driver on the host.
    switches = (node.labels.get(f"nvidia.com/gpu.deploy.{name}") for name in ("driver", "operands"))
    return not any(switch in ("false", "pre-installed") for switch in switches)


def _specs(owner: trees.Tree, node: observed.Node) -> dict[str, trees.Tree]:
    spec = owner.get("spec") or {}
    if owner["kind"] == "NVIDIADriver":
        selector = trees.get(spec, "nodeSelector", {})
        selected = isinstance(selector, dict) and selector.items() <= node.labels.items()
        extras = {part: spec[part] for part in ("gds", "gdrcopy") if trees.get(spec, [part, "enabled"])}
        return {"driver": spec, **extras} if selected else {}
    workload = "container"
    if trees.get(spec, "sandboxWorkloads.enabled"):
        usual = trees.get(spec, "sandboxWorkloads.defaultWorkload", workload)
        workload = node.labels.get("nvidia.com/gpu.workload.config", usual)
    own_driver = trees.get(spec, "driver.enabled") and not trees.get(spec, "driver.useNvidiaDriverCRD")
    if workload == "container" and not own_driver:
        return {}
    return {part: spec[part] for part in _PARTS.get(str(workload), ()) if trees.get(spec, [part, "enabled"])}


def _image(spec: Mapping[str, object], node: observed.Node, operator: str) -> str | None:
    repository, name, version = (str(spec.get(field) or "") for field in ("repository", "image", "version"))
    if repository and name and version:
        image = f"{repository}/{name}{'@' if version.startswith('sha256:') else ':'}{version}"
    elif name and not repository and not version:
        image = name
    else:
        return None
    if "sha256:" in image:
        return image
    kernel = [node.labels.get(f"{_NFD}kernel-version.full", node.kernel)] if spec.get("usePrecompiled") else []
    return "-".join([image, *kernel, system(node).tag(operator) or references.SYSTEM])
