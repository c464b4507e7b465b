"""The control plane's cluster API (ICMS, also called SIS)."""

import contextlib
import dataclasses
import functools
import json
import time
import urllib.parse
from collections.abc import Sequence
from typing import Any

from ..data import late, trees
from ..problems import errors
from . import identity, routes

# About a minute in all.
PAUSES: Sequence[float] = (0.5, 1, 2, 4, 8, 15, 30)

_ADVICE = {
    "already registered by cluster": "This cluster is registered under another name: delete that record first, "
    "or use its name with consent.adoptRegistration.",
    "supported regions": "Correct nvca.region.",
    "RFC1123": "Correct nvca.clusterName.",
    "limit of 32": "Shorten nvca.clusterName.",
    "instances": "Undeploy the functions and tasks on this cluster, then run again.",
}
_ADVICE_BY_STATUS = {
    401: "The admin token was not accepted; check nvca.registrar.adminToken if you set one.",
    403: "The admin token lacks the scope cluster-management.",
    409: "Check nvca.ncaId: the record may belong to another account.",
    412: "This record is of a kind that NVIDIA's API cannot change; ask the control plane's owner.",
    413: "The cluster's key set is over 64 KiB; retire old signing keys.",
}


@dataclasses.dataclass(frozen=True)
class Answer:
    status: int
    body: Any
    # An earlier try may have arrived, though its answer did not.
    retried: bool

    @property
    def error(self) -> str | None:
        """The service's own error text. It is None for a Gateway's 404, which has another form."""
        return str(self.body["error"]) if isinstance(self.body, dict) and "error" in self.body else None


