"""OpenBao's servers: one leader, and a replaced pod that is sealed for a moment."""

import time
from collections.abc import Collection

from gpu_platform.data import trees

from .. import layout
from ..standins import registrar

TOKEN_SECRET, TOKEN = "openbao-server-root-token", "stand-in-root-token"


class Servers:
    """What happens to them is appended to `openbao.log`."""

    def __init__(self, sandbox: layout.Sandbox) -> None:
        self._log = sandbox.folder / "openbao.log"
        self._leader = "openbao-server-0"
        self._uids: dict[str, str] = {}
        self._sealed_since: dict[str, float] = {}
        self._replaced = False

    def answer(self, pod: trees.Tree, request: registrar.Request, broken: Collection[str]) -> registrar.Reply:
        name = pod["metadata"]["name"]
        if request.path == "/v1/sys/health":
            sealed = self._is_sealed(pod, stuck="openbao-unseal" in broken) or "openbao" in broken
            standby = name != self._leader
            health = {"initialized": True, "sealed": sealed, "standby": standby, "cluster_id": "stand-in"}
            return 503 if sealed else 429 if standby else 200, health
        if request.headers.get("X-Vault-Token") != TOKEN:
            return 403, {"errors": ["permission denied"]}
        if request.path == "/v1/sys/mounts":
            version = "v1.4.1" if self._replaced and "openbao-mounts" in broken else "v1.3.7"
            return 200, {"data": {"services/jwt/": {"type": "vault-plugin-secrets-jwt", "plugin_version": version}}}
        if (request.method, request.path) == ("PUT", "/v1/sys/step-down"):
            self._note(f"{self._leader} stepped down")
            self._leader = next(other for other in sorted(self._uids) if other != self._leader)
            return 204, ""
        return 404, {"errors": []}

    def _is_sealed(self, pod: trees.Tree, *, stuck: bool) -> bool:
        name, uid = pod["metadata"]["name"], pod["metadata"]["uid"]
        if self._uids.setdefault(name, uid) != uid:
            self._uids[name], self._sealed_since[name], self._replaced = uid, time.monotonic(), True
            self._note(f"{name} replaced as {'leader' if name == self._leader else 'standby'}")
        if name in self._sealed_since and not stuck and time.monotonic() > self._sealed_since[name] + 0.3:
            del self._sealed_since[name]
            self._note(f"{name} unsealed")
        return name in self._sealed_since

    def _note(self, event: str) -> None:
        with self._log.open("a") as log:
            print(event, file=log)
