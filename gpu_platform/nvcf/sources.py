"""Where each of a plane's charts comes from."""

import contextlib
import dataclasses

from .. import catalog
from ..charts import content
from ..data import trees
from ..desired import registries, specs
from ..files import archives
from ..problems import errors
from . import requests


def chart_of(request: requests.Request, entry: trees.Tree, files: archives.Files) -> specs.Chart:
    if folder := entry.get("folder"):
        shipped = content.Content(archives.below(files, f"{folder}/"))
        with contextlib.suppress(KeyError):
            return specs.Chart(name=shipped.name, version=shipped.version, files=shipped.files)
        raise errors.invalid(
            f"{request.key}.bundle",
            found=f"the bundle's release {entry['name']} names the chart {folder}, which is not in the bundle",
            next_step="Download NVIDIA's archive again.",
        )
    chart = specs.Chart(name=entry["chart"], version=str(entry["version"]), repository=entry["repository"])
    if entry.get("alias") != "nvcf":
        return dataclasses.replace(chart, repository=registries.chart_repository(entry["repository"], request.settings))

    sources = trees.get(request.args.environment, "global.helm.sources", {})
    listed = catalog.nvcf().plane(request.plane).releases.get(entry["name"])
    home = listed.repository if listed else None
    ngc = catalog.nvcf().repository
    if not (sources.get("url") or sources.get("registry") or sources.get("repository")):
        return dataclasses.replace(chart, repository=registries.chart_repository(home or ngc, request.settings))
    # NVIDIA's observability and compute stacks ignore `url`, and NGC has no third-party charts.
    url = str(sources.get("url") or entry["repository"]).rstrip("/")
    if home and url == ngc:
        return dataclasses.replace(chart, repository=registries.chart_repository(home, request.settings))
    login = (str(sources.get("username", "")), str(sources["password"])) if sources.get("password") else None
    return dataclasses.replace(chart, repository=url, login=login)
