"""The settings of NVCF's planes, from the user's files. Credentials come from Helm's records, which are in force."""

import base64
from collections.abc import Iterable, Mapping

from .. import catalog
from ..cluster import helm_records
from ..data import trees
from ..nvcf import products, requests
from ..problems import errors
from . import keyring

Records = Mapping[str, helm_records.Record]
_IDENTITY = ("clusterName", "clusterID", "clusterGroupID", "ncaID", "region")


def installed(plane: products.PlaneName, records: Iterable[helm_records.Record]) -> Records:
    """Return the plane's releases by name, or none if no chart is NVIDIA's. Anyone may run KAI or VictoriaMetrics."""
    entries = catalog.nvcf().plane(plane).releases
    found = {
        record.name: record
        for record in records
        if (entry := entries.get(record.name))
        and (entry.chart, entry.namespace or record.namespace) == (record.chart, record.namespace)
    }
    return found if any(not entries[name].repository and not entries[name].bundled for name in found) else {}


def version(plane: products.PlaneName, records: Records) -> str | None:
    return products.identify(plane, {name: record.version for name, record in records.items()})


def credentials(records: Records, environment: trees.Tree, ring: keyring.Keyring) -> trees.Tree:
    for_cassandra, for_openbao, superuser, sidecar, registries = (
        entry.given_by(records[entry.release].values) if entry.release in records else None
        for entry in catalog.hazards().credentials.entries
    )
    service, host = for_cassandra or for_openbao, requests.image_prefix(environment).partition("/")[0]
    logins = [_registry(entry, ring) for entry in registries or []]
    return trees.nest(
        {
            "cassandra.servicePassword": service and ring.reference(service, "cassandraServicePassword"),
            "cassandra.superuserPassword": superuser and ring._superuser(superuser),
            "sidecarLogin": _login(host, sidecar, ring, "sidecarPassword"),
            "functionRegistries": logins if logins and all(logins) else None,
        }
    )


def _registry(entry: trees.Tree, ring: keyring.Keyring) -> trees.Tree | None:
    name = trees.get(entry, "secret.name")
    login = _login(entry.get("registryHostname"), trees.get(entry, "secret.value"), ring, f"registry-{name}")
    rest = {key: entry[key] for key in ("artifactTypes", "description", "tags") if entry.get(key)}
    return login and login | {"name": name} | rest


def _login(host: str | None, encoded: str | None, ring: keyring.Keyring, hint: str) -> trees.Tree | None:
    """Return the login, or None unless it decodes to `user:password`. The release's values then keep it unchanged."""
    try:
        user, _, password = base64.b64decode(encoded or "", validate=True).decode().partition(":")
    except ValueError:
        return None
    if not (host and password) or (user, password) != (user.strip(), password.strip()):
        return None
    return {"host": host, "username": user, "password": ring.reference(password, hint)}


def registration(records: Records, given: trees.Tree | None) -> trees.Tree:
    live = records["nvca-operator"].values
    known = given or {key: live[key] for key in _IDENTITY if live.get(key)}
    if known.get("clusterID") != live.get("clusterID"):
        raise errors.invalid(
            "--registration",
            found=f"the file is for the cluster {known.get('clusterID')}, and this one runs as {live.get('clusterID')}",
            next_step="Give this cluster's register-values file, or leave out --registration.",
        )
    name, account = known.get("clusterName") or live.get("clusterName"), live.get("ncaId") or known.get("ncaID")
    return trees.nest({"clusterName": name, "ncaId": account}) | {"registration": known}
