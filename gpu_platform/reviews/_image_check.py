"""`verify.images`: asking the registries for the images that an update brings in."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from .. import catalog
from ..cluster import helm_records
from ..data import late, trees
from ..desired import registries, specs
from ..diffs import objects
from ..guards import _systems
from ..guards.situation import Situation
from ..images import _drivers, extraction, references
from ..problems.findings import Finding
from ..runs import workspace
from ..settings import site
from ..tools import _logins

if TYPE_CHECKING:
    from ..images import registry

# A ClusterPolicy names these, and the operator launches them only for virtual machines.
_FOR_MACHINES = (
    "vfioManager",
    "vgpuDeviceManager",
    "sandboxDevicePlugin",
    "kataSandboxDevicePlugin",
    "kataManager",
    "ccManager",
)


def findings(space: workspace.Workspace, situation: Situation) -> list[Finding]:
    if not situation.settings.verify.images or not (new := new_images(situation, space.histories)):
        return []
    from ..images import registry  # it loads httpx, which an update with no new image is spared

    logins = registry.logins_of(situation.settings, situation.known)
    if (nim := situation.settings.nim) and nim.api_key:
        home = catalog.nim().registry
        ngc = site.Login(host=home.host, username=home.username, password=nim.api_key)
        logins = _logins.filled([ngc], situation.known) | logins
    answers = registry.ask([image for image in new if references.SYSTEM not in image], logins)
    return list(judge(new, answers, situation.settings.mirror))


def new_images(situation: Situation, histories: Mapping[str, helm_records.History]) -> dict[str, str]:
    """Return the images that this update brings in, each with its config key."""
    new: dict[str, str] = {}
    for release in (release for release in situation.plan.releases if release.id in situation.evidence):
        deployed = histories[release.id].deployed if release.id in histories else None
        evidence = situation.evidence[release.id]
        running = set()
        if deployed:
            hooks = objects.parse("\n---\n".join(hook["manifest"] for hook in deployed.hooks), release.namespace)
            running = _named([*evidence.before.values(), *hooks.values()]) | _proxy(
                release, deployed.version, situation
            )
        wanted = _named(list(evidence.after.values())) | _proxy(release, release.chart.version, situation)
        new |= dict.fromkeys(sorted(wanted - running), release.key)

    pulls, running = _systems.pulls(situation, _systems.gpu_nodes(situation))
    for pull in (pull for pull in pulls if pull.image not in running):
        pools = (situation.settings.gpu_operator and situation.settings.gpu_operator.pools) or {}
        own = [n for n, pool in pools.items() if pool.driver and pool.node_selector.items() <= pull.node.labels.items()]
        driver = f"gpuOperator.pools.{own[0]}.driver" if own else "gpuOperator.driver"
        new[pull.image] = f"{driver}.version" if pull.part == "driver" else f"gpuOperator.values.{pull.part}"

    live = [resource.body for resource in situation.live.nim.resources] if situation.live else []
    running = {image for body in live for image in _of_workload(body)}
    for workload in situation.plan.workloads:
        new |= dict.fromkeys(
            sorted(_of_workload(late.fill(workload.manifest, situation.known)) - running), workload.key
        )
    return new


def judge(new: Mapping[str, str], answers: Mapping[str, "registry.Answer"], mirror: str | None) -> Iterator[Finding]:
    unchecked = collections.defaultdict(list)
    for image, key in new.items():
        state, reason = answers.get(image, ("unchecked", "a GPU node does not tell its system's version"))
        if state == "unchecked":
            unchecked[reason].append(image)
        elif state == "missing":
            copy = " Or copy it to the mirror; `gpuctl images` lists each source." if mirror else ""
            yield Finding(
                id="image-missing",
                key=key,
                found=f"it needs the image {image}, which its registry does not have",
                next_step=f"Correct the version or the image's name.{copy}",
                subject=image,
            )
    for reason, images in unchecked.items():
        more = f" and {len(images) - 1} more" if len(images) > 1 else ""
        yield Finding(
            id="image-unchecked",
            severity="warning",
            key="verify.images",
            found=f"{images[0]}{more} could not be checked: {reason}",
            next_step="The nodes may still be able to pull them. To check, put the login in `logins` "
            "and preview from a machine that reaches the registry.",
        )


def _named(items: Sequence[trees.Tree]) -> set[str]:
    return set(extraction.named([_launched(item) for item in _drivers.without_drivers(items)]))


def _launched(item: trees.Tree) -> trees.Tree:
    if item["kind"] != "ClusterPolicy" or trees.get(item, "spec.sandboxWorkloads.enabled"):
        return item
    return item | {"spec": {part: spec for part, spec in item["spec"].items() if part not in _FOR_MACHINES}}


def _proxy(release: specs.Release, version: str, situation: Situation) -> set[str]:
    """Envoy Gateway has its proxy's tag compiled in."""
    envoy = catalog.images().envoy
    if release.key != "gateway" or not (tag := envoy.tags.get(version)):
        return set()
    return {late.fill(registries.image(f"{envoy.repository}:{tag}", situation.settings), situation.known)}


def _of_workload(manifest: trees.Tree) -> set[str]:
    # A service's image is in two fields, and a cache's in one.
    spec = {"spec": manifest.get("spec")}
    return {*extraction.named([spec]), *(leaf for path, leaf in trees.leaves(spec) if path[-1] == "modelPuller")}
