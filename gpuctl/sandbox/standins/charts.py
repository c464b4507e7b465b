"""Writes the sandbox's folder of charts."""

import json
import pathlib
import re
import shutil
from typing import Any

from gpu_platform.charts import folders
from gpu_platform.data import documents, trees, versions
from gpu_platform.files import archives, cache
from gpu_platform.nvcf import products
from gpu_platform.problems import errors
from gpu_platform.tools import programs

_HERE = pathlib.Path(__file__).parent
_TRAITS = documents.load((_HERE / "charts.yaml").read_bytes())


def write(folder: pathlib.Path, real: pathlib.Path | None = None) -> list[str]:
    """Fill `folder` with archives, as a vendor publishes them.

    Charts in `real` replace the stand-ins of the same name, in every version. Return their names.
    """
    found = list(folders.charts_in(real)) if real and real.is_dir() else []
    if real and not found:
        raise errors.PlatformError(
            f"--charts: {real} holds no chart. Give a folder of chart archives or unpacked charts."
        )
    real_names = sorted({chart.name for _, chart in found})
    with cache.scratch() as scratch:
        sources, packed = scratch / "sources", scratch / "packed"
        sources.mkdir()
        packed.mkdir()
        for name, traits in described().items():
            if name not in real_names:
                for version in traits["versions"]:
                    archives.write(files(name, version, traits), sources / f"{name}-{version}")
        if stand_ins := sorted(sources.iterdir()):
            programs.run("helm", ["package", *stand_ins, "--destination", packed])
        for path, chart in found:
            if path.is_dir():
                _package_real(path, packed)
            else:
                shutil.copyfile(path, packed / f"{chart.name}-{chart.version}.tgz")
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(packed, folder)
    return real_names


def _package_real(chart: pathlib.Path, destination: pathlib.Path) -> None:
    try:
        programs.run("helm", ["package", chart.absolute(), "--destination", destination])
    except errors.ToolError as error:
        reason = str(error).splitlines()[-1].removeprefix("Error: ")
        raise errors.PlatformError(
            f"--charts: Helm cannot package {chart}: {reason}. "
            "Fix that chart (`helm dependency build` fetches its subcharts), or take it out of the folder."
        ) from None


def described() -> dict[str, Any]:
    """Return the traits of every chart that a repository would hold."""
    found = {name: traits for name, traits in _TRAITS.items() if "versions" in traits}
    for plane in products.KEYS:
        for entry in products.entries(plane).values():
            if not entry.get("bundled"):
                known = sorted({stand_in_version(listed) for listed in entry["versions"] if listed})
                found[entry["chart"]] = traits_of(entry) | {"versions": known}
    return found


def traits_of(entry: trees.Tree) -> trees.Tree:
    """Return the traits of a release in NVCF's catalog. By default its chart reads the key with the release's name."""
    return {"key": re.sub(r"-(\w)", lambda m: m[1].upper(), entry["name"]), **_TRAITS.get(entry["chart"], {})}


def stand_in_version(listed: str) -> str:
    return "0.0.1" if listed == products.UNKNOWN else listed


def files(name: str, version: str, traits: trees.Tree) -> dict[str, bytes]:
    texts = {
        "Chart.yaml": json.dumps({"apiVersion": "v2", "name": name, "version": version, "appVersion": version}),
        "values.yaml": json.dumps(traits.get("values", {})),
        "traits.json": json.dumps({key: value for key, value in traits.items() if key != "versions"}),
    }
    templates = traits.get("only") or ["workload", "hooks", *traits.get("templates", [])]
    for template in ("_shared.tpl", *(f"{name}.yaml" for name in templates)):
        text = (_HERE / "templates" / template).read_text()
        texts[f"templates/{template}"] = text.replace("OWN_KEY", traits["key"])
    for crd in traits.get("crds", []):
        if _reached(version, crd.get("since")):
            place = "templates" if crd.get("templated") else "crds"
            texts[f"{place}/{crd['plural']}.yaml"] = json.dumps(crd_of(crd, version), indent=1)
    return {path: text.encode() for path, text in texts.items()}


def _reached(version: str, since: str | None) -> bool:
    return not since or versions.parse(version) >= versions.parse(since)


def crd_of(crd: trees.Tree, version: str) -> trees.Tree:
    anything = {"x-kubernetes-preserve-unknown-fields": True}
    fields = {name: anything for name, since in crd.get("fields", {}).items() if _reached(version, since)}
    spec = {"type": "object", "properties": fields} if fields else anything
    spec = trees.merge(spec, *(more for since, more in crd.get("schema", {}).items() if _reached(version, since)))
    spec = trees._without_nulls(spec)
    notes = {"helm.sh/resource-policy": "keep"} if crd.get("kept", crd.get("templated")) else {}
    if crd["group"].endswith(".k8s.io"):
        notes["api-approved.kubernetes.io"] = "unapproved, a stand-in"
    if bundles := [bundle for since, bundle in crd.get("bundle", {}).items() if _reached(version, since)]:
        notes |= {f"{crd['group']}/bundle-version": bundles[-1], f"{crd['group']}/channel": "experimental"}
    served = {
        "name": crd.get("version", "v1"),
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": anything}}},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{crd['plural']}.{crd['group']}", "annotations": notes},
        "spec": {
            "group": crd["group"],
            "scope": crd.get("scope", "Namespaced"),
            "names": {"kind": crd["kind"], "plural": crd["plural"]},
            "versions": [served],
        },
    }
