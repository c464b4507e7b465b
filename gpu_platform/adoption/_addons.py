"""The releases that a config's add-ons stand for. Only what the config names is taken over."""

from collections.abc import Collection, Iterator

from .. import catalog
from ..cluster import helm_records
from ..data import trees
from ..problems import errors

Records = Collection[helm_records.Record]


def installed(key: str, settings: trees.Tree, records: Records) -> helm_records.Record | None:
    """Find an add-on's release by its name. A chart in the catalog is installed once, so any name matches it."""
    name = key.partition(".")[2]
    chart = settings.get("chart") or name
    near = [record for record in records if settings.get("namespace") in (None, record.namespace)]
    found = [record for record in near if record.name == (settings.get("releaseName") or name)]
    found = [record for record in found if record.chart == chart or not settings.get("chart")]
    if not found and not settings.get("releaseName") and chart in catalog.addons():
        found = [record for record in near if record.chart == chart]
    if len(found) > 1:
        raise errors.invalid(
            key,
            found=f"the cluster has {' and '.join(record.id for record in found)}",
            allowed="one release for each add-on",
            next_step=f"Set {key}.namespace and {key}.releaseName to say which release to take over.",
        )
    return found[0] if found else None


def from_helm(key: str, record: helm_records.Record) -> trees.Tree:
    name = key.partition(".")[2]
    return trees.nest(
        {
            "version": record.version,
            "chart": None if record.chart == name else record.chart,
            "namespace": record.namespace,
            "releaseName": None if record.name == name else record.name,
        }
    )


def unasked(records: Records) -> Iterator[str]:
    """Yield a note for each of these releases whose chart the catalog knows. It may be another team's, so it stays."""
    for record in records:
        if record.chart in catalog.addons():
            yield f"{record.id} is left alone; to take it over, write `{record.chart}: {{}}` under `addons` first"
