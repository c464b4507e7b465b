"""Why the cluster's nodes cannot have their pools' settings."""

import collections
from collections.abc import Iterable, Iterator, Mapping, Sequence

from .._pools import layouts, targets
from ..data import trees
from ..problems import _wording
from ..problems.findings import Finding
from . import _driver_owners, _gpu_nodes, _partition_nodes

_KEY = "gpuOperator.pools"
# By kernel module type, the families of GPU that it does not drive.
_UNDRIVEN = {"open": ("maxwell", "pascal", "volta"), "proprietary": ("blackwell",)}


def of_selectors(
    wanted: targets.Targets, nodes: Sequence[trees.Tree], owners: _driver_owners.Owners
) -> Iterator[Finding]:
    members: dict[str, list[trees.Tree]] = {pool.name: [] for pool in wanted.pools}
    shared = collections.defaultdict(list)
    if wanted.pools:
        for node in nodes:
            labels = _gpu_nodes.labels(node)
            pools = [pool for pool in wanted.pools if pool.selects(labels)]
            for pool in pools:
                members[pool.name].append(node)
            rivals = [f"the pool {pool.name}" for pool in pools[1:]]
            if pools and pools[0].driver:
                rivals += [f"the NVIDIADriver {name}, which is not this stack's," for name in owners.others_of(labels)]
            if rivals and _gpu_nodes.has_gpus(node):
                shared[pools[0].key, rivals[0]].append(_gpu_nodes.name(node))
    for (key, rival), names in shared.items():
        yield Finding(
            id="pool-overlap",
            key=f"{key}.nodeSelector",
            found=f"the pool selects {_wording.listed(names)}, and {rival} does too",
            next_step="Narrow one of the two selectors, or correct the nodes' labels. "
            "A node can be in only one pool, and have only one NVIDIADriver.",
        )
    for pool in wanted.pools:
        if any(map(_gpu_nodes.has_gpus, members[pool.name])):
            continue
        names = [_gpu_nodes.name(node) for node in members[pool.name]]
        found = "the pool selects no node"
        next_step = f"If the pool is scaled to zero, ignore this. For nodes that join later, {pool.joining}."
        if names:
            found = f"the pool selects only {_wording.listed(names)}, where no GPU has been found yet"
            next_step = f"Run `pulumi up` again once they have a driver. For nodes that join later, {pool.joining}."
        yield Finding(
            id="pool-empty",
            severity="warning",
            key=f"{pool.key}.nodeSelector",
            found=found,
            next_step=next_step,
        )


def of_owners(
    wanted: targets.Targets,
    nodes: Sequence[trees.Tree],
    owners: _driver_owners.Owners,
    present: Mapping[str, str | None],
) -> Iterator[Finding]:
    """Yield findings for nodes that would lose their driver. `present` gives the owner of each node's driver pod."""
    stranded, moved = [], []
    has_drivers = any(pool.driver for pool in wanted.pools)
    if wanted.drivers == "resources":
        for node in nodes:
            name, owner = _gpu_nodes.name(node), owners.wanted(_gpu_nodes.labels(node))
            # Where the chart has no fallback to switch off, nobody has chosen to leave a node out.
            is_forgotten = has_drivers and not wanted.assigns_owners and _gpu_nodes.has_gpus(node)
            if _gpu_nodes.why_declined(node):
                continue
            if not owner and (name in present or is_forgotten):
                stranded.append(name)
            elif not wanted.hands_over and present.get(name) not in (None, owner, _driver_owners.POLICY):
                moved.append(name)
    if stranded:
        next_step = "Add a pool with a driver that selects those nodes."
        if not wanted.assigns_owners:
            next_step += " Or upgrade the GPU Operator to v26.7.0 first, whose chart has a default NVIDIADriver."
        yield Finding(
            id="pool-no-driver",
            key=_KEY,
            found=f"no NVIDIADriver would select {_wording.listed(stranded)}, which would be left with no driver",
            next_step=next_step,
            subject=stranded[0],
        )
    if moved:
        yield Finding(
            id="driver-replaced",
            key=_KEY,
            found=f"this update moves {_wording.listed(moved)} to another NVIDIADriver. Before v26.7.0 the operator "
            "cannot pace that, so even held nodes lose their driver at once, under running GPU pods",
            next_step="Upgrade the GPU Operator to v26.7.0 first. "
            "Or stop the GPU workloads on those nodes, then add the waiver to `allow`.",
            subject=f"{moved[0]}:{present[moved[0]]}..{owners.wanted(_labels_of(nodes, moved[0]))}",
        )


def _labels_of(nodes: Sequence[trees.Tree], name: str) -> Mapping[str, str]:
    return next(_gpu_nodes.labels(node) for node in nodes if _gpu_nodes.name(node) == name)


def of_gpus(nodes: Iterable[_partition_nodes.Seen]) -> Iterator[Finding]:
    unfit, unchecked = collections.defaultdict(list), collections.defaultdict(list)
    for seen in nodes:
        if not (pool := seen.pool):
            continue
        layout, family = seen.wanted.get(targets.MIG), seen.labels.get("nvidia.com/gpu.family")
        if seen.unfit:
            setting = "mig" if targets.MIG in pool.labels else "sharing"
            unfit[
                f"{pool.key}.{setting}", layout or str(seen.wanted.get(targets.PLUGIN)), seen.gpus.product, seen.unfit
            ].append(seen.name)
        elif targets.MIG in seen.lacking and layout != layouts.OFF and not (seen.gpus.model and seen.offer):
            unchecked[pool.key, seen.gpus.product].append(seen.name)
        if pool.driver and family in _UNDRIVEN.get(pool.driver.module_type, ()):
            why = f"those kernel modules do not drive {family} GPUs"
            unfit[f"{pool.key}.driver.kernelModuleType", pool.driver.module_type, seen.gpus.product, why].append(
                seen.name
            )
    for (key, setting, product, why), names in unfit.items():
        yield Finding(
            id="pool-unfit",
            key=key,
            found=f"the setting does not suit the {product or 'GPU'} of {_wording.listed(names)}: {why}",
            next_step="Choose a setting that every GPU of the pool supports, or give those nodes a pool of their own.",
            subject=f"{key.split('.')[2]}:{product}@{setting}",
        )
    for (key, product), names in unchecked.items():
        why = f"the catalog lacks the profiles of the {product}" if product else "their GPU model is not known yet"
        yield Finding(
            id="pool-unchecked",
            severity="warning",
            key=f"{key}.mig",
            found=f"the layout could not be checked for {_wording.listed(names)}: {why}",
            next_step="Run `nvidia-smi mig -lgip` on one of those nodes to see its profiles. "
            "If the layout does not fit, the rollout stops at the first node.",
        )
