"""Restarting the Deployments whose ConfigMap changed while their chart left the pods alone."""

from collections.abc import Collection, Iterator, Mapping

from ..cluster import client, conditions, kinds, observed
from ..data import idle, trees
from ..diffs import objects
from ..files import cache

_NOTE = "gpu-platform/restarted-for"

# By `namespace/name` of each Deployment, the digests of its pod template and of its ConfigMaps.
Seen = Mapping[str, Mapping[str, str]]


def restart_stale(cluster: client.Client, releases: Collection[str], before: Seen, seconds: float) -> Seen:
    """Restart each Deployment whose ConfigMaps changed since `before`, and return the next call's `before`.

    Calling it again with the same `before` restarts nothing twice.
    """
    current = dict(_digests(cluster, releases))
    for name, digests in current.items():
        was = before.get(name, digests)
        if was["template"] == digests["template"] and was["config"] != digests["config"]:
            _restart(cluster, *name.split("/"), config=digests["config"], seconds=seconds)
    return current


def _digests(cluster: client.Client, releases: Collection[str]) -> Iterator[tuple[str, dict[str, str]]]:
    for namespace in sorted({release.partition("/")[0] for release in releases}):
        data = {
            item["metadata"]["name"]: [item.get("data"), item.get("binaryData")]
            for item in cluster.items(kinds.CONFIG_MAP, namespace)
            if observed.resource("ConfigMap", item).release in releases
        }
        for item in cluster.items(kinds.DEPLOYMENT, namespace):
            used = {name: data[name] for name in objects.config_maps(item) & data.keys()}
            if used and observed.resource("Deployment", item).release in releases:
                notes = ("metadata", "annotations")
                template = idle.without(item["spec"]["template"], [(*notes, _NOTE)])
                leaves = [(path, leaf) for path, leaf in trees.leaves(template) if path != notes]
                digests = {"template": cache.fingerprint(leaves)[:16], "config": cache.fingerprint(used)[:16]}
                yield f"{namespace}/{item['metadata']['name']}", digests


def _restart(cluster: client.Client, namespace: str, name: str, *, config: str, seconds: float) -> None:
    target = {"metadata": {"namespace": namespace, "name": name}}
    cluster.patch(kinds.DEPLOYMENT, target, {"spec": {"template": {"metadata": {"annotations": {_NOTE: config}}}}})

    def trouble() -> str | None:
        return conditions.rolling(cluster.get(kinds.DEPLOYMENT, name, namespace))

    client.wait(
        lambda: not trouble(),
        seconds=seconds,
        failure=lambda: f"Deployment {namespace}/{name} was restarted for its new ConfigMap, and {trouble()}.",
    )
