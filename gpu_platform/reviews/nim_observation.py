"""What guards need to judge NIM workloads."""

from collections.abc import Iterable, Sequence

from ..cluster import client, kinds, observed
from ..data import trees
from ..files import cache
from ..nim import workloads
from ..releases import changes

_KINDS = {"NIMCache": kinds.NIM_CACHE, "NIMService": kinds.NIM_SERVICE, "NIMPipeline": kinds.NIM_PIPELINE}


def look(cluster: client.Client, decided: Sequence[changes.Change], *, declared: bool) -> observed.Nim:
    operator = next((change for change in decided if change.prepared.release.role == "nim-operator"), None)
    if not declared and not (operator and operator.action == "upgrade"):
        return observed.Nim()
    live = [observed.resource(name, item) for name, kind in _KINDS.items() for item in cluster.items(kind)]
    if not declared:
        return observed.Nim(resources=live)
    if not operator:
        return observed.Nim(live, _schemas(filter(None, (cluster.get(kinds.CRD, n) for n in workloads.CRDS.values()))))
    chart = operator.prepared.chart.content
    return observed.Nim(live, cache.remembered(f"schemas/{chart.digest}", lambda: _schemas(chart.crds({}))))


def _schemas(crds: Iterable[trees.Tree]) -> dict[str, trees.Tree]:
    return {
        crd["spec"]["names"]["kind"]: trees.get(crd["spec"]["versions"][0], "schema.openAPIV3Schema.properties.spec")
        for crd in crds
        if trees.get(crd, "metadata.name") in workloads.CRDS.values()
    }
