"""How Helm tells a release's objects. It refuses to take over an object of its chart that lacks these marks."""

from ..data import trees


def of(release: str) -> trees.Tree:
    """Return the marks of the release `namespace/name`, to merge into an object."""
    namespace, _, name = release.partition("/")
    notes = {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace}
    return {"metadata": {"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": notes}}


def are_on(item: trees.Tree, release: str) -> bool:
    return all(trees.get(item, path) == mark for path, mark in trees.leaves(of(release)))
