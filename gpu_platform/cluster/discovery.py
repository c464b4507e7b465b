"""The kinds that a cluster serves, and what we may do there."""

import dataclasses
from collections.abc import Iterable, Iterator

from ..data import trees
from ..problems import errors
from . import client

_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_AGGREGATED += f",{_AGGREGATED.replace('v=v2', 'v=v2beta1')},application/json"


@dataclasses.dataclass(frozen=True)
class Served:
    kind: client.Kind
    name: str
    namespaced: bool
    # False for a kind that is computed on request, such as a review or a metric.
    _is_stored: bool = True


def served(cluster: client.Client) -> dict[str, Served]:
    """Return the served kinds by `apiVersion/Kind`, which is how templates ask for them."""
    found = {}
    for api_version, version in (*_versions(cluster, "/api"), *_versions(cluster, "/apis")):
        for entry in version.get("resources") or []:
            if name := (entry.get("responseKind") or {}).get("kind"):
                kind = client.Kind(api_version, entry["resource"])
                is_stored = {"list", "delete"} <= set(entry.get("verbs") or ())
                found[f"{api_version}/{name}"] = Served(kind, name, entry["scope"] == "Namespaced", is_stored)
    return found


def _stale(cluster: client.Client) -> list[str]:
    """Return the APIs whose own servers do not answer. Their kinds are missing from `served`, or out of date."""
    return [name for name, version in _versions(cluster, "/apis") if version.get("freshness") == "Stale"]


def _versions(cluster: client.Client, root: str) -> Iterator[tuple[str, trees.Tree]]:
    """Yield each apiVersion with its entry, in the form of aggregated discovery."""
    answer = cluster.call("GET", root, headers={"Accept": _AGGREGATED})
    for group in answer.get("items") or []:
        for version in group["versions"]:
            yield f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/"), version
    # A server or an access proxy without aggregated discovery lists only the names.
    grouped = []
    for group in answer.get("groups") or []:
        grouped += [version["groupVersion"] for version in group["versions"]]
    for name in answer.get("versions") or grouped:
        yield name, _ask_one(cluster, f"{root}/{name}")


def _ask_one(cluster: client.Client, path: str) -> trees.Tree:
    try:
        listed = cluster.call("GET", path)["resources"] or []
    except errors.ClusterError as error:
        if error.status not in (404, 503):
            raise
        return {"freshness": "Stale"}
    resources = [
        {
            "resource": entry["name"],
            "responseKind": {"kind": entry["kind"]},
            "scope": "Namespaced" if entry["namespaced"] else "Cluster",
            "verbs": entry.get("verbs"),
        }
        for entry in listed
        if "/" not in entry["name"]
    ]
    return {"resources": resources}


def denied(cluster: client.Client, rights: Iterable[str], namespace: str | None = None) -> list[str]:
    """Return the `verb resource.group[/subresource]` rights that we lack, in a namespace or in the whole cluster."""

    def allowed(right: str) -> bool:
        verb, target = right.split()
        qualified, _, subresource = target.partition("/")
        resource, _, group = qualified.partition(".")
        attributes = {"verb": verb, "resource": resource, "group": group, "subresource": subresource}
        if namespace:
            attributes["namespace"] = namespace
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        return bool(cluster.call("POST", path, {"spec": {"resourceAttributes": attributes}})["status"]["allowed"])

    return [] if allowed("* *.*") else [right for right in rights if not allowed(right)]
