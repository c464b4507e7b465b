"""The part of one add-on. `_addon_links` then ties it to the others."""

import dataclasses
from typing import Any

from ..catalog import _addons as neighbours
from ..charts import repositories
from ..data import trees
from ..desired import registries, specs
from ..settings import _addons, _table, stack
from . import _layers, _pools, gpu_operator, single_chart

GROUP = "addons"
_OPERATORS_DRIVER = "/run/nvidia/driver"


def plan(args: _addons.Addon, settings: stack.Stack, name: str) -> specs.Part:
    known = args._known(name)
    namespace, _, release_name = args._release_id(name).partition("/")
    underlay = _presets(known, args, settings) if known else {}
    overrides = _layers.with_switches(args.values, underlay)
    release = specs.Release(
        name=release_name,
        namespace=namespace,
        chart=_chart(args, settings, name),
        group=GROUP,
        key=_table.addon(name).key,
        values=trees.merge(underlay, overrides),
        overrides=overrides,
        underlay=underlay,
        crds="upgrade" if args.upgrade_crd else "create",
        timeout=args.timeout,
    )
    is_privileged = bool(known and known.privileged) if args.privileged is None else args.privileged
    return specs.Part(
        releases=(release,),
        namespace_labels={namespace: single_chart._PRIVILEGED} if is_privileged else {},
        objects=single_chart.critical_pods_quota(namespace, settings) if known and known.critical_pods else (),
    )


def _chart(args: _addons.Addon, settings: stack.Stack, name: str) -> specs.Chart:
    known = args._known(name)
    version = known.prefix + args.version.removeprefix("v") if known else args.version
    chart = specs.Chart(name=args._chart(name), version=version)
    if args.folder:
        return dataclasses.replace(chart, _folder=(args.folder, f"{_table.addon(name).key}.folder"))
    # To an add-on, `repository` is what the catalog's address is to a built-in, so a mirror stands in for it.
    is_mirrored = settings.mirror and repositories.host(args.repository or "") != settings.mirror.split("/")[0]
    if args.repository and not is_mirrored:
        return dataclasses.replace(chart, repository=args.repository)
    home = known.repository_of(version) if known else ""
    return dataclasses.replace(chart, repository=registries.chart_repository(home, settings) or None)


def _presets(known: neighbours.Neighbour, args: _addons.Addon, settings: stack.Stack) -> trees.Tree:
    def with_version(_: trees.Path, leaf: Any) -> Any:
        return leaf.format(version=args.version.removeprefix("v")) if isinstance(leaf, str) else leaf

    secrets = {"objects": registries.pull_secret_objects(settings), "names": registries.pull_secret_names(settings)}
    return trees.merge(
        trees.map_leaves(known.values, with_version),
        known.beside_gpu_operator if settings.gpu_operator else {},
        trees.nest({path: secrets[form] for path, form in known.pull_secrets.items()}),
        _of_server(known.server, settings) if known.server else {},
        _of_dra_driver(args, settings) if known.is_dra_driver else {},
    )


def _of_server(server: neighbours.Server, settings: stack.Stack) -> trees.Tree:
    for name, other in settings.addons.items():
        if other._chart(name) == server.chart:
            return trees.nest({server.at: server.address.format(namespace=other._namespace(name))})
    return {}


def _of_dra_driver(args: _addons.Addon, settings: stack.Stack) -> trees.Tree:
    """Its chart will not hand out GPUs until it is told that no device plugin does. ComputeDomains work either way."""
    operator = settings.gpu_operator
    if operator and _pools.has_driver(operator):
        root = _OPERATORS_DRIVER
    else:
        root = gpu_operator._GKE_DRIVER if settings.platform == "gke" else "/"
    lacks_plugin = operator is not None and _layers.effective(operator.values, "devicePlugin.enabled", True) is False
    gives_gpus = bool(_layers.effective(args.values, "gpuResourcesEnabledOverride", lacks_plugin))
    return trees.nest(
        {"nvidiaDriverRoot": root, "gpuResourcesEnabledOverride": gives_gpus, "resources.gpus.enabled": gives_gpus}
    )