class Registrar:
    """One run's conversation with a control plane. The admin token lives and dies with it."""

    def __init__(
        self,
        route: routes.Route,
        domain: str,
        account: str,
        token: str | None = None,
        *,
        pauses: Sequence[float] = PAUSES,
    ) -> None:
        self._pauses = pauses
        self._route = route
        self._domain = domain
        self._account = account
        self._clusters = f"/v1/accounts/{urllib.parse.quote(account, safe='')}/clusters"
        self._given_token = token

    def register(self, name: str, region: str, who: identity.Identity, *, adopt: bool) -> trees.Tree:
        """Return the record, which has `clusterId` and `clusterGroupId`."""
        if existing := self._named(name):
            return self._adopt(existing, region, who, adopt)
        body = {
            "clusterName": name,
            "clusterGroupName": name,
            "ncaId": self._account,
            "cloudProvider": "ON-PREM",
            "region": region,
            "nvcaVersion": "0.0.0",
            "capabilities": ["DynamicGPUDiscovery"],
            "jwks": who.keys,
            "oidcIssuer": who.issuer,
        }
        answer = self.call("sis", "POST", self._clusters, body)
        if "already exists" in (answer.error or "") and (existing := self._named(name)):
            # The name was free a moment ago, so after a lost answer the record is our own.
            return self._adopt(existing, region, who, adopt or answer.retried)
        record = self._expect(answer, f"Registering {name}")
        if not (trees.get(record, "clusterId") and trees.get(record, "clusterGroupId")):
            raise errors.PlatformError(f"Registering {name} returned no IDs. Check nvca.registrar.url.")
        return dict(record)

    def read(self, cluster_id: str) -> trees.Tree | None:
        answer = self.call("sis", "GET", f"{self._clusters}/{cluster_id}")
        if answer.status == 404 and answer.error:
            return None
        record = self._expect(answer, f"Reading cluster {cluster_id}")
        if not isinstance(record, dict) or not record:
            raise errors.PlatformError(f"sis.{self._domain} did not describe {cluster_id}. Check nvca.registrar.url.")
        return None if record.get("status") == "DELETED" else record

    def rotate_keys(self, cluster_id: str, who: identity.Identity) -> None:
        answer = self.call(
            "sis", "PUT", f"/v1/nvca/clusters/{cluster_id}/jwks", {"jwks": who.keys, "oidcIssuer": who.issuer}
        )
        if answer.status == 404:
            cause = (
                "the record is gone. Run `pulumi refresh`, then `pulumi up` to register again"
                if answer.error
                else f"OIDC identity is off in the control plane, or sis.{self._domain} has no route"
            )
            raise errors.PlatformError(f"Cannot update the keys of cluster {cluster_id}: {cause}.")
        self._expect(answer, f"Updating the keys of cluster {cluster_id}")

    def delete(self, cluster_id: str) -> None:
        answer = self.call("sis", "DELETE", f"{self._clusters}/{cluster_id}")
        if not (answer.status == 404 and answer.error):
            self._expect(answer, f"Deleting cluster {cluster_id}")

    def call(self, service: str, method: str, path: str, body: Any = None) -> Answer:
        return self._send(service, method, path, body, {"Authorization": f"Bearer {self._token}"})

    @functools.cached_property
    def _token(self) -> str:
        if self._given_token:
            return self._given_token
        answer = self._send("api-keys", "POST", "/v1/admin/keys", {}, {})
        if answer.status not in (200, 201) or not trees.get(answer.body, "value"):
            raise errors.PlatformError(
                f"api-keys.{self._domain} gave no admin token (status {answer.status}). Check that "
                "admin-issuer-proxy runs and is routed, or set nvca.registrar.adminToken."
            )
        return str(answer.body["value"])

    def _named(self, name: str) -> trees.Tree | None:
        records = self._expect(self.call("sis", "GET", self._clusters), "Listing clusters")
        if not isinstance(records, list) or not all(trees.get(record, "clusterName") for record in records):
            raise errors.PlatformError(f"sis.{self._domain} did not list clusters. Check nvca.registrar.url.")
        return next((r for r in records if r["clusterName"] == name and r.get("status") != "DELETED"), None)

    def _adopt(self, record: trees.Tree, region: str, who: identity.Identity, allowed: bool) -> trees.Tree:
        name = record["clusterName"]
        if not allowed:
            raise errors.PlatformError(
                f"nvca.clusterName: {name} is already registered (ID {record['clusterId']}). Taking it over "
                "locks out whichever cluster has it now. Choose another name or, if it is this cluster, run: "
                f"pulumi config set --path consent.adoptRegistration {name}"
            )
        if record["region"].lower() != region.lower():
            raise errors.PlatformError(
                f"nvca.region: found {region}, but {name} is registered in {record['region']}, "
                f"which cannot be changed. Set nvca.region to {record['region']}."
            )
        self.rotate_keys(record["clusterId"], who)
        return record

    def _expect(self, answer: Answer, doing: str) -> Any:
        if answer.status in (200, 201):
            return answer.body
        advice = next((text for words, text in _ADVICE.items() if words in (answer.error or "")), None)
        if answer.status == 404 and not answer.error:
            advice = f"That is not the service's own answer: check that sis.{self._domain} has a route."
        advice = advice or _ADVICE_BY_STATUS.get(answer.status, "See the log of the sis release.")
        reason = (answer.error or "no reason").replace(self._token, late.MASK)
        raise errors.PlatformError(f"{doing} failed with status {answer.status}: {reason}. {advice}")

    def _send(self, service: str, method: str, path: str, body: Any, headers: dict[str, str]) -> Answer:
        headers = {**headers, "Host": f"{service}.{self._domain}", "Accept": "application/json"}
        if body is not None:
            headers["Content-Type"] = "application/json"
        sent = None if body is None else json.dumps(body).encode()
        for attempt, pause in enumerate((0, *self._pauses)):
            time.sleep(pause)
            try:
                status, received = self._route(service, method, path, headers, sent)
            except errors.ClusterError as error:
                if error.status in (401, 403):
                    raise
                trouble = str(error)
                continue
            if status < 500 and status != 429:
                parsed = None
                with contextlib.suppress(ValueError):
                    parsed = json.loads(received)
                return Answer(status, parsed, attempt > 0)
            trouble = f"status {status}"
            if service == "api-keys" and status == 500:
                trouble += ", as when OpenBao is sealed"
        raise errors.PlatformError(
            f"{service}.{self._domain} failed {len(self._pauses) + 1} times, last with: {trouble}. "
            "Check that the control plane is healthy, then run again."
        )
