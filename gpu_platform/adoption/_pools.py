"""The pools that a cluster's NVIDIADrivers and node labels amount to."""

import collections
import re
from collections.abc import Iterator, Mapping, Sequence

from .._pools import layouts, targets
from ..cluster import _helm_marks, client, kinds, observed
from ..data import trees
from ..plans import _pool_values, gpu_operator
from ..problems import _wording, errors
from ..rollouts import _gpu_nodes
from ..settings import parsing, stack

# The labels by which people group nodes, best first. Any other is tried after them.
_GROUPS = (
    "eks.amazonaws.com/nodegroup",
    "karpenter.sh/nodepool",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "alibabacloud.com/nodepool-id",
    "node.kubernetes.io/instance-type",
)
# These labels describe a node's hardware or state, or name one node. They do not say what the node is for.
_NO_GROUP = re.compile(r"([\w.-]+\.)?(nvidia\.com|kubernetes\.io|k8s\.io)/|gpu-platform/")
_Labels = Mapping[str, str]


def propose(
    cluster: client.Client, config: trees.Tree, release: str, earlier: trees.Tree
) -> tuple[trees.Tree, list[str]]:
    """Return the value for `gpuOperator.pools`, and notes on what is left alone. `earlier` selectors are preferred."""
    values, notes = trees.get(config, "gpuOperator.values", {}), list[str]()
    pools: trees.Tree = {}
    if trees.get(values, "driver.nvidiaDriverCRD.enabled"):
        for item in cluster.items(kinds.NVIDIA_DRIVER):
            name, owner = item["metadata"]["name"], observed.resource("", item).release
            if why := _why_not(item, owner):
                if owner != release:
                    notes.append(f"the NVIDIADriver {name} is left alone: {why}")
            else:
                pools[_name(name)] = _of_driver(item)
    nodes = {_gpu_nodes.name(n): _gpu_nodes.labels(n) for n in cluster.items(kinds.NODE) if _gpu_nodes.has_gpus(n)}
    wanted = {name: _partition(labels, values) for name, labels in nodes.items()}
    for name, selector in _candidates(pools, earlier, list(nodes.values())):
        members = [node for node, labels in nodes.items() if selector.items() <= labels.items()]
        settings = wanted.get(members[0]) if members else None
        is_own = name in pools and pools[name]["nodeSelector"] == selector
        is_free = name not in pools and not any(_is_pooled(nodes[node], pools) for node in members)
        if settings and (is_own or is_free) and all(wanted.get(node) == settings for node in members):
            pools[name] = {"nodeSelector": selector} | pools.get(name, {}) | settings
            wanted |= {node: {} for node in members}
    if left := [name for name, settings in wanted.items() if settings]:
        notes.append(
            f"MIG and sharing on {_wording.listed(left)} are left alone: no label selects just the nodes that are alike"
        )
    if pools and (why := _why_unfit(trees.merge(config, {"gpuOperator": {"pools": pools}}))):
        return {}, [f"NVIDIADrivers, MIG and sharing are left alone, and no pool is made: {why}"]
    return pools, notes


def _why_not(item: trees.Tree, owner: str | None) -> str | None:
    if owner:
        return f"it belongs to the release {owner}"
    if not trees.get(item, "spec.nodeSelector"):
        return "it has no nodeSelector"
    return None if trees.get(item, "spec.version") else "it has no version"


def _name(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:50].strip("-") or "pool"


def _of_driver(item: trees.Tree) -> trees.Tree:
    """Return the pool for an NVIDIADriver. `inherit` is off so that its spec stays the same and no pod restarts."""
    spec = {field: value for field, value in item["spec"].items() if field != "default"}
    selector, name = spec.pop("nodeSelector"), item["metadata"]["name"]
    driver = {"version": spec.pop("version"), "usePrecompiled": spec.pop("usePrecompiled", None) or None}
    driver |= {"kernelModuleType": spec.pop("kernelModuleType", None), "inherit": False, "spec": spec}
    driver["name"] = name if driver["usePrecompiled"] or name != _name(name) else None
    return {"nodeSelector": selector, "driver": {key: value for key, value in driver.items() if value is not None}}


def _partition(labels: _Labels, values: trees.Tree) -> trees.Tree:
    layout = labels.get(targets.MIG, layouts.OFF)
    entry = labels.get(targets.PLUGIN) if trees.get(values, "devicePlugin.config.name") else None
    return trees.nest({"mig": None if layout == layouts.OFF else layout, "sharing.config": entry})


def _is_pooled(labels: _Labels, pools: trees.Tree) -> bool:
    return any(pool["nodeSelector"].items() <= labels.items() for pool in pools.values())


def _candidates(pools: trees.Tree, earlier: trees.Tree, nodes: Sequence[_Labels]) -> Iterator[tuple[str, trees.Tree]]:
    for name, pool in [*pools.items(), *earlier.items()]:
        if isinstance(selector := trees.get(pool, "nodeSelector"), dict) and selector:
            yield name, selector
    values = collections.defaultdict(set)
    for labels in nodes:
        for key, value in labels.items():
            values[key].add(value)
    others = sorted((key for key in values if not _NO_GROUP.match(key)), key=lambda key: ("pool" not in key, key))
    for key in dict.fromkeys([*_GROUPS[:-1], *others, _GROUPS[-1]]):
        yield from ((_name(value), {key: value}) for value in sorted(values.get(key, ())))


def _why_unfit(config: trees.Tree) -> str | None:
    try:
        settings = parsing.parse(config)
        assert settings.gpu_operator
        wanted = gpu_operator._targets(settings.gpu_operator, settings)
    except errors.RefusedError as refusal:
        return f"{refusal.findings[0].key}: {refusal.findings[0].found}"
    return "the device plugin would restart with another config" if wanted.plugin.name == targets.PLUGIN_MAP else None


def give_to_release(cluster: client.Client, settings: stack.Stack) -> None:
    """Mark the pools' NVIDIADrivers as Helm's, and set their upgradePolicy. Helm writes no field when it adopts one."""
    assert settings.gpu_operator
    (release,) = gpu_operator.plan(settings.gpu_operator, settings).releases
    for name, driver in trees.get(release.values, _pool_values.DRIVERS, {}).items():
        change = trees.merge(
            _helm_marks.of(release.id),
            {"metadata": {"labels": {targets.OF_A_POOL: "true"}}},
            trees.nest({"spec.upgradePolicy": driver["spec"].get("upgradePolicy")}),
        )
        cluster.patch(kinds.NVIDIA_DRIVER, {"metadata": {"name": name}}, change)
