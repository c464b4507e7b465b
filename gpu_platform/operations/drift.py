"""Live objects against Helm's records.

The API server says what putting the recorded fields back would change, so defaults and spelling are no drift.
"""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from ..cluster import _helm_marks, client, discovery, helm_records, kinds
from ..data import trees
from ..diffs import fields, masking, objects
from ..diffs.fields import Field
from ..problems import errors

# The lists whose entries may share the key that a strategic patch merges by, as one port does for TCP and UDP.
_MERGE_KEYS = {
    "ports": ("containerPort", "port"),
    "env": ("name",),
    "imagePullSecrets": ("name",),
    "hostAliases": ("ip",),
    "topologySpreadConstraints": ("topologyKey",),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Drift:
    release: str
    name: str
    deleted: bool = False
    # From the live value to the recorded one.
    fields: tuple[Field, ...] = ()
    # The method, path, body and content type of the call that repairs it, or None if no call can.
    repair: tuple[str, str, trees.Tree, str] | None = dataclasses.field(default=None, repr=False)

    # What to do about it, where neither a repair nor a plain update helps.
    _advice: str | None = None

    def _mend(self, cluster: client.Client) -> None:
        assert self.repair
        method, path, body, content_type = self.repair
        cluster.call(method, path, body, headers={"Content-Type": content_type})


def find(cluster: client.Client, record: helm_records.Record, served: Mapping[str, discovery.Served]) -> list[Drift]:
    secrets = masking.Secrets._of_record(record)
    scaled = {
        "{kind} {name}".format(**scaler["spec"]["scaleTargetRef"])
        for scaler in cluster.items(kinds.AUTOSCALER, record.namespace)
    }
    found = []
    for name, item in objects.parse(record.manifest, record.namespace).items():
        body = _as_helm_writes(item, record, scaled=name in scaled)
        kind = served.get(f"{item['apiVersion']}/{item['kind']}")
        if not kind:
            found.append(Drift(release=record.id, name=name, deleted=True))
        # A finished Job may be cleaned up, and making it again would run it again.
        elif item["kind"] != "Job":
            found += _compare(cluster, Drift(release=record.id, name=name), body, kind, secrets)
    return found


def repair(cluster: client.Client, drift: Drift) -> None:
    drift._mend(cluster)


def _compare(
    cluster: client.Client, drift: Drift, body: trees.Tree, served: discovery.Served, secrets: masking.Secrets
) -> Iterator[Drift]:
    name = body["metadata"]["name"]
    namespace = (body["metadata"].get("namespace") or drift.release.split("/")[0]) if served.namespaced else None
    if not served.namespaced:
        body["metadata"].pop("namespace", None)
    if not (live := cluster.get(served.kind, name, namespace)):
        yield dataclasses.replace(
            drift, deleted=True, repair=("POST", served.kind.path(namespace), body, "application/json")
        )
        return
    path = served.kind.path(namespace, name)
    # Custom resources take no strategic patch.
    patches = {"application/strategic-merge-patch+json": _strategic(body), "application/merge-patch+json": body}
    for content_type, patch in patches.items():
        try:
            mended = cluster.call("PATCH", path, patch, query={"dryRun": "All"}, headers={"Content-Type": content_type})
            break
        except errors.ClusterError as error:
            if error.status == 422:
                yield dataclasses.replace(drift, fields=(Field("(immutable fields)", "...", "..."),))
                return
            if error.status != 415:
                raise
    old, new = (secrets.hide(_content(side)) for side in (live, mended))
    if edits := tuple(fields.compare(old, new)):
        yield dataclasses.replace(drift, fields=edits, repair=("PATCH", path, patch, content_type))


def _strategic(node: Any, name: str = "") -> Any:
    """Mark lists with duplicate merge keys for replacement, because a strategic merge would fold those entries."""
    if isinstance(node, dict):
        return {key: _strategic(child, key) for key, child in node.items()}
    if not isinstance(node, list):
        return node
    keys = []
    for key in _MERGE_KEYS.get(name, ()):
        keys += [str(found) for entry in node if (found := trees.get(entry, [key]))]
    if len(set(keys)) < len(keys):
        return [*node, {"$patch": "replace"}]
    return [_strategic(entry) for entry in node]


def _content(item: trees.Tree) -> trees.Tree:
    metadata = {key: item["metadata"].get(key) for key in ("labels", "annotations")}
    return {key: value for key, value in item.items() if key != "status"} | {"metadata": metadata}


def _as_helm_writes(item: trees.Tree, record: helm_records.Record, *, scaled: bool) -> trees.Tree:
    def kept(node: Any) -> Any:
        if isinstance(node, list):
            return [kept(child) for child in node]
        if not isinstance(node, dict):
            return node
        # An empty caBundle is left for an injector to fill.
        return {k: kept(v) for k, v in node.items() if v is not None and (v or k != "caBundle")}

    body = trees.merge(kept(item), _helm_marks.of(record.id))
    body.pop("status", None)
    if scaled:
        body["spec"].pop("replicas", None)
    if "aggregationRule" in body:
        body.pop("rules", None)
    return body
