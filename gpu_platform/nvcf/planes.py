"""From a bundle, or from the catalog where there is none, to the releases of one plane."""

import dataclasses
import functools

from .. import catalog
from ..data import trees
from ..desired import specs
from ..files import archives
from ..problems import errors, findings
from ..settings import nvcf
from . import blame, bundles, conformance, helmfile, products, requests, sources, unused_keys


def plan(request: requests.Request, inputs: helmfile.Inputs) -> specs.Part:
    """Without its bundle the part is incomplete: the catalog's releases, with none of NVIDIA's values."""
    product = products.canonical(request.args.version)
    try:
        bundle = bundles.load(request)
        evaluated = _evaluate(request, bundle, inputs)
    except errors.FetchError as error:
        missing = findings.Finding(
            id="bundle-unavailable",
            key=f"{request.key}.bundle",
            found=str(error).rstrip("."),
            allowed="NVIDIA's archive, its URL, or a folder with its stacks",
            next_step=f"Download the bundle and set {request.key}.bundle to its path.",
        )
        declared = _from_catalog(request, product, inputs.environment)
        return dataclasses.replace(_part(request, declared, {}), notes=(missing,), complete=False, product=product)

    shipped = {
        entry["name"]: sources.chart_of(request, entry, bundle.files).version for entry in _enabled(evaluated["stages"])
    }
    product = product if request.args.version else products.identify(request.plane, shipped)
    notes = tuple(conformance.notes(request, product, shipped, bundle))
    unused = functools.partial(unused_keys.find, request.args.environment, bundle, inputs, evaluated)
    return dataclasses.replace(_part(request, evaluated, bundle.files), notes=notes, product=product, idle=unused)


def _evaluate(request: requests.Request, bundle: bundles.Bundle, inputs: helmfile.Inputs) -> trees.Tree:
    def run(environment: trees.Tree) -> trees.Tree:
        return helmfile.evaluate(bundle, dataclasses.replace(inputs, environment=environment))

    try:
        return run(inputs.environment)
    except helmfile.UnsupportedError as error:
        raise errors.invalid(
            f"{request.key}.bundle",
            found=str(error),
            allowed="releases made of a chart, a version and values",
            next_step=f"Use NVIDIA's bundle unedited, and put your changes under {request.key}.releases.",
        ) from None
    except errors.ToolError as error:
        if "observability/helmfile.d" in str(error) and not archives.below(bundle.files, "observability/"):
            raise errors.invalid(
                f"{request.key}.bundle",
                found="the bundle reads NVIDIA's observability stack, which is not beside it",
                allowed="the product's archive, or a folder with both stacks or with NGC's archives of both",
                next_step=f"Give such a folder, or set {request.key}.environment.observability.profile to disabled.",
            ) from None
        raise blame.refusal(request.key, error, inputs.environment, run) from None


def _from_catalog(request: requests.Request, product: str | None, given: trees.Tree) -> trees.Tree:
    facts = catalog.nvcf()
    merged = trees.merge(facts.plane(request.plane).defaults, given)

    def release(entry: trees.Tree) -> trees.Tree:
        return {
            "namespace": trees.get(merged, entry.get("namespaceFrom", "none")),
            # As in the bundle, where only the compute plane's add-ons name a repository of their own.
            "alias": None if "repository" in entry and request.plane == "compute" else "nvcf",
            "repository": facts.repository,
            **entry,
            "enabled": products.is_enabled(entry, merged),
        }

    stages = products.stages(request.plane, product) if product else []
    return {"environment": merged, "stages": [list(map(release, stage)) for stage in stages]}


def _enabled(stages: list[list[trees.Tree]]) -> list[trees.Tree]:
    return [entry for stage in stages for entry in stage if entry["enabled"]]


def _part(request: requests.Request, evaluated: trees.Tree, files: archives.Files) -> specs.Part:
    listed = catalog.nvcf().plane(request.plane).releases
    names = [entry["name"] for stage in evaluated["stages"] for entry in stage]
    if unknown := request.args.releases.keys() - {*names, *listed}:
        name = min(unknown)
        raise errors.invalid(
            f"{request.key}.releases.{name}",
            found=f"{name} is not a release of this bundle",
            allowed=", ".join(names),
            next_step=errors.suggestion(name, names) or "Remove this key.",
        )
    left_out = {name for name, override in request.args.releases.items() if not override.enabled}
    stages = [[entry for entry in stage if entry["name"] not in left_out] for stage in evaluated["stages"]]
    for entry in _enabled(stages):
        if not entry["namespace"]:
            source = listed[entry["name"]].namespace_from if entry["name"] in listed else None
            raise errors.invalid(
                f"{request.key}.environment.{source}" if source else f"{request.key}.bundle",
                found=f"this setting leaves the release {entry['name']} without a namespace",
                next_step="Set it to a namespace. For the ingress release, the stack's `gateway` key does that.",
            )
    ids = {entry["name"]: f"{entry['namespace']}/{entry['name']}" for entry in _enabled(stages)}
    releases: list[specs.Release] = []
    barrier: tuple[str, ...] = ()
    for stage in stages:
        made = [_release(request, entry, files, ids, barrier) for entry in _enabled([stage])]
        releases += made
        barrier = tuple(release.id for release in made) or barrier
    return specs.Part(releases=tuple(releases), environment=evaluated["environment"])


def _release(
    request: requests.Request, entry: trees.Tree, files: archives.Files, ids: dict[str, str], barrier: tuple[str, ...]
) -> specs.Release:
    name = entry["name"]
    facts = catalog.nvcf().plane(request.plane).releases.get(name)
    stateful = bool(facts and facts.stateful)
    override = request.args.releases.get(name, nvcf.ReleaseOverride())
    chart = sources.chart_of(request, entry, files)
    return specs.Release(
        name=name,
        namespace=entry["namespace"],
        chart=dataclasses.replace(chart, version=override.version or chart.version),
        group=entry.get("group"),
        key=f"{products.KEYS[request.plane]}.releases.{name}",
        values=trees.merge(entry.get("values", {}), override.values),
        overrides=override.values,
        shared_keys=frozenset(entry.get("values", {})) - override.values.keys(),
        safeguard=facts.safeguard if facts else {},
        needs=tuple(ids[need] for need in entry.get("needs", []) if need in ids),
        after=barrier,
        stateful=stateful,
        follows_config=request.plane == "control" and not stateful,
        timeout=override.timeout or entry.get("timeout") or 900,
    )
