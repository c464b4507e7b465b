"""Helm's own records of its releases: the truth about what is deployed."""

import base64
import dataclasses
import datetime
import gzip
import itertools
import json
import re
import zlib
from collections.abc import Collection

from ..data import documents, trees
from ..problems import errors
from . import client, conditions, kinds

MAX_BYTES = 64 * 2**20
_STUB = "Restored by gpuctl recover"
_LIVE = "owner=helm,status notin (superseded,uninstalled)"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Record:
    """One revision. Its values and manifest hold secrets in the clear."""

    name: str
    namespace: str
    revision: int
    status: str
    description: str
    chart: str
    version: str
    values: trees.Tree = dataclasses.field(repr=False)
    manifest: str = dataclasses.field(repr=False)
    hooks: tuple[trees.Tree, ...] = dataclasses.field(default=(), repr=False)
    started: datetime.datetime
    # Whether Pulumi's provider wrote it, and not someone's Helm or Helmfile.
    by_pulumi: bool = True
    # It is the same in every revision of one install.
    _first_deployed: datetime.datetime | None = None

    @property
    def _is_stub(self) -> bool:
        return self.description == _STUB

    @property
    def pending(self) -> bool:
        return self.status not in ("deployed", "failed")

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}"


@dataclasses.dataclass(frozen=True)
class History:
    latest: Record
    # The last revision that succeeded, if any did.
    deployed: Record | None
    # Whether Pulumi's provider began an install that someone's own Helm has changed since.
    _begun_by_pulumi: bool = False

    @property
    def _has_met_pulumi(self) -> bool:
        return self.latest.by_pulumi or self.baseline.by_pulumi or self._begun_by_pulumi

    @property
    def baseline(self) -> Record:
        """The revision that Helm's next upgrade starts from."""
        return self.deployed or self.latest


def read(cluster: client.Client, names: Collection[str] | None = None) -> dict[str, History]:
    """Return the history of each release with one of these names, or of every release, by `namespace/name`."""
    if names is not None and not names:
        return {}
    selector = _LIVE
    if names:
        selector += f",name in ({','.join(sorted(names))})"
    records = map(decode, cluster.items(kinds.SECRET, labelSelector=selector))
    found: dict[str, History] = {}
    for record in sorted(records, key=lambda record: record.revision):
        earlier = found[record.id].deployed if record.id in found else None
        found[record.id] = History(record, record if record.status == "deployed" else earlier)
    changed = [name for name, history in found.items() if history.latest.revision > 1 and not history._has_met_pulumi]
    if changed:
        for name in _installed_by_pulumi(cluster).keys() & changed:
            found[name] = dataclasses.replace(found[name], _begun_by_pulumi=True)
    return found


def _installed_by_pulumi(cluster: client.Client) -> dict[str, datetime.datetime]:
    """Return when each release was installed, for those whose first record is still there and is Pulumi's."""
    firsts = cluster.items(kinds.SECRET, metadata_only=True, labelSelector="owner=helm,version=1")
    return {
        f"{meta['namespace']}/{meta['labels']['name']}": datetime.datetime.fromisoformat(meta["creationTimestamp"])
        for meta in (item["metadata"] for item in firsts if conditions.by_pulumi(item))
    }


def _newest_revisions(cluster: client.Client) -> dict[str, int]:
    """Return each release's newest revision by `namespace/name`, from labels alone."""
    found: dict[str, int] = {}
    for item in cluster.items(kinds.SECRET, metadata_only=True, labelSelector=_LIVE):
        labels = item["metadata"]["labels"]
        name = f"{item['metadata']['namespace']}/{labels['name']}"
        found[name] = max(found.get(name, 0), int(labels["version"]))
    return found


