"""From a bundle, or from the catalog where there is none, to the releases of one plane."""

import contextlib
import dataclasses
import functools
import pathlib
from collections.abc import Iterator

from .. import archives, catalog, errors, findings, trees
from ..charts import content
from ..plans import registries, specs
from ..settings import nvcf, stack
from . import blame, bundles, helmfile, products, unused_keys


@dataclasses.dataclass(frozen=True)
class Request:
    plane: products.PlaneName
    args: nvcf.Plane
    settings: stack.Stack
    project: pathlib.Path

    @property
    def key(self) -> str:
        return products.KEYS[self.plane]


def environment(request: Request, defaults: trees.Tree) -> trees.Tree:
    """The user's environment file over what the rest of the stack's config implies."""
    given = request.args.environment
    for path, leaf in trees.leaves(given):
        if isinstance(leaf, str) and "ref+" in leaf and "://" in leaf:
            raise errors.invalid(
                f"{request.key}.environment.{trees.spell(path)}",
                found="found a Helmfile reference (ref+...), which would be resolved outside the stack's history",
                allowed="the value itself, or {secretRef: NAME}",
                next_step="replace it; store a secret with `pulumi config set --secret --path secrets.NAME`",
            )
    host, _, path_in_host = registries.image(catalog.page("nvcf")["images"], request.settings).partition("/")
    shared = {
        "global.image": {"registry": host, "repository": path_in_host} if request.settings.mirror else None,
        "global.imagePullSecrets": registries.pull_secret_objects(request.settings),
    }
    merged = trees.merge(trees.nest(shared), trees.nest(defaults), given)
    sources = trees.get(merged, "global.helm.sources")
    if isinstance(sources, dict):
        # We fetch the charts, so the templates need no login.
        sources.pop("username", None)
        sources.pop("password", None)
    return merged


def plan(request: Request, inputs: helmfile.Inputs) -> specs.Part:
    """Without its bundle the part is incomplete: the catalog's releases, with none of NVIDIA's values."""
    product = products.canonical(request.args.version)
    try:
        bundle = bundles.load(request.plane, request.args, request.project)
        evaluated = _evaluate(request, bundle, inputs)
    except errors.FetchError as error:
        missing = findings.Finding(
            id="bundle-unavailable",
            key=f"{request.key}.bundle",
            found=str(error).rstrip("."),
            allowed="NVIDIA's archive, its URL, or a folder with its stacks",
            next_step=f"download the bundle and set {request.key}.bundle to its path",
        )
        declared = _from_catalog(request, product, inputs.environment)
        return dataclasses.replace(_part(request, declared, {}), notes=(missing,), complete=False, product=product)

    shipped = {entry["name"]: _chart(request, entry, bundle.files).version for entry in _enabled(evaluated["stages"])}
    product = product if request.args.version else products.identify(request.plane, shipped)
    notes = tuple(_compare_with_catalog(request, product, shipped, bundle))
    unused = functools.partial(unused_keys.find, request.args.environment, bundle, inputs, evaluated)
    return dataclasses.replace(_part(request, evaluated, bundle.files), notes=notes, product=product, idle=unused)


def _evaluate(request: Request, bundle: bundles.Bundle, inputs: helmfile.Inputs) -> trees.Tree:
    def run(environment: trees.Tree) -> trees.Tree:
        return helmfile.evaluate(bundle, dataclasses.replace(inputs, environment=environment))

    try:
        return run(inputs.environment)
    except helmfile.UnsupportedError as error:
        raise errors.invalid(
            f"{request.key}.bundle",
            found=str(error),
            allowed="releases made of a chart, a version and values",
            next_step=f"use NVIDIA's bundle unedited, and put changes under {request.key}.releases",
        ) from None
    except errors.ToolError as error:
        raise blame.refusal(request.key, error, inputs.environment, run) from None


def _from_catalog(request: Request, product: str | None, given: trees.Tree) -> trees.Tree:
    facts = catalog.page("nvcf")
    merged = trees.merge(facts[request.plane]["defaults"], given)

    def release(entry: trees.Tree) -> trees.Tree:
        return {
            "namespace": trees.get(merged, entry.get("namespaceFrom", "none")),
            # As in the bundle, where only the compute plane's add-ons name a repository of their own.
            "alias": None if "repository" in entry and request.plane == "compute" else "nvcf",
            "repository": facts["repository"],
            **entry,
            "enabled": products.is_enabled(entry, merged),
        }

    stages = products.stages(request.plane, product) if product else []
    return {"environment": merged, "stages": [list(map(release, stage)) for stage in stages]}


def _enabled(stages: list[list[trees.Tree]]) -> list[trees.Tree]:
    return [entry for stage in stages for entry in stage if entry["enabled"]]


