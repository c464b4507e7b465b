"""What moves from one stack to the next: versions and chart digests, and nothing else."""

import copy
from collections.abc import Iterator, Mapping

from .. import catalog
from ..cluster import helm_records
from ..data import trees
from ..problems import errors
from ..releases import changes
from ..rollouts import _driver
from ..settings import _by_component, _table


def promoted(target: trees.Tree, source: trees.Tree, records: Mapping[str, helm_records.Record]) -> trees.Tree:
    """The target's config with the source's versions, for the components that both install.

    `source` is the config of its last update, and `records` are its releases, by role.
    """
    config = _by_component.flat(copy.deepcopy(target))
    target, source = _by_component.flat(target), _by_component.flat(source)
    shared = [key for key in (*_table.charts(), *_table.planes()) if _installs(target, key) and _installs(source, key)]
    # One name may stand for two charts.
    shared += [
        key for key in filter(_table.is_addon, target) if key in source and _chart(target, key) == _chart(source, key)
    ]
    drivers = {key: driver for key, driver in _driver.standalone().items() if target.get(key) and source.get(key)}
    for key, backend in drivers.items():
        config[key] |= {name: source[key][name] for name in backend.version_keys if name in source[key]}
    if not shared and not drivers:
        raise errors.PlatformError("The two stacks install no component in common, so there is nothing to promote.")
    for key in shared:
        if key in _table.planes():
            _take_plane(config[key], source[key])
            continue
        record = records[key if _table.is_addon(key) else _table.charts()[key].release]
        config[key]["version"] = record.version
        driver = (
            trees.get(record.values, "driver.version") if trees.get(record.values, "driver.enabled", True) else None
        )
        typed = trees.get(config[key], "driver.enabled", True)
        if key == "gpuOperator" and driver and trees.get(config[key], "values.driver.enabled", typed):
            # Raw values would win over the typed setting.
            place = "values.driver.version" if trees.get(config[key], "values.driver.version") else "driver.version"
            config[key] = trees.merge(config[key], trees.nest({place: driver}))
    if "gpuOperator" in shared:
        _take_pools(config["gpuOperator"], source["gpuOperator"])
    moved = list(_records_of(shared, records))
    kept = {
        name: digest
        for name, digest in (config.get("chartDigests") or {}).items()
        if name.rpartition("@")[0] not in {record.chart for record in moved}
    }
    config["chartDigests"] = kept | {f"{record.chart}@{record.version}": _digest(record) for record in moved}
    return _by_component.nested(config)


def _chart(config: trees.Tree, addon: str) -> str:
    return str(config[addon].get("chart") or addon.partition(".")[2])


def _installs(config: trees.Tree, key: str) -> bool:
    return bool(config.get(key)) and not config[key].get("external")


def _take_pools(operator: trees.Tree, source: trees.Tree) -> None:
    """Take the driver of each pool that has one in both stacks. A branch cannot stand in for a full version."""
    for name, pool in (operator.get("pools") or {}).items():
        own, theirs = trees.get(pool, "driver"), trees.get(source, ["pools", name, "driver"])
        if not own or not theirs:
            continue
        if bool(own.get("usePrecompiled")) == bool(theirs.get("usePrecompiled")):
            own["version"] = theirs["version"]
        elif own.get("usePrecompiled") and (branch := str(theirs["version"]).partition(".")[0]).isdecimal():
            own["version"] = branch


def _take_plane(plane: trees.Tree, source: trees.Tree) -> None:
    def take(into: trees.Tree, origin: trees.Tree, key: str) -> None:
        if key in origin:
            into[key] = origin[key]
        else:
            into.pop(key, None)

    if "version" not in source:
        raise errors.PlatformError(
            "The source stack gives NVCF by its bundle alone. Set its `version` too, and run `pulumi up` on it."
        )
    if source.keys() & {"step", "hold"} or plane.keys() & {"step", "hold"}:
        raise errors.PlatformError("NVCF is between two versions. Finish with `gpuctl upgrade nvcf` before promoting.")
    take(plane, source, "version")
    take(plane, source, "bundleSha256")
    own, theirs = plane.get("releases") or {}, source.get("releases") or {}
    for name in dict.fromkeys([*own, *theirs]):
        take(own.setdefault(name, {}), theirs.get(name) or {}, "version")
    if kept := {name: entry for name, entry in own.items() if entry}:
        plane["releases"] = kept
    else:
        plane.pop("releases", None)


def _records_of(keys: list[str], records: Mapping[str, helm_records.Record]) -> Iterator[helm_records.Record]:
    owners = {facts.release: key for key, facts in _table.charts().items()}
    compute = catalog.nvcf().compute.releases
    for name, record in records.items():
        single = name in owners and record.chart == _table.charts()[owners[name]].chart
        plane = "nvca" if name in compute else "nvcf"
        if (name if _table.is_addon(name) else owners[name] if single else plane) in keys:
            yield record


def _digest(record: helm_records.Record) -> str:
    if not (digest := changes.recorded_digest(record)):
        raise errors.PlatformError(
            f"{record.id} was last changed by something else than an update. Run `pulumi up` on the source stack first."
        )
    return f"sha256:{digest}"
