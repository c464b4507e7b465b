"""Whether the GPU Operator can give the nodes' operating systems a driver."""

import collections
from collections.abc import Iterator, Sequence

from .. import catalog
from ..cluster import observed
from ..data import late, trees
from ..desired import registries
from ..images import _drivers, references
from ..problems.findings import Finding
from .situation import Situation

_OPERATOR = "gpu-operator"
_KEY = "gpuOperator.driver.enabled"


def pulls(situation: Situation, nodes: Sequence[observed.Node]) -> tuple[list[_drivers.Pull], set[str]]:
    """What the nodes pull after this update, and the images that they pull now. Empty unless the operator changes."""
    release, was = situation.wanted.get(_OPERATOR), situation.was(_OPERATOR)
    if not release or not (evidence := situation.evidence.get(release.id)):
        return [], set()
    before = _drivers.pulls(evidence.before.values(), was.version, nodes) if was and was.deployed else []
    return _drivers.pulls(evidence.after.values(), release.chart.version, nodes), {pull.image for pull in before}


def gpu_nodes(situation: Situation) -> list[observed.Node]:
    return [node for node in situation.live.nodes if _drivers.has_gpus(node)] if situation.live else []


def driver_images(situation: Situation) -> Iterator[Finding]:
    wanted, running = pulls(situation, gpu_nodes(situation))
    by_system = collections.defaultdict(list)
    for pull in _lacking(situation, wanted):
        found = _drivers.system(pull.node)
        by_system[found.id or found.name].append(pull)
    for system, lacking in by_system.items():
        # Elsewhere the hosts often have a driver, which the operator finds and uses by itself.
        certain = system in catalog.systems().without_image
        is_new = any(pull.image not in running for pull in lacking)
        version = lacking[0].image.rpartition(":")[2].partition("-")[0]
        yield Finding(
            id="no-driver-image",
            severity="error" if certain and is_new else "warning",
            key=_KEY,
            found=f"is on, and NVIDIA {'has' if certain else 'lists'} no driver image for "
            f"{_drivers.system(lacking[0].node).name}, the system of {_named(lacking)}",
            allowed="the operator's driver on Ubuntu, RHEL, Rocky Linux or RHCOS, and the node's own elsewhere",
            next_step=_advice(system, situation),
            subject=f"{system}@{version}",
        )


def future_nodes(situation: Situation) -> Iterator[Finding]:
    """A pool that scales from zero has no node to look at, and usually gets the system of the others."""
    if not situation.live or gpu_nodes(situation):
        return
    wanted, running = pulls(situation, situation.live.nodes)
    lacking = [pull for pull in _lacking(situation, wanted) if pull.image not in running]
    systems = [_drivers.system(pull.node) for pull in lacking]
    clouds = catalog.systems().without_image
    if lacking and len(lacking) == len(situation.live.nodes) and all(system.id in clouds for system in systems):
        yield Finding(
            id="no-driver-image",
            severity="warning",
            key=_KEY,
            found=f"is on, no GPU node has joined yet, and NVIDIA has no driver image for {systems[0].name}, "
            "the system of the other nodes",
            allowed="the operator's driver, if the GPU nodes will run Ubuntu, RHEL, Rocky Linux or RHCOS",
            next_step=f"if they will be like the others, {_advice(systems[0].id, situation)}",
        )


def mixed_systems(situation: Situation) -> Iterator[Finding]:
    wanted, _ = pulls(situation, gpu_nodes(situation))
    by_tag = collections.defaultdict(list)
    for pull in (pull for pull in wanted if pull.part == "driver" and pull.shared_tag and not pull.by_digest):
        if tag := _drivers.system(pull.node).tag(situation.wanted[_OPERATOR].chart.version):
            by_tag[tag].append(pull)
    if len(by_tag) > 1:
        yield Finding(
            id="mixed-systems",
            severity="warning",
            key=_KEY,
            found="is on, so all GPU nodes get the driver image of one system, and they run several: "
            + "; ".join(f"{tag} on {_named(by_tag[tag])}" for tag in sorted(by_tag)),
            allowed="one system on all GPU nodes, or the NVIDIADriver resource, which has an image for each",
            next_step="move them to one system, or set gpuOperator.values.driver.nvidiaDriverCRD.enabled to true",
        )


def autopilot(situation: Situation) -> Iterator[Finding]:
    release, was = situation.wanted.get(_OPERATOR), situation.was(_OPERATOR)
    nodes = situation.live.nodes if situation.live else ()
    # Autopilot's CRDs are on Standard clusters too, so only the nodes' names tell.
    if release and not (was and was.deployed) and nodes and all(node.name.startswith("gk3-") for node in nodes):
        yield Finding(
            id="autopilot",
            key="gpuOperator",
            found=f"is set, and nodes such as {nodes[0].name} are GKE Autopilot's, where the operator cannot run",
            allowed="GKE Standard, or Autopilot with its own driver and device plugin",
            next_step="remove gpuOperator, or use a Standard cluster",
            subject=release.chart.version,
        )


def _lacking(situation: Situation, wanted: Sequence[_drivers.Pull]) -> Iterator[_drivers.Pull]:
    """An image of the user's own, or one named by its digest, may be for any system."""
    facts = catalog.systems()
    nvidia = {
        facts.driver_image,
        late.fill(registries.image(facts.driver_image, situation.settings), situation.known),
    }
    for pull in wanted:
        reference, system = references.parse(pull.image), _drivers.system(pull.node)
        by_nvidia = reference and reference.repository in nvidia and not pull.by_digest
        if by_nvidia and system.name and system.id not in facts.with_image.ids:
            yield pull


def _advice(system: str, situation: Situation) -> str:
    if not (facts := catalog.systems().without_image.get(system)):
        own = "gpuOperator.values.driver.repository"
        return f"if the hosts have a driver, set {_KEY} to false; if not, build an image and set {own}"
    # A raw value would win over the typed key.
    raw = trees.get(situation.wanted[_OPERATOR].overrides, "driver.enabled")
    keys = ["gpuOperator.values.driver.enabled" if raw else _KEY]
    keys += [f"gpuOperator.values.{path}" for path in facts.values]
    steps = [f"pulumi config set --path {key} false" for key in keys]
    if facts.platform and facts.platform != situation.settings.platform:
        steps.append(f"pulumi config set --path cluster.platform {facts.platform}")
    if (args := situation.settings.gpu_operator) and args.rollout:
        steps.append("pulumi config rm --path gpuOperator.rollout")
    return "\n    ".join([f"use the driver of {facts.nodes}:", *steps])


def _named(found: Sequence[_drivers.Pull]) -> str:
    names = sorted({pull.node.name for pull in found})
    return ", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)


GUARDS = (driver_images, future_nodes, mixed_systems, autopilot)
