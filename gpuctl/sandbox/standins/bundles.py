"""Writes the stand-in NVCF bundle: real Helmfiles with the catalog's releases, and a tiny values template."""

import itertools
import json
import pathlib
import shutil

from gpu_platform import catalog
from gpu_platform.data import trees
from gpu_platform.files import archives
from gpu_platform.nvcf import products, runbooks

from . import charts

_HEAD = """\
environments:
  default:
    values:
      - ../environments/base.yaml
      - ../environments/{{ requiredEnv "HELMFILE_ENV" }}.yaml
---
repositories:
  - name: nvcf
    {{- $sources := .Values | get "global.helm.sources" dict }}
    url: {{ $sources | get "registry" "registry.invalid" }}/{{ $sources | get "repository" "nvcf" }}
    oci: true
helmDefaults: {createNamespace: true, wait: true, waitForJobs: true, timeout: 900}
releases:
"""


def write(folder: pathlib.Path, real: pathlib.Path | None = None) -> None:
    """Write a folder `nvcf-VERSION` for each product version, or a link to the real bundle."""
    if folder.is_symlink():
        folder.unlink()
    shutil.rmtree(folder, ignore_errors=True)
    if real:
        folder.symlink_to(real)
        return
    for product in products.known():
        for plane in products.KEYS:
            stack = catalog.nvcf().plane(plane).stack
            archives.write(_stack(plane, product), folder / f"nvcf-{product}/deploy/stacks/{stack}")


def _stack(plane: products.PlaneName, product: str) -> dict[str, bytes]:
    stages = products.stages(plane, product)
    entries = {entry["name"]: entry for entry in itertools.chain.from_iterable(stages)}
    own: trees.Tree = {
        "standInKeys": sorted({charts.traits_of(e)["key"] for e in entries.values()}),
        "standInAgent": product,
    }
    if plane == "control" and product != products.known()[0]:
        own = trees.merge(own, trees.nest({runbooks.MODE: "versioned"}))
    files = {
        "environments/base.yaml": json.dumps(trees.merge(catalog.nvcf().plane(plane).defaults, own)).encode(),
        "global.yaml.gotmpl": (pathlib.Path(__file__).parent / f"bundle/{plane}.yaml.gotmpl").read_bytes(),
    }
    for number, stage in enumerate(stages):
        declared = "".join(_release(plane, entry, entries) for entry in stage)
        files[f"helmfile.d/{number:02}-stage.yaml.gotmpl"] = (_HEAD + declared).encode()
    for entry in entries.values():
        if entry.get("bundled"):
            chart = charts.files(entry["chart"], charts.stand_in_version(entry["version"]), charts.traits_of(entry))
            files |= {f"charts/{entry['chart']}/{name}": data for name, data in chart.items()}
    return files


def _release(plane: products.PlaneName, entry: trees.Tree, entries: dict[str, trees.Tree]) -> str:
    tests = [f'(.Values | get "{path}" false)' for path in entry.get("when", [])]
    if "orWhen" in entry:
        tests = [f'(or (and {" ".join(tests)}) (.Values | get "{entry["orWhen"]}" false))']
    if profiles := entry.get("profiles"):
        tests.append(f"(has .Values.observability.profile (list {' '.join(map(json.dumps, profiles))}))")
    secrets = ['../secrets/{{ requiredEnv "HELMFILE_ENV" }}-secrets.yaml'] if plane == "control" else []
    fields = {
        "name": entry["name"],
        "namespace": entry.get("namespace") or f"{{{{ .Values.{entry['namespaceFrom']} }}}}",
        "chart": f"../charts/{entry['chart']}" if entry.get("bundled") else f"nvcf/{entry['chart']}",
        "version": "" if entry.get("bundled") else charts.stand_in_version(entry["version"]),
        "installed": f"{{{{ and true {' '.join(tests)} }}}}",
        "labels": json.dumps({"release-group": entry["group"]}) if "group" in entry else "",
        "needs": json.dumps([f"{entries[need]['namespace']}/{need}" for need in entry.get("needs", [])]),
        "values": "".join(f"\n      - {layer}" for layer in ["../global.yaml.gotmpl", *secrets]),
    }
    lines = [f"{key}: {value}".replace(": \n", ":\n") for key, value in fields.items() if value]
    return "  - " + "\n    ".join(lines) + "\n"
