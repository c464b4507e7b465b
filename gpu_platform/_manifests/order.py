"""Which manifests and releases wait for each other. They are removed in the opposite order."""

from collections.abc import Iterable, Mapping, Sequence

from ..data import trees
from ..desired._manifests import NAMESPACE, Manifest
from ..releases import preparation

# What pods and volumes take for granted. These need no release, so all else can wait for them.
_GROUNDWORK = {
    "": (
        "ConfigMap",
        "LimitRange",
        "Namespace",
        "PersistentVolume",
        "PersistentVolumeClaim",
        "ResourceQuota",
        "Secret",
        "ServiceAccount",
    ),
    "apiextensions.k8s.io": ("CustomResourceDefinition",),
    "networking.k8s.io": ("IngressClass", "NetworkPolicy"),
    "node.k8s.io": ("RuntimeClass",),
    "rbac.authorization.k8s.io": ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"),
    "scheduling.k8s.io": ("PriorityClass",),
    "storage.k8s.io": ("CSIDriver", "StorageClass"),
}
_ISSUERS = ("cert-manager.io/Issuer", "cert-manager.io/ClusterIssuer")
# Until their server is up, these deny what they match.
_WEBHOOKS = tuple(f"admissionregistration.k8s.io/{verb}WebhookConfiguration" for verb in ("Mutating", "Validating"))
# Where a Certificate and an ExternalSecret name the Secret that they make.
_MADE_SECRETS = ("spec.secretName", "spec.target.name")
# By config key, the components that a plane waits for in ways that no release shows: an address, a registration.
_WIRED_TO = {"nvcf": ("gateway",), "nvca": ("gateway", "nvcf")}
_BUILT_IN_NAMESPACES = ("default", "kube-system", "kube-public")


class _Graph:
    """A graph from the ID of each release and manifest to those that it waits for."""

    def __init__(self, given: Mapping[str, Iterable[str]]) -> None:
        self._edges = {name: set(earlier) for name, earlier in given.items()}
        self.added: dict[str, set[str]] = {name: set() for name in given}

    def before(self, *names: str) -> set[str]:
        """Return these IDs, and everything that they wait for directly or indirectly."""
        return self._reach(names, self._edges)

    def wait(self, name: str, wanted: Iterable[str]) -> None:
        """Make `name` wait for `wanted`, except where that would close a cycle with the edges added earlier."""
        if not (wanted := set(wanted)):
            return
        followers: dict[str, set[str]] = {each: set() for each in self._edges}
        for later, earlier in self._edges.items():
            for each in earlier:
                followers[each].add(later)
        possible = wanted - self._reach([name], followers)
        self._edges[name] |= possible
        self.added[name] |= possible

    @staticmethod
    def _reach(start: Iterable[str], edges: Mapping[str, set[str]]) -> set[str]:
        seen, due = set(start), list(start)
        while due:
            new = edges[due.pop()] - seen
            seen |= new
            due += new
        return seen


def waits(
    manifests: Sequence[Manifest], releases: Sequence[preparation.Prepared], predecessors: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """Return what each manifest and release waits for beyond the releases' own `predecessors`, by ID."""
    graph = _Graph({**_wired(releases, predecessors), **{each.id: () for each in manifests}})
    for manifest in manifests:
        graph.wait(manifest.id, _needs(manifest, manifests, releases))
    groundwork = [each.id for each in manifests if _is_groundwork(each)]
    for release in releases:
        graph.wait(release.release.id, groundwork)
    for manifest in manifests:
        # Its own name and labels refer to nothing.
        named = _named_in(manifest.item | {"metadata": trees.get(manifest.item, "metadata.annotations")}, manifests)
        graph.wait(manifest.id, {*named} & {*groundwork} if manifest.id in groundwork else [*groundwork, *named])
    issuers = [each.id for each in manifests if each.kind in _ISSUERS]
    for release in releases:
        is_certified = "cert-manager.io/Certificate" in release.survey["uses"]
        graph.wait(release.release.id, [*_named_in(release.values, manifests), *(issuers if is_certified else ())])

    # What no release needs comes after them all, and so after every webhook and operator.
    release_ids = [release.release.id for release in releases]
    needed = graph.before(*release_ids, *groundwork)
    for manifest in (each for each in manifests if each.id not in needed):
        graph.wait(manifest.id, release_ids)
    for manifest in (each for each in manifests if each.kind in _WEBHOOKS and each.id not in needed):
        graph.wait(manifest.id, (each.id for each in manifests))
    return {name: sorted(earlier) for name, earlier in graph.added.items()}


def needed_by(item: trees.Tree, manifests: Sequence[Manifest]) -> list[str]:
    """Return the manifests that another component's workload must wait for."""
    return sorted({*(each.id for each in manifests if _is_groundwork(each)), *_named_in(item, manifests)})


def _is_groundwork(manifest: Manifest) -> bool:
    group, _, kind = manifest.kind.partition("/")
    return kind in _GROUNDWORK.get(group, ())


def _wired(releases: Sequence[preparation.Prepared], given: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    keys = {each.release.id: each.release.key.partition(".")[0] for each in releases}
    return {
        name: [*given[name], *(other for other in keys if keys[other] in _WIRED_TO.get(key, ()))]
        for name, key in keys.items()
    }


def _needs(manifest: Manifest, manifests: Sequence[Manifest], releases: Sequence[preparation.Prepared]) -> list[str]:
    """Return the manifests and releases that create this manifest's CRD and namespace."""
    found = [each.id for each in manifests if each.defines == manifest.kind]
    for release in releases:
        if any(f"{crd['group']}/{crd['kind']}" == manifest.kind for crd in release.survey["ships"]):
            found.append(release.release.id)
    homes = [each.id for each in manifests if each.kind == NAMESPACE and each.name == manifest.namespace]
    if not homes and manifest.namespace not in (None, *_BUILT_IN_NAMESPACES, *(r.release.namespace for r in releases)):
        homes = [release.release.id for release in releases if NAMESPACE in release.survey["uses"]]
    return [*found, *homes]


def _named_in(tree: trees.Tree, manifests: Sequence[Manifest]) -> list[str]:
    texts = {leaf for _, leaf in trees.leaves(tree) if isinstance(leaf, str)}
    return [each.id for each in manifests if _names(each) & texts]


def _names(manifest: Manifest) -> set[str]:
    """Return the names by which other objects may refer to the manifest, or to the Secret that it produces."""
    made = (trees.get(manifest.item, path) for path in _MADE_SECRETS)
    return {manifest.name, *(name for name in made if isinstance(name, str))}
