"""What the stack has created that an uninstall leaves behind. It can be told only while the release exists."""

import datetime
import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from ..cluster import client, discovery, helm_records, kinds, namespaces, observed
from ..data import documents, trees
from ..nvcf import openbao
from . import model

_CRD = "CustomResourceDefinition"
# What OpenBao's Jobs make.
KEYS = (*(f"{openbao.NAME}-{name}" for name in ("unseal", "root-token", "recovery-keys")), "cluster-jwt")
Listing = Callable[[client.Kind, str | None], Mapping[str, trees.Tree]]


def intended(kind: str, name: str, release: str | None = None) -> model.Created:
    """A namespace or a CRD that is absent, and that the update at hand is to create."""
    plural = kinds.CRD if kind == _CRD else kinds.NAMESPACE
    return model.Created(api_version=plural.api_version, plural=plural.plural, kind=kind, name=name, release=release)


def gathered(
    cluster: client.Client, ledger: model.Ledger, records: Sequence[helm_records.Record]
) -> list[model.Created]:
    """The ledger's proofs, with those that these releases of its own have added."""

    @functools.cache
    def listing(kind: client.Kind, namespace: str | None) -> dict[str, trees.Tree]:
        items = cluster.items(kind, namespace, metadata_only=True)
        return {item["metadata"]["name"]: item["metadata"] for item in items}

    found = [each if each.uid else _fulfilled(each, ledger.stack, listing) for each in ledger.created]
    served = discovery.served(cluster) if records else {}
    for record in records:
        since = ledger.releases[record.id].since
        for kind, label, namespace, name in _candidates(cluster, record, served):
            live = listing(kind, namespace).get(name)
            if live and since and datetime.datetime.fromisoformat(live["creationTimestamp"]) >= since:
                where = {"api_version": kind.api_version, "plural": kind.plural, "namespace": namespace}
                found.append(model.Created(**where, kind=label, name=name, release=record.id, uid=live["uid"]))
    # A hook is made anew on each run, and only the newest can exist.
    return list({(each.plural, each.id): each for each in found if each}.values())


def _fulfilled(intent: model.Created, stack: str, listing: Listing) -> model.Created | None:
    """Turn an intent into proof if we made the object. The update may have died, and another made it since."""
    if not (live := listing(client.Kind(intent.api_version, intent.plural), None).get(intent.name)):
        return None
    writers = {entry["manager"] for entry in live.get("managedFields", []) if not entry.get("subresource")}
    is_ours = all(name.startswith(("gpu-platform", "pulumi", "kube-")) for name in writers)
    if intent.kind != _CRD:
        is_ours = live.get("labels", {}).items() >= namespaces.claim(stack).items()
    return intent.but(uid=live["uid"]) if is_ours else None


def _candidates(
    cluster: client.Client, record: helm_records.Record, served: Mapping[str, discovery.Served]
) -> Iterator[tuple[client.Kind, str, str | None, str]]:
    # Parsing a whole manifest takes long, and few objects ask to be kept.
    texts = [text for text in record.manifest.split("\n---") if "helm.sh/resource-policy" in text]
    texts = [text for text in texts if f"\nkind: {_CRD}" not in text] + [hook["manifest"] for hook in record.hooks]
    for item in (item for text in texts for item in documents.load_manifests(text)):
        entry, name = served.get(f"{item.get('apiVersion')}/{item.get('kind')}"), trees.get(item, "metadata.name")
        if entry and name and entry.name not in (_CRD, "Namespace"):
            place = trees.get(item, "metadata.namespace") or record.namespace
            yield entry.kind, entry.name, place if entry.namespaced else None, name
    if "StatefulSet" in record.manifest:
        for name in claims(cluster, record):
            yield kinds.VOLUME_CLAIM, "PersistentVolumeClaim", record.namespace, name
    if record.name == openbao.NAME:
        for name in KEYS:
            yield kinds.SECRET, "Secret", record.namespace, name


def claims(cluster: client.Client, record: helm_records.Record) -> list[str]:
    """The names of the volume claims of a release's StatefulSets."""
    patterns = []
    for item in cluster.items(kinds.STATEFUL_SET, record.namespace):
        if observed.resource("StatefulSet", item).release == record.id:
            for template in trees.get(item, "spec.volumeClaimTemplates", []):
                patterns.append(re.escape(f"{template['metadata']['name']}-{item['metadata']['name']}-") + r"\d+")
    names = [c["metadata"]["name"] for c in cluster.items(kinds.VOLUME_CLAIM, record.namespace, metadata_only=True)]
    return [name for name in names if any(re.fullmatch(pattern, name) for pattern in patterns)]
