"""CRDs only move forward: under an older one, newer fields of live objects are lost at the next write."""

import functools
from collections.abc import Iterable, Sequence

from ..data import trees
from ..problems import errors
from . import _crd_decisions, _helm_marks, _replies, client, conditions, discovery, kinds, observed
from ._crd_decisions import VERSION_NOTE as VERSION_NOTE
from ._crd_decisions import noted_version as noted_version


def should_replace(live: trees.Tree | None, target: trees.Tree, version: str, *, upgrade: bool) -> bool:
    return live is None or not _crd_decisions.why_kept(live, target, version, upgrade=upgrade)


def apply(cluster: client.Client, crds: Iterable[trees.Tree], version: str, *, upgrade: bool) -> list[str]:
    """Put a chart's crds/ folders in place and wait until they are served. Return the names of the CRDs that exist."""
    shipped = list(crds)
    decisions = _crd_decisions.decide(shipped, functools.partial(cluster.get, kinds.CRD), version, upgrade=upgrade)
    if losses := [f"{each.name} ({', '.join(each.lost_versions)})" for each in decisions if each.lost_versions]:
        raise errors.PlatformError(
            f"No CRD was written, since stored versions would be lost: {', '.join(losses)}. "
            "Run `pulumi preview` to see what to do."
        )
    decisions = [_write(cluster, decision, version) for decision in decisions]
    names = [decision.name for decision in decisions if decision.outcome]
    _create_missing(cluster, _crd_decisions.companions(shipped, decisions))

    waiting = list(names)

    def served() -> bool:
        waiting[:] = [name for name in waiting if not _established(cluster.get(kinds.CRD, name))]
        return not waiting

    client.wait(served, seconds=120, failure=lambda: f"the CRDs {', '.join(waiting)} are not established.")
    return names


def _write(cluster: client.Client, decision: _crd_decisions.Decision, version: str) -> _crd_decisions.Decision:
    try:
        if not decision.kept:
            cluster.apply(kinds.CRD, decision.body(version))
    except errors.ClusterError as error:
        decision = decision.after(_replies.of(error))
        if not decision.kept:
            raise
    return decision


def _create_missing(cluster: client.Client, items: Sequence[trees.Tree]) -> None:
    served = discovery.served(cluster) if items else {}
    for item in items:
        if not (entry := served.get(f"{item.get('apiVersion')}/{item.get('kind')}")):
            raise errors.PlatformError(f"The chart's crds/ has a {item.get('kind')}, which the cluster does not serve.")
        namespace = trees.get(item, "metadata.namespace", "default") if entry.namespaced else None
        if not cluster.get(entry.kind, item["metadata"]["name"], namespace):
            cluster.call("POST", entry.kind.path(namespace), item)


def _established(crd: trees.Tree | None) -> bool:
    return conditions.holds(crd, "Established") and not trees.get(crd, "metadata.deletionTimestamp")


def installed(cluster: client.Client) -> dict[str, trees.Tree]:
    """Return the metadata of every CRD, by name."""
    return {crd["metadata"]["name"]: crd for crd in cluster.items(kinds.CRD, metadata_only=True)}


def instances(cluster: client.Client, crd: trees.Tree | None) -> list[observed.Resource]:
    """Return every object of a CRD in its stored version, which needs no conversion webhook."""
    if not crd:
        return []
    spec = crd["spec"]
    version = next(version["name"] for version in spec["versions"] if version.get("storage"))
    kind = client.Kind(f"{spec['group']}/{version}", spec["names"]["plural"])
    return [observed.resource(spec["names"]["kind"], item) for item in cluster.items(kind)]


def give_to_release(cluster: client.Client, name: str, release: str) -> None:
    """Mark a CRD as the release's own. Otherwise Helm refuses an object of its chart that it did not create."""
    cluster.patch(kinds.CRD, {"metadata": {"name": name}}, _helm_marks.of(release))
