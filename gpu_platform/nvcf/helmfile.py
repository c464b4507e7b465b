"""Helmfile as a pure function: a bundle and an environment in, releases out. No cluster, network or secret."""

import dataclasses
import json
import pathlib
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..data import credentials, documents, trees
from ..files import archives, cache
from ..problems import errors
from ..tools import programs
from . import bundles

_ENVIRONMENT = "gpu-platform"
# Raise it when the shape of a cached result changes.
_CACHE_FORMAT = 1
# `helmfile build` asks Helm for its version and pulls OCI charts that it never reads.
_INERT_HELM = """#!/bin/sh
[ "$1" = version ] && echo v3.19.0
while [ $# -gt 1 ]; do
  [ "$1" = --destination ] && mkdir -p "$2/chart" && echo 'name: chart' > "$2/chart/Chart.yaml"
  shift
done
exit 0
"""
# Helmfile would act on these while it builds, so they are looked for before it runs.
_ACTIVE_FEATURES = re.compile(
    rb"^[ -]*(hooks|postRenderer|jsonPatches|strategicMergePatches|transformers):", re.MULTILINE
)
_HONOURED = {
    *("name", "namespace", "chart", "version", "labels", "needs", "values", "condition", "installed"),
    *("wait", "waitForJobs", "timeout", "createNamespace", "devel", "historyMax", "inherit"),
    # These steer only Helmfile's own commands.
    *("diffArgs", "disableValidation", "disableValidationOnInstall", "missingFileHandler"),
    *("chartPath", "skipDeps", "skipRefresh", "deleteWait", "deleteTimeout", "suppressDiff"),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Inputs:
    environment: trees.Tree
    secrets: trees.Tree = dataclasses.field(default_factory=dict)
    registration: trees.Tree = dataclasses.field(default_factory=dict)
    variables: Mapping[str, str] = dataclasses.field(default_factory=dict)


class UnsupportedError(errors.PlatformError):
    """The bundle uses a feature of Helmfile that we cannot honour."""


def evaluate(bundle: bundles.Bundle, inputs: Inputs) -> trees.Tree:
    """`environment`, with the bundle's defaults, and `stages` of releases. A ToolError is Helmfile's own."""
    for name, data in bundle.files.items():
        if "/helmfile.d/" in name and (match := _ACTIVE_FEATURES.search(data)):
            raise UnsupportedError(f"{name} uses Helmfile's `{match[1].decode()}`")
    if any(credentials.inline(dataclasses.asdict(inputs))):
        return _build(bundle, inputs)  # guards refuse it; until then it stays out of the cache
    return dict(cache.remembered(f"evaluations/{identity(bundle, inputs)}", lambda: _build(bundle, inputs)))


def identity(bundle: bundles.Bundle, inputs: Inputs) -> str:
    return cache.fingerprint(_CACHE_FORMAT, bundle.stack, archives.digest(bundle.files), dataclasses.asdict(inputs))


def _build(bundle: bundles.Bundle, inputs: Inputs) -> trees.Tree:
    try:
        programs.find("helmfile")
    except errors.ToolError as error:
        raise errors.FetchError(str(error)) from None
    written = {
        f"{bundle.stack}/environments/{_ENVIRONMENT}.yaml": inputs.environment,
        f"{bundle.stack}/secrets/{_ENVIRONMENT}-secrets.yaml": inputs.secrets,
        f"observability/environments/{_ENVIRONMENT}.yaml": {},
        f"{bundle.stack}/out/{inputs.variables.get('CLUSTER_NAME')}-register-values.yaml": inputs.registration,
    }
    with cache.scratch() as scratch:
        root = scratch.resolve()
        as_json = {name: json.dumps(tree, ensure_ascii=False, indent=1).encode() for name, tree in written.items()}
        archives.write({**bundle.files, **as_json}, root)
        env = {
            **inputs.variables,
            "PATH": "/usr/bin:/bin",
            "HOME": str(root),
            "HELMFILE_CACHE_HOME": str(root / "cache"),
            "HELMFILE_ENV": _ENVIRONMENT,
            "HELMFILE_UPGRADE_NOTICE_DISABLED": "true",
            "OUTPUT_DIR": str(root / bundle.stack / "out"),
        }
        arguments = [f"--helm-binary={_inert_helm()}", "build", "--embed-values", "--sequential-helmfiles"]
        try:
            with programs._verdict("helmfile", f"evaluate NVIDIA's {bundle.stack} stack"):
                printed = programs.run("helmfile", arguments, env=env, cwd=root / bundle.stack, timeout=120)
        except errors.ToolError as error:
            raise errors.ToolError(str(error).replace(f"{root}/", "")) from None
        states = documents.load_all(printed)
    return {
        "environment": trees.merge(*(state.get("renderedvalues") or {} for state in states)),
        "stages": [list(_releases(state, _folder(state, bundle, root))) for state in states],
    }


def _inert_helm() -> pathlib.Path:
    """It is in the cache, since the temporary folder may be mounted noexec."""

    def write(into: pathlib.Path) -> None:
        archives.write({"helm": _INERT_HELM.encode()}, into)
        (into / "helm").chmod(0o755)

    def check(folder: pathlib.Path) -> pathlib.Path:
        if (folder / "helm").read_bytes() != _INERT_HELM.encode():
            raise errors.ToolError(f"{folder} is damaged. Delete it, then run this again.")
        return folder / "helm"

    return cache._read_folder(f"tools/inert-helm-{cache.fingerprint(_INERT_HELM)[:12]}", write, check)


def _folder(state: trees.Tree, bundle: bundles.Bundle, root: pathlib.Path) -> str:
    """Return where a Helmfile is in the bundle. For a nested one, Helmfile prints only the file's name."""
    path = str(state["filepath"]).removeprefix(f"{root}/")
    candidates = (name for name in bundle.files if name == path or name.endswith(f"/{path}"))
    return posixpath.dirname(next(candidates, f"{bundle.stack}/helmfile.d/"))


def _releases(state: trees.Tree, folder: str) -> Iterator[trees.Tree]:
    repositories = {entry["name"]: entry for entry in state.get("repositories") or []}
    for declared in state.get("releases") or []:
        release: dict[str, Any] = {**(state.get("helmDefaults") or {}), **declared}
        condition = release.get("condition")
        enabled = not condition or trees.get(state.get("renderedvalues"), condition) is True
        if not enabled or release.get("installed") is False:
            yield {"name": release["name"], "enabled": False}
            continue
        if unknown := sorted(key for key, value in release.items() if value and key not in _HONOURED):
            raise UnsupportedError(f"its release {release['name']} uses Helmfile's `{unknown[0]}`")
        alias, _, chart = release["chart"].partition("/")
        if source := repositories.get(alias):
            url = f"oci://{source['url'].removeprefix('oci://')}" if source.get("oci") else source["url"]
            origin = {"chart": chart, "repository": url, "alias": alias}
        elif alias == "oci:":
            origin = dict(zip(("repository", "chart"), release["chart"].rsplit("/", 1), strict=True))
        else:
            origin = {"folder": posixpath.normpath(posixpath.join(folder, release["chart"]))}
        yield {
            **origin,
            "enabled": True,
            "name": release["name"],
            "namespace": release.get("namespace"),
            "version": release.get("version"),
            "group": trees.get(release, ["labels", "release-group"]),
            "needs": [need.rpartition("/")[2] for need in release.get("needs") or []],
            "timeout": release.get("timeout"),
            "values": trees.merge(*(layer for layer in release.get("values") or [] if layer)),
        }