def _part(request: Request, evaluated: trees.Tree, files: archives.Files) -> specs.Part:
    names = [entry["name"] for stage in evaluated["stages"] for entry in stage]
    for name in request.args.releases.keys() - {*names, *products.entries(request.plane)}:
        raise errors.invalid(
            f"{request.key}.releases.{name}",
            found="is not a release of this bundle",
            allowed=", ".join(names),
            next_step=errors.suggestion(name, names) or "remove it",
        )
    for entry in _enabled(evaluated["stages"]):
        if not entry["namespace"]:
            source = products.entries(request.plane).get(entry["name"], {}).get("namespaceFrom")
            raise errors.invalid(
                f"{request.key}.environment.{source}" if source else f"{request.key}.bundle",
                found=f"leaves the release {entry['name']} without a namespace",
                allowed="the name of a namespace",
                next_step="set it; the stack's `gateway` key does that for the ingress release",
            )
    ids = {entry["name"]: f"{entry['namespace']}/{entry['name']}" for entry in _enabled(evaluated["stages"])}
    releases: list[specs.Release] = []
    barrier: tuple[str, ...] = ()
    for stage in evaluated["stages"]:
        made = [_release(request, entry, files, ids, barrier) for entry in _enabled([stage])]
        releases += made
        barrier = tuple(release.id for release in made) or barrier
    return specs.Part(releases=tuple(releases), environment=evaluated["environment"])


def _release(
    request: Request, entry: trees.Tree, files: archives.Files, ids: dict[str, str], barrier: tuple[str, ...]
) -> specs.Release:
    name = entry["name"]
    facts = products.entries(request.plane).get(name, {})
    override = request.args.releases.get(name, nvcf.ReleaseOverride())
    chart = _chart(request, entry, files)
    return specs.Release(
        name=name,
        namespace=entry["namespace"],
        chart=dataclasses.replace(chart, version=override.version or chart.version),
        group=entry.get("group"),
        key=f"{request.key}.releases.{name}",
        values=trees.merge(entry.get("values", {}), override.values),
        overrides=override.values,
        shared_keys=frozenset(entry.get("values", {})) - override.values.keys(),
        safeguard=facts.get("safeguard", {}),
        needs=tuple(ids[need] for need in entry.get("needs", []) if need in ids),
        after=barrier,
        stateful=facts.get("stateful", False),
        timeout=override.timeout or entry.get("timeout") or 900,
    )


def _chart(request: Request, entry: trees.Tree, files: archives.Files) -> specs.Chart:
    if folder := entry.get("folder"):
        shipped = content.Content(archives.below(files, f"{folder}/"))
        with contextlib.suppress(KeyError):
            return specs.Chart(name=shipped.name, version=shipped.version, files=shipped.files)
        raise errors.invalid(
            f"{request.key}.bundle",
            found=f"its release {entry['name']} names the chart {folder}, which is not in the bundle",
            allowed="a whole bundle",
            next_step="get NVIDIA's archive again",
        )
    chart = specs.Chart(name=entry["chart"], version=str(entry["version"]), repository=entry["repository"])
    if entry.get("alias") != "nvcf":
        return dataclasses.replace(chart, repository=registries.chart_repository(entry["repository"], request.settings))

    sources = trees.get(request.args.environment, "global.helm.sources", {})
    home = products.entries(request.plane).get(entry["name"], {}).get("repository")
    ngc = catalog.page("nvcf")["repository"]
    if not (sources.get("url") or sources.get("registry") or sources.get("repository")):
        return dataclasses.replace(chart, repository=registries.chart_repository(home or ngc, request.settings))
    # NVIDIA's observability and compute stacks ignore `url`, and NGC has no third-party charts.
    url = str(sources.get("url") or entry["repository"]).rstrip("/")
    if home and url == ngc:
        return dataclasses.replace(chart, repository=registries.chart_repository(home, request.settings))
    login = (str(sources.get("username", "")), str(sources["password"])) if sources.get("password") else None
    return dataclasses.replace(chart, repository=url, login=login)


def _compare_with_catalog(
    request: Request, product: str | None, shipped: dict[str, str], bundle: bundles.Bundle
) -> Iterator[findings.Finding]:
    key = request.key
    if bundle.unpinned_sha256:
        yield findings.Finding(
            id="bundle-unpinned",
            severity="warning",
            key=f"{key}.bundleSha256",
            found="the bundle was downloaded with no digest to check it against",
            allowed="a digest that you trust",
            next_step=f"compare it with NVIDIA's, then set it to {bundle.unpinned_sha256}",
        )
    if not product:
        yield findings.Finding(
            id="bundle-unknown",
            severity="warning",
            key=f"{key}.version",
            found="the catalog does not know this bundle, so its charts and upgrade path are not checked",
            allowed=f"any bundle; the catalog knows {', '.join(products.known())}",
            next_step="read NVIDIA's upgrade notes for it",
        )
    elif differing := products.disagreements(request.plane, product, shipped):
        # A release or two apart is an edit, or a gap in the catalog. Most of them is another version.
        other = products.identify(request.plane, shipped) != product
        listed = [f"{name} {found} (catalog: {declared or 'none'})" for name, (found, declared) in differing.items()]
        yield findings.Finding(
            id="bundle-mismatch",
            severity="error" if other else "warning",
            key=f"{key}.bundle",
            found=f"the bundle differs from NVCF {product} in {len(listed)} releases: {', '.join(listed[:4])}",
            allowed=f"the bundle of {key}.version",
            next_step=f"set {key}.version to the bundle's own version; pin single charts under {key}.releases",
            subject=f"{key}:{product}",
        )
