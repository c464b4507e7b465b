"""Stands in for NVCF's admin token issuer and cluster API, as their source describes them."""

import dataclasses
import json
import pathlib
import re
import secrets
import threading
import uuid
from collections.abc import Mapping
from typing import Any

from gpu_platform import catalog
from gpu_platform.data import trees
from gpu_platform.files import cache

# A status, and a body: JSON, or plain text.
Reply = tuple[int, Any]
TOKEN_PREFIX = "stand-in-admin-token-"


@dataclasses.dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: Mapping[str, str]
    body: bytes = b""


class Registrar:
    """Its file holds `clusters` by ID, and the `calls` that it has had. Tests may edit it."""

    def __init__(self, file: pathlib.Path) -> None:
        self._file = file
        self._tokens: set[str] = set()
        self._lock = threading.Lock()

    def state(self) -> trees.Tree:
        return json.loads(self._file.read_bytes()) if self._file.exists() else {"clusters": {}, "calls": []}

    def answer(self, service: str, request: Request) -> Reply:
        with self._lock:
            state = self.state()
            state["calls"].append(f"{request.method} {request.headers.get('Host')}{request.path}")
            reply = self._issue(request) if service == "api-keys" else self._clusters(request, state["clusters"])
            cache.write_atomically(self._file, json.dumps(state, indent=1).encode())
            return reply

    def accepts(self, request: Request) -> bool:
        return request.headers.get("Authorization", "").removeprefix("Bearer ") in self._tokens

    def _issue(self, request: Request) -> Reply:
        if request.path != "/v1/admin/keys":
            return 404, "not found"
        if request.method != "POST":
            return 405, "method not allowed"
        self._tokens.add(token := TOKEN_PREFIX + secrets.token_hex(16))
        return 200, {"id": str(uuid.uuid4()), "value": token, "status": "ACTIVE"}

    def _clusters(self, request: Request, clusters: dict[str, trees.Tree]) -> Reply:
        if not self.accepts(request):
            return _error(401, "Unauthorized")
        try:
            body = json.loads(request.body or b"{}")
        except ValueError:
            return _error(400, "unreadable JSON")
        match request.method, request.path.split("/")[1:]:
            case "POST", ["v1", "accounts", account, "clusters"]:
                return _create(account, body, clusters)
            case "GET", ["v1", "accounts", account, "clusters"]:
                return 200, [_public(record) for record in clusters.values() if record["ncaId"] == account]
            case "GET" | "DELETE", ["v1", "accounts", account, "clusters", cluster_id]:
                return _read_or_delete(request.method, account, cluster_id, clusters)
            case "PUT", ["v1", "nvca", "clusters", cluster_id, "jwks"]:
                return _rotate(cluster_id, body, clusters)
        return 404, ""


def _error(status: int, text: str) -> Reply:
    return status, {"error": text}


def _public(record: trees.Tree) -> trees.Tree:
    return {key: value for key, value in record.items() if key not in ("jwks", "oidcIssuer", "instances")}


def _key_set(text: Any) -> list[str] | None:
    try:
        return sorted(json.dumps(key, sort_keys=True) for key in json.loads(text)["keys"])
    except (KeyError, TypeError, ValueError):
        return None


def _key_clash(text: str, clusters: dict[str, trees.Tree], own: str | None = None) -> Reply | None:
    for cluster_id, record in clusters.items():
        if cluster_id != own and _key_set(record["jwks"]) == _key_set(text):
            return _error(409, f"signing keys are already registered by cluster {cluster_id}")
    return None


def _create(account: str, body: trees.Tree, clusters: dict[str, trees.Tree]) -> Reply:
    for field in ("clusterName", "clusterGroupName", "ncaId", "cloudProvider", "region", "nvcaVersion"):
        if not body.get(field):
            return _error(400, f"{field} must not be blank")
    name = body["clusterName"]
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?", name):
        return _error(400, "the name must follow RFC1123")
    if any(record["clusterName"] == name and record["ncaId"] == account for record in clusters.values()):
        return _error(400, f"cluster {name} already exists")
    if body["ncaId"] != account:
        return _error(400, "ncaId does not match the path")
    if body["region"].lower() not in catalog.registration().regions:
        return _error(400, "not one of the supported regions")
    if len(name) > 32:
        return _error(412, "the name is over the limit of 32 characters")
    if _key_set(body.get("jwks")) is None or len(body["jwks"]) > 65_536:
        return _error(400, "invalid JWKS")
    if clash := _key_clash(body["jwks"], clusters):
        return clash
    ids = {"clusterId": str(uuid.uuid4()), "clusterGroupId": str(uuid.uuid4())}
    clusters[ids["clusterId"]] = body | ids | {"region": body["region"].lower(), "status": "NOT_READY"}
    return 200, ids


def _read_or_delete(method: str, account: str, cluster_id: str, clusters: dict[str, trees.Tree]) -> Reply:
    if not (record := clusters.get(cluster_id)):
        return _error(404, "no such cluster")
    if record["ncaId"] != account:
        return _error(409, "the cluster belongs to another account")
    if method == "GET":
        return 200, _public(record)
    if record.get("instances"):
        return _error(409, f"the cluster has active instances: {record['instances']}")
    del clusters[cluster_id]
    return 200, ""


def _rotate(cluster_id: str, body: trees.Tree, clusters: dict[str, trees.Tree]) -> Reply:
    if _key_set(body.get("jwks")) is None:
        return _error(400, "invalid JWKS")
    if len(body["jwks"]) > 65_536:
        return 413, ""
    if not (record := clusters.get(cluster_id)):
        return _error(404, "no such cluster")
    if clash := _key_clash(body["jwks"], clusters, cluster_id):
        return clash
    record.update(jwks=body["jwks"], oidcIssuer=body.get("oidcIssuer") or record["oidcIssuer"])
    return 200, ""
