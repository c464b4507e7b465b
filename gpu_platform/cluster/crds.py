"""CRDs only move forward: under an older one, newer fields of live objects are lost at the next write."""

from collections.abc import Iterable

from .. import schemas, trees, versions
from . import client, conditions, kinds, observed

VERSION_NOTE = "gpu-platform/chart-version"


def noted_version(crd: trees.Tree) -> versions.Version | None:
    try:
        return versions.parse(trees.get(crd, ["metadata", "annotations", VERSION_NOTE], ""))
    except ValueError:
        return None


def should_replace(live: trees.Tree | None, target: trees.Tree, version: str, *, upgrade: bool) -> bool:
    if live is None:
        return True
    noted = noted_version(live)
    if not upgrade or (noted and noted > versions.parse(version)):
        return False
    if noted and noted < versions.parse(version):
        return True
    # Someone else wrote it, or may have since. Vendors add fields and hardly ever drop one.
    return len(schemas.fields(target)) >= len(schemas.fields(live))


def apply(cluster: client.Client, crds: Iterable[trees.Tree], version: str, *, upgrade: bool) -> list[str]:
    """Put a chart's CRDs in place and wait until they are served. Return their names."""
    names = []
    for crd in crds:
        if crd.get("kind") == "CustomResourceDefinition":
            names.append(crd["metadata"]["name"])
            if should_replace(cluster.get(kinds.CRD, names[-1]), crd, version, upgrade=upgrade):
                body = {key: value for key, value in crd.items() if key != "status"}
                note = {"metadata": {"annotations": {VERSION_NOTE: version}}}
                cluster.apply(kinds.CRD, trees.merge(body, note))

    waiting = list(names)

    def served() -> bool:
        waiting[:] = [name for name in waiting if not _established(cluster.get(kinds.CRD, name))]
        return not waiting

    client.wait(served, seconds=120, failure=lambda: f"the CRDs {', '.join(waiting)} are not established.")
    return names


def _established(crd: trees.Tree | None) -> bool:
    return conditions.holds(crd, "Established") and not trees.get(crd, "metadata.deletionTimestamp")


def installed(cluster: client.Client) -> dict[str, trees.Tree]:
    """The metadata of every CRD, by name."""
    return {crd["metadata"]["name"]: crd for crd in cluster.items(kinds.CRD, metadata_only=True)}


def instances(cluster: client.Client, crd: trees.Tree | None) -> list[observed.Resource]:
    """Every object of a CRD, in its stored version, which needs no conversion webhook."""
    if not crd:
        return []
    spec = crd["spec"]
    version = next(version["name"] for version in spec["versions"] if version.get("storage"))
    kind = client.Kind(f"{spec['group']}/{version}", spec["names"]["plural"])
    return [observed.resource(spec["names"]["kind"], item) for item in cluster.items(kind)]


def give_to_release(cluster: client.Client, name: str, release: str) -> None:
    """Helm refuses an object of its chart that it did not make, unless the object is marked as its own."""
    namespace, _, release_name = release.partition("/")
    ownership = {
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {"meta.helm.sh/release-name": release_name, "meta.helm.sh/release-namespace": namespace},
    }
    cluster.patch(kinds.CRD, {"metadata": {"name": name}}, {"metadata": ownership})
