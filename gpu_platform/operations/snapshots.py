"""What a backup holds, and putting it back. Database volumes are not in it."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Literal

from ..cluster import client, crds, discovery, helm_records, kinds
from ..data import trees
from ..problems import errors

_GROUPS = ("apps.nvidia.com", "nvidia.com", "cert-manager.io")
# cert-manager makes these anew.
_TRANSIENT = ("certificaterequests.cert-manager.io",)
_KEY_NAMESPACES = ("vault-system", "nats-system")
_METADATA = ("name", "namespace", "labels", "annotations")


def take(cluster: client.Client, records: Iterable[helm_records.Record], namespaces: Iterable[str] = ()) -> trees.Tree:
    """Return a backup's content, all of which is secret: `objects` in restore order, and releases' values and versions.

    The keys in `namespaces` are saved even if no release is left there.
    """
    names = [name for name in crds.installed(cluster) if name.partition(".")[2] in _GROUPS]
    definitions = [cluster.get(kinds.CRD, name) for name in names]
    resources = []
    for crd in definitions:
        if crd["metadata"]["name"] not in _TRANSIENT:
            # An object that has an owner is created again by the owner's controller.
            resources += [item.body for item in crds.instances(cluster, crd) if not item.has_owner]
    records = list(records)
    secrets = {
        (secret["metadata"]["namespace"], secret["metadata"]["name"]): {"apiVersion": "v1", "kind": "Secret", **secret}
        for secret in _secrets(cluster, resources, records, {*namespaces, *(record.namespace for record in records)})
    }
    return {
        "objects": [_portable(item) for item in (*definitions, *secrets.values(), *resources)],
        "values": {record.id: record.values for record in records},
        "versions": {record.id: record.version for record in records},
    }


def _secrets(
    cluster: client.Client, resources: list[trees.Tree], records: list[helm_records.Record], namespaces: set[str]
) -> Iterator[trees.Tree]:
    for namespace in namespaces & set(_KEY_NAMESPACES):
        yield from cluster.items(kinds.SECRET, namespace, fieldSelector="type=Opaque")
    # Without its keys, a restored issuer is another issuer. A ClusterIssuer's are beside cert-manager.
    home = next((record.namespace for record in records if record.chart == "cert-manager"), "cert-manager")
    for item in resources:
        if not item["apiVersion"].startswith("cert-manager.io/"):
            continue
        for path, name in trees.leaves(item.get("spec", {})):
            is_reference = path[-1:] == ("secretName",) or (path[-1:] == ("name",) and "secretref" in str(path).lower())
            if is_reference and (secret := cluster.get(kinds.SECRET, name, item["metadata"].get("namespace", home))):
                yield secret


def _portable(item: trees.Tree) -> trees.Tree:
    metadata = {key: item["metadata"][key] for key in _METADATA if key in item["metadata"]}
    return {key: value for key, value in item.items() if key != "status"} | {"metadata": metadata}


@dataclasses.dataclass(frozen=True)
class Step:
    name: str
    action: Literal["create", "replace", "keep"]
    body: trees.Tree = dataclasses.field(repr=False)


def steps(cluster: client.Client, objects: list[trees.Tree], *, overwrite: bool) -> list[Step]:
    """Return a step for each object that is missing or differs. A live Secret or CRD may be newer, so it is kept."""
    served, found = discovery.served(cluster), []
    for item in objects:
        name, namespace = item["metadata"]["name"], item["metadata"].get("namespace")
        kind = served.get(f"{item['apiVersion']}/{item['kind']}")
        live = cluster.get(kind.kind, name, namespace) if kind else None
        shown = f"{item['kind']} {'/'.join(filter(None, [namespace, name]))}"
        if not live:
            found.append(Step(shown, "create", item))
        elif any(live.get(part) != item.get(part) for part in ("spec", "data")):
            replace = overwrite and item["kind"] not in ("Secret", "CustomResourceDefinition")
            body = {**live, "spec": item["spec"]} if replace else item
            found.append(Step(shown, "replace" if replace else "keep", body))
    return found


def restore(cluster: client.Client, chosen: Iterable[Step]) -> list[str]:
    """Carry out the steps, and return the failures. An object that is rejected does not hold back the others."""
    failures = []
    served = discovery.served(cluster)
    for step in chosen:
        if step.action == "keep":
            continue
        name, namespace = step.body["metadata"]["name"], step.body["metadata"].get("namespace")
        wanted = f"{step.body['apiVersion']}/{step.body['kind']}"
        try:
            if wanted not in served:
                # Its CRD was restored a moment ago.
                served = _await_kind(cluster, wanted)
            if namespace and not cluster.get(kinds.NAMESPACE, namespace):
                cluster.call("POST", kinds.NAMESPACE.path(), {"metadata": {"name": namespace}})
            method, target = ("POST", None) if step.action == "create" else ("PUT", name)
            cluster.call(method, served[wanted].kind.path(namespace, target), step.body)
        except errors.PlatformError as error:
            failures.append(f"{step.name}: {error}")
    return failures


def _await_kind(cluster: client.Client, wanted: str) -> dict[str, discovery.Served]:
    def look() -> dict[str, discovery.Served] | None:
        served = discovery.served(cluster)
        return served if wanted in served else None

    return client.wait(look, seconds=15, failure=lambda: f"{wanted} is not served.")
