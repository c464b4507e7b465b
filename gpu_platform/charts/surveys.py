"""Which CRDs a release ships, which kinds it uses and which images it names."""

import contextlib
import re
from collections.abc import Callable, Iterator

import yaml

from ..cluster import _crd_decisions
from ..data import documents, trees
from ..images import extraction
from ..problems import errors
from . import _flaws, content


def kind_of(manifest: trees.Tree) -> str:
    """Return the manifest's kind as `group/Kind`."""
    return f"{str(manifest.get('apiVersion')).rpartition('/')[0]}/{manifest.get('kind')}"


def survey(chart: content.Content, values: trees.Tree, render: Callable[[trees.Tree], str]) -> trees.Tree:
    """Return names only, so no secret. Unless `rendered` is true, what the templates make is unknown."""
    objects: list[trees.Tree] = []
    rendered = False
    with contextlib.suppress(errors.ToolError, yaml.YAMLError):
        objects, rendered = documents.load_manifests(render(values)), True
    objects = [item for item in objects if not _flaws.lacking(item)]
    crds = [item for item in (*chart.crds(values), *objects) if _crd_decisions.is_whole(item)]
    used = {kind_of(item) for item in objects if not trees.get(item, ["metadata", "annotations", "helm.sh/hook"])}
    templated = {item["metadata"]["name"] for item in filter(_crd_decisions.is_whole, objects)}
    ships = [
        {
            "name": crd["metadata"]["name"],
            "group": crd["spec"]["group"],
            "kind": crd["spec"]["names"]["kind"],
            "versions": [version["name"] for version in crd["spec"]["versions"] if version.get("served")],
            "templated": crd["metadata"]["name"] in templated,
        }
        for crd in crds
    ]
    return {
        "ships": ships,
        # CRDs among its templates that its other templates use. Helm cannot install both at once.
        "first": [
            crd["metadata"]["name"]
            for crd in filter(_crd_decisions.is_whole, objects)
            if _crd_decisions.defined_kind(crd) in used
        ],
        "aggregates": any(item.get("aggregationRule") for item in objects),
        "uses": sorted(set(map(kind_of, objects))),
        "probes": sorted(set(_probes(chart))),
        "images": extraction.named(objects),
        "rendered": rendered,
    }


def _probes(chart: content.Content) -> Iterator[str]:
    """API groups that a chart uses only if they exist when it is rendered."""
    for name, data in chart.files.items():
        if "templates/" in name and not name.startswith("charts/"):
            yield from (group.decode() for group in re.findall(rb'APIVersions\.Has\s+"([\w.-]+)/', data))
    for subchart in chart.subcharts:
        yield from _probes(subchart)
