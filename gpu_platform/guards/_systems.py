"""Whether the GPU Operator can give the nodes' operating systems a driver."""

import collections
from collections.abc import Iterator, Sequence

from .. import catalog
from ..cluster import observed
from ..data import late, trees
from ..desired import registries
from ..images import _drivers, references
from ..problems import _wording
from ..problems.findings import Finding
from .situation import Situation

_OPERATOR = "gpu-operator"
_KEY = "gpuOperator.driver.enabled"


def pulls(situation: Situation, nodes: Sequence[observed.Node]) -> tuple[list[_drivers.Pull], set[str]]:
    """Return what the nodes pull after this update and what they pull now, or nothing if the operator stays."""
    release, was = situation.wanted.get(_OPERATOR), situation.was(_OPERATOR)
    if not release or not (evidence := situation.evidence.get(release.id)):
        return [], set()
    before = _drivers.pulls(evidence.before.values(), was.version, nodes) if was and was.deployed else []
    return _drivers.pulls(evidence.after.values(), release.chart.version, nodes), {pull.image for pull in before}


def gpu_nodes(situation: Situation) -> list[observed.Node]:
    return [node for node in situation.live.nodes if _drivers.has_gpus(node)] if situation.live else []


def driver_images(situation: Situation) -> Iterator[Finding]:
    """Prevent GPU nodes from getting no driver, because NVIDIA has no driver image for their operating system."""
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
            found=f"the operator's driver is on, and NVIDIA {'has' if certain else 'lists'} no driver image for "
            f"{_drivers.system(lacking[0].node).name}, the system of {_named(lacking)}",
            allowed="the operator's driver on Ubuntu, RHEL, Rocky Linux or RHCOS, and the node's own driver elsewhere",
            next_step=_advice(system, situation),
            subject=f"{system}@{version}",
        )


def future_nodes(situation: Situation) -> Iterator[Finding]:
    """Warn that GPU nodes which join later will get no driver, if they have the system of the other nodes."""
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
            found="the operator's driver is on, no GPU node has joined yet, "
            f"and NVIDIA has no driver image for {systems[0].name}, the system of the other nodes",
            next_step="If the GPU nodes will run Ubuntu, RHEL, Rocky Linux or RHCOS, do nothing. "
            f"If they will be like the others, change the config. {_advice(systems[0].id, situation)}",
        )


def mixed_systems(situation: Situation) -> Iterator[Finding]:
    """Warn that some GPU nodes would get a driver image that was built for another operating system."""
    wanted, _ = pulls(situation, gpu_nodes(situation))
    by_tag = collections.defaultdict(list)
    for pull in wanted:
        if pull.part != "driver" or not pull.shared_tag or pull.by_digest:
            continue
        if tag := _drivers.system(pull.node).tag(situation.wanted[_OPERATOR].chart.version):
            by_tag[tag].append(pull)
    if len(by_tag) > 1:
        yield Finding(
            id="mixed-systems",
            severity="warning",
            key=_KEY,
            found="the operator gives all GPU nodes the driver image of one system, and they run several: "
            + "; ".join(f"{tag} on {_named(by_tag[tag])}" for tag in sorted(by_tag)),
            next_step="Move the nodes to one system. Or set gpuOperator.values.driver.nvidiaDriverCRD.enabled to true, "
            "which gives each system its own image.",
        )


def autopilot(situation: Situation) -> Iterator[Finding]:
    """Prevent an install of the GPU Operator on GKE Autopilot, where its privileged pods cannot run."""
    release, was = situation.wanted.get(_OPERATOR), situation.was(_OPERATOR)
    nodes = situation.live.nodes if situation.live else ()
    # Autopilot's CRDs are on Standard clusters too, so only the nodes' names tell.
    if release and not (was and was.deployed) and nodes and all(node.name.startswith("gk3-") for node in nodes):
        yield Finding(
            id="autopilot",
            key="gpuOperator",
            found=f"nodes such as {nodes[0].name} are GKE Autopilot's, where the GPU Operator cannot run",
            next_step="Remove gpuOperator, since Autopilot has its own driver and device plugin. "
            "Or use a GKE Standard cluster.",
            subject=release.chart.version,
        )


def _lacking(situation: Situation, wanted: Sequence[_drivers.Pull]) -> Iterator[_drivers.Pull]:
    """Yield the pulls for which NVIDIA has no image. The user's own image, or a digest, may be for any system."""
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
        return f"If the hosts have a driver, set {_KEY} to false. Otherwise build a driver image, and set {own}."
    # A raw value would win over the typed key.
    raw = trees.get(situation.wanted[_OPERATOR].overrides, "driver.enabled")
    keys = ["gpuOperator.values.driver.enabled" if raw else _KEY]
    keys += [f"gpuOperator.values.{path}" for path in facts.values]
    steps = [f"pulumi config set --path {key} false" for key in keys]
    if facts.platform and facts.platform != situation.settings.platform:
        steps.append(f"pulumi config set --path cluster.platform {facts.platform}")
    if (args := situation.settings.gpu_operator) and args.rollout:
        steps.append("pulumi config rm --path gpuOperator.rollout")
    return "\n    ".join([f"To use the driver of {facts.nodes}, run:", *steps])


def _named(found: Sequence[_drivers.Pull]) -> str:
    return _wording.listed(sorted({pull.node.name for pull in found}), 3)


GUARDS = (driver_images, future_nodes, mixed_systems, autopilot)
