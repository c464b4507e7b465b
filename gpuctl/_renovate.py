"""A Renovate config that proposes newer charts. Renovate has no manager for stack files, so a JSONata query is one."""

import json
import pathlib
import re
import string

from gpu_platform import catalog
from gpu_platform.data import trees
from gpu_platform.problems import errors
from gpu_platform.settings import _projects, _table, parsing, stack

# Renovate's `depType` for a version that it may propose, and for one that `gpuctl promote` moves.
_PROPOSED, _PROMOTED = "gpu-platform", "gpu-platform-promoted"
_DESCRIPTION = "The charts of gpu-platform. `gpuctl init --renovate` wrote this."
# The settings that decide where a chart comes from.
_SOURCE_KEY = re.compile(r"(mirror|charts\.\w+|(addons\.[^.]+|\w+)\.(repository|folder|chart|external))(\.\w+)?")


class _Query(string.Template):
    delimiter = "@"


# It flattens a file's config to dotted keys, which is how Pulumi.yaml may spell them, and follows the plan's rule
# for where a chart comes from. A chart in a folder, or at an address that is no plain text, cannot be looked up.
_QUERY = _Query(r"""(
    $flat := function($node, $key) {
        $type($node) = "object" and $count($split($key, ".")) < 4
            ? $merge([{}, $each($node, function($child, $name) { $flat($child, $key & "." & $name) })])
            : {$key: $node}
    };
    $own := $merge([{}, $type($[0].config) = "object" ? $each($[0].config, function($entry, $key) {
        $contains($key, @ours)
            ? $flat($exists($entry.value) ? $entry.value : $exists($entry.default) ? $entry.default : $entry,
                $replace($key, "gpu-platform:", ""))
    })]);
    $all := $merge([@shared, $own]);
    $has := function($key) { $exists($keys($all)[$substring($ & ".", 0, $length($key) + 1) = $key & "."]) };
    $text := function($key) { $type($lookup($all, $key)) = "string" ? $lookup($all, $key) : "" };
    $builtIn := @built_in;
    $addons := @addons;
    $isPromoted := $exists($keys($own)[$contains($, /^(chartDigests\.|promotion\.)/) and $lookup($own, $)]);
    [$keys($own)[$contains($, /^(addons\.[^.]+|\w+)\.version$/)].(
        $key := $replace($, /\.version$/, "");
        $isAddon := $contains($key, ".");
        $chart := $isAddon
            ? ($text($key & ".chart") ? $text($key & ".chart") : $substringAfter($key, "."))
            : $lookup($builtIn, $key).chart;
        $mirror := $text("mirror");
        $given := $text($key & ".repository");
        $isMirrored := $isAddon and $mirror and $split($given, "/")[2] != $split($mirror, "/")[0];
        $repository := $has($key & ".repository") and $not($isMirrored) ? $given
            : $has("charts.repository") ? $text("charts.repository")
            : $has("mirror") ? ($mirror ? "oci://" & $mirror & "/charts")
            : $isAddon ? $lookup($addons, $chart) : $lookup($builtIn, $key).repository;
        $isLocal := $has("charts.folder") or $has($key & ".folder");
        $isExternal := $lookup($all, $key & ".external") in [true, "true"];
        $chart and $repository and $text($) and $not($isLocal or $isExternal)
            ? $merge([
                {"depName": $key, "currentValue": $text($), "versioning": "semver",
                    "depType": $isPromoted ? @promoted : @proposed},
                $contains($repository, /^oci:/)
                    ? {"datasource": "docker",
                        "packageName": $replace($repository, /^oci:\/\/|\/+$/, "") & "/" & $chart}
                    : {"datasource": "helm", "packageName": $chart, "registryUrl": $repository}
            ])
    )]
)""")


def config(project: _projects.Project, top: pathlib.Path) -> trees.Tree:
    """The manager and its rules, for a project in the repository whose root is `top`."""
    manager = {
        "customType": "jsonata",
        "description": _DESCRIPTION,
        "fileFormat": "yaml",
        "managerFilePatterns": _file_patterns(project, top),
        "matchStrings": [_query(project)],
    }
    return {
        "$schema": "https://docs.renovatebot.com/renovate-schema.json",
        "customManagers": [manager],
        "packageRules": _rules(),
    }


def is_ours(content: bytes) -> bool:
    return _DESCRIPTION.encode() in content


def _file_patterns(project: _projects.Project, top: pathlib.Path) -> list[str]:
    def prefix(folder: pathlib.Path) -> str:
        if not folder.resolve().is_relative_to(top):
            raise errors.PlatformError(
                f"stackConfigDir: {folder.resolve()} is outside the repository {top}, so Renovate cannot see it. "
                "Move the stack files into the repository."
            )
        return "".join(f"{_escaped(part)}/" for part in folder.resolve().relative_to(top).parts)

    return [
        f"/^{prefix(project.file.parent)}{_escaped(project.file.name)}$/",
        rf"/^{prefix(project.stack_folder)}Pulumi\.[^/]+{_escaped(project.file.suffix)}$/",
    ]


def _escaped(text: str) -> str:
    """Renovate's RE2 rejects some of the escapes that `re.escape` makes."""
    return re.sub(r"[\\^$.*+?()\[\]{}|]", r"\\\g<0>", text)


def _query(project: _projects.Project) -> str:
    built_in = {key: {"chart": facts.chart, "repository": facts.repository} for key, facts in _table.charts().items()}
    data = {
        "shared": _shared_sources(project),
        "built_in": built_in,
        "addons": {chart: known.repository for chart, known in catalog.addons().items()},
        "proposed": _PROPOSED,
        "promoted": _PROMOTED,
    }
    # A key with no namespace is the project's, and so ours only in a project of our name.
    ours = "/^(gpu-platform:|[^:]*$)/" if project.name == stack.PROJECT else "/^gpu-platform:/"
    one_line = _Query(" ".join(_QUERY.template.split()))
    return one_line.substitute({name: json.dumps(value) for name, value in data.items()}, ours=ours)


def _shared_sources(project: _projects.Project) -> trees.Tree:
    """Renovate reads one file at a time, so what the project's file says of sources goes into the query."""
    leaves = trees.leaves(parsing.own_keys(project.merged({})))
    flat = {".".join(map(str, path)): value for path, value in leaves}
    return {key: value for key, value in flat.items() if _SOURCE_KEY.fullmatch(key) and ".values." not in key}


def _rules() -> list[trees.Tree]:
    rules: list[trees.Tree] = [
        {
            "description": "One update takes one supported step, so each line of releases gets a pull request.",
            "matchDepTypes": [_PROPOSED],
            "separateMinorPatch": True,
            "separateMultipleMinor": True,
            "separateMultipleMajor": True,
            "pinDigests": False,
            "prBodyNotes": [
                "If the preview refuses this as too long a step, write the next one with "
                "`gpuctl upgrade {{{depName}}} --to {{{newValue}}} --write-only`."
            ],
        },
        {
            "description": "These stacks get their versions from `gpuctl promote`.",
            "matchDepTypes": [_PROMOTED],
            "enabled": False,
        },
    ]
    for key, facts in catalog.compatibility().operators.items():
        if facts.avoid:
            rules.append(
                {
                    "description": [f"Avoid {version}: {reason}." for version, reason in facts.avoid.items()],
                    "matchDepTypes": [_PROPOSED],
                    "matchDepNames": [key],
                    "allowedVersions": f"!/^v?({'|'.join(map(_escaped, facts.avoid))})$/",
                }
            )
    return rules
