"""Why the cluster's nodes cannot have their pools' settings."""

import collections
from collections.abc import Iterable, Iterator, Mapping, Sequence

from .._pools import layouts, targets
from ..data import trees
from ..problems.findings import Finding
from . import _driver_owners, _gpu_nodes, _partition_nodes
from .reports import _some

_KEY, _FEW = "gpuOperator.pools", 5
# By kernel module type, the families of GPU that it does not drive.
_UNDRIVEN = {"open": ("maxwell", "pascal", "volta"), "proprietary": ("blackwell",)}


def of_selectors(
    wanted: targets.Targets, nodes: Sequence[trees.Tree], owners: _driver_owners.Owners
) -> Iterator[Finding]:
    members: dict[str, list[trees.Tree]] = {pool.name: [] for pool in wanted.pools}
    shared = collections.defaultdict(list)
    for node in nodes if wanted.pools else ():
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
            found=f"selects {_some(names, _FEW)}, and {rival} does too",
            allowed="each node in at most one pool, and with one NVIDIADriver",
            next_step="narrow one of the two selectors, or correct the nodes' labels",
        )
    for pool in (pool for pool in wanted.pools if not any(map(_gpu_nodes.has_gpus, members[pool.name]))):
        names = [_gpu_nodes.name(node) for node in members[pool.name]]
        yield Finding(
            id="pool-empty",
            severity="warning",
            key=f"{pool.key}.nodeSelector",
            found=f"selects only {_some(names, _FEW)}, with no GPU that is known yet" if names else "selects no node",
            allowed="that, for a pool that is scaled to zero or whose GPUs have yet to be found",
            next_step=pool.joining + ("; for these nodes, run `pulumi up` again once they have a driver" * bool(names)),
        )


def of_owners(
    wanted: targets.Targets,
    nodes: Sequence[trees.Tree],
    owners: _driver_owners.Owners,
    present: Mapping[str, str | None],
) -> Iterator[Finding]:
    """`present` is, by node that has a driver pod, the owner of that pod."""
    stranded, moved = [], []
    has_drivers = any(pool.driver for pool in wanted.pools)
    for node in nodes if wanted.drivers == "resources" else ():
        name, owner = _gpu_nodes.name(node), owners.wanted(_gpu_nodes.labels(node))
        # Where the chart has no fallback to switch off, nobody has chosen to leave a node out.
        is_forgotten = has_drivers and not wanted.assigns_owners and _gpu_nodes.has_gpus(node)
        if _gpu_nodes.why_declined(node):
            continue
        if not owner and (name in present or is_forgotten):
            stranded.append(name)
        elif not wanted.hands_over and present.get(name) not in (None, owner, _driver_owners.POLICY):
            moved.append(name)
    later = "upgrade the GPU Operator to v26.7.0 first"
    if stranded:
        yield Finding(
            id="pool-no-driver",
            key=_KEY,
            found=f"no NVIDIADriver would select {_some(stranded, _FEW)}, which would be left with no driver",
            allowed="a pool with a driver for each GPU node; or, from v26.7.0, the chart's default NVIDIADriver",
            next_step="add such a pool" + f", or {later}" * (not wanted.assigns_owners),
            subject=stranded[0],
        )
    if moved:
        yield Finding(
            id="driver-replaced",
            key=_KEY,
            found=f"moves {_some(moved, _FEW)} to another NVIDIADriver. Before v26.7.0 the operator cannot pace that: "
            "they lose their driver at once, under running GPU pods, whatever holds them",
            allowed="that in a maintenance window for those nodes",
            next_step=f"{later}; or stop their GPU workloads, and waive this",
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
            found=f"does not suit the {product or 'GPU'} of {_some(names, _FEW)}: {why}",
            allowed="settings that every GPU of the pool supports",
            next_step="correct it, or give those nodes a pool of their own",
            subject=f"{key.split('.')[2]}:{product}@{setting}",
        )
    for (key, product), names in unchecked.items():
        why = f"the catalog lacks what it makes of the {product}" if product else "their GPU model is not known yet"
        yield Finding(
            id="pool-unchecked",
            severity="warning",
            key=f"{key}.mig",
            found=f"could not be checked for {_some(names, _FEW)}: {why}",
            allowed="an update without the check; a layout that does not fit fails on the canary",
            next_step="see `nvidia-smi mig -lgip` on one of those nodes",
        )