def decode(secret: trees.Tree) -> Record:
    try:
        body = _unpack(secret)
        first = body["info"].get("first_deployed")
        return Record(
            name=body["name"],
            namespace=body["namespace"],
            revision=body["version"],
            status=body["info"]["status"],
            description=body["info"].get("description", ""),
            chart=body["chart"]["metadata"]["name"],
            version=body["chart"]["metadata"]["version"],
            values=body.get("config") or {},
            manifest=body.get("manifest", ""),
            hooks=tuple(body.get("hooks") or ()),
            started=datetime.datetime.fromisoformat(body["info"]["last_deployed"]),
            by_pulumi=conditions.by_pulumi(secret),
            _first_deployed=datetime.datetime.fromisoformat(first) if first else None,
        )
    except (KeyError, TypeError, ValueError, RecursionError, zlib.error):
        where = "{namespace}/{name}".format(**secret["metadata"])
        raise errors.PlatformError(
            f"Secret {where} is not a readable Helm record of at most {MAX_BYTES} bytes. "
            "Run `helm history` on that release to see whether Helm can read it."
        ) from None


def _unpack(secret: trees.Tree) -> trees.Tree:
    packed = base64.b64decode(base64.b64decode(secret["data"]["release"]))
    # Output beyond the limit is cut, which then fails as JSON.
    return dict(json.loads(zlib.decompressobj(wbits=31).decompress(packed, MAX_BYTES)))


def _crd_names(cluster: client.Client, release: str, revision: int) -> list[str]:
    """Return the names of the CRDs in a revision's crds/ folder and manifest. Helm records no subchart's files."""
    namespace, _, name = release.partition("/")
    secret = cluster.get(kinds.SECRET, f"sh.helm.release.v1.{name}.v{revision}", namespace)
    body = _unpack(secret) if secret else {}
    files = (
        file for file in trees.get(body, "chart.files", []) if re.fullmatch(r"crds/.*\.(ya?ml|json)", file["name"])
    )
    texts = [body.get("manifest", ""), *(base64.b64decode(file["data"] or "").decode() for file in files)]
    items = itertools.chain.from_iterable(map(documents.load_manifests, texts))
    return [item["metadata"]["name"] for item in items if item.get("kind") == "CustomResourceDefinition"]


def mark_failed(cluster: client.Client, record: Record) -> None:
    """Mark a pending revision as failed, as Helm would have done if it had not been killed."""
    secret = cluster.get(kinds.SECRET, f"sh.helm.release.v1.{record.name}.v{record.revision}", record.namespace)
    body = trees.merge(
        _unpack(secret), {"info": {"status": "failed", "description": "Cut off; cleared by gpuctl recover"}}
    )
    metadata = {"labels": {"status": "failed"}, "resourceVersion": secret["metadata"]["resourceVersion"]}
    cluster.patch(kinds.SECRET, secret, {"metadata": metadata, "data": {"release": _pack(body)}})


def _pack(body: trees.Tree) -> str:
    return base64.b64encode(base64.b64encode(gzip.compress(json.dumps(body).encode()))).decode()


def _write_stub(cluster: client.Client, release: str, chart: str, version: str, values: trees.Tree) -> None:
    """Write a first revision with no objects. Helm's next run is then an upgrade, which runs no install-only hook."""
    namespace, _, name = release.partition("/")
    now = datetime.datetime.now(datetime.UTC).isoformat()
    body = {
        "name": name,
        "namespace": namespace,
        "version": 1,
        "info": {
            "first_deployed": now,
            "last_deployed": now,
            "deleted": "",
            "description": _STUB,
            "status": "deployed",
        },
        "chart": {"metadata": {"apiVersion": "v2", "name": chart, "version": version}},
        "config": values,
    }
    labels = {"name": name, "owner": "helm", "status": "deployed", "version": "1"}
    secret = {"metadata": {"name": f"sh.helm.release.v1.{name}.v1", "labels": labels}, "type": "helm.sh/release.v1"}
    cluster.call("POST", kinds.SECRET.path(namespace), secret | {"data": {"release": _pack(body)}})


def forget(cluster: client.Client, record: Record) -> None:
    """Delete a release's records and leave its objects, which a new install of that name takes over."""
    selector = f"owner=helm,name={record.name}"
    for secret in list(cluster.items(kinds.SECRET, record.namespace, metadata_only=True, labelSelector=selector)):
        cluster.delete(kinds.SECRET, secret["metadata"]["name"], record.namespace)
