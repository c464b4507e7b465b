"""Going on with the data of a stateful release that Helm has no record of.

An install would run the hooks that make new keys. So Helm is given a record with no objects, and upgrades it.
"""

import dataclasses
from collections.abc import Iterator

from ..charts import rendering
from ..cluster import client, helm_records, kinds
from ..data import late, trees
from ..diffs import masking, objects
from ..problems import errors
from ..releases import preparation
from ..runs import workspace


@dataclasses.dataclass(frozen=True, kw_only=True)
class Resumption:
    release: str
    chart: str
    version: str
    values: trees.Tree = dataclasses.field(repr=False)
    # The names of the claims that its StatefulSets would use.
    volumes: list[str]
    # The ConfigMaps that only the install hooks create, and that the pods may mount.
    config_maps: list[trees.Tree] = dataclasses.field(repr=False)

    @property
    def namespace(self) -> str:
        return self.release.partition("/")[0]


def plan(
    space: workspace.Workspace, prepared: preparation.Prepared, values: trees.Tree | None = None, version: str = ""
) -> Resumption:
    """Plan the release's resumption. `values` and `version` are those that it last ran with, if they are known."""
    release = prepared.release
    values = dict(late.fill(prepared.values, space.known)) if values is None else values
    try:
        manifest = rendering.render(release, prepared.chart, values, rendering.Setting(kubernetes=space.kubernetes))
    except errors.ToolError as error:
        secrets = masking.Secrets(leaf for _, leaf in trees.leaves(values) if isinstance(leaf, str))
        raise errors.PlatformError(
            f"{release.id} does not render with the values that it had: {secrets.scrub(str(error))}\n"
            f"Set {release.key}.version to the version that it had, then run `gpuctl recover` again."
        ) from None
    items = list(objects.parse(manifest, release.namespace).values())
    return Resumption(
        release=release.id,
        chart=prepared.chart.content.name,
        version=version or prepared.chart.content.version,
        values=values,
        volumes=list(_claims(items)),
        config_maps=[i for i in items if i["kind"] == "ConfigMap" and list(objects.hook_events(i)) == ["pre-install"]],
    )


def _claims(items: list[trees.Tree]) -> Iterator[str]:
    for item in items:
        if item["kind"] == "StatefulSet":
            for template in trees.get(item, "spec.volumeClaimTemplates", []):
                for index in range(trees.get(item, "spec.replicas", 1)):
                    yield f"{template['metadata']['name']}-{item['metadata']['name']}-{index}"


def has_data(cluster: client.Client, planned: Resumption) -> bool:
    return any(cluster.get(kinds.VOLUME_CLAIM, name, planned.namespace) for name in planned.volumes)


def carry_out(cluster: client.Client, planned: Resumption) -> None:
    for item in planned.config_maps:
        if not cluster.get(kinds.CONFIG_MAP, item["metadata"]["name"], planned.namespace):
            cluster.call("POST", kinds.CONFIG_MAP.path(planned.namespace), item)
    helm_records._write_stub(cluster, planned.release, planned.chart, planned.version, planned.values)
