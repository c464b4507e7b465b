"""CRDs among a chart's templates that its other templates use. Helm fails on such a chart unless they exist."""

import pathlib
from collections.abc import Collection

from ..cluster import _crd_decisions, _helm_marks, client, crds
from ..data import documents, trees
from ..desired import specs
from . import content, rendering, store


def create(
    cluster: client.Client, release: str, archive: pathlib.Path, values: trees.Tree, names: Collection[str]
) -> None:
    """Create those of them that are missing, marked so that Helm takes them over."""
    if not (missing := set(names) - crds.installed(cluster).keys()):
        return
    namespace, _, name = release.partition("/")
    chart = store.Stored(content.read(archive), pathlib.Path.cwd())
    spec = specs.Release(
        name=name,
        namespace=namespace,
        chart=specs.Chart(name=chart.content.name, version=chart.content.version),
        group=None,
        key=name,
        values=values,
    )
    setting = rendering.Setting(kubernetes=cluster.call("GET", "/version")["gitVersion"])
    rendered = filter(_crd_decisions.is_whole, documents.load_manifests(rendering.render(spec, chart, values, setting)))
    wanted = [trees.merge(crd, _helm_marks.of(release)) for crd in rendered if crd["metadata"]["name"] in missing]
    crds.apply(cluster, wanted, chart.content.version, upgrade=False)
