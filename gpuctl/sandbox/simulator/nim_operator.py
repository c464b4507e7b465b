"""The NIM Operator. Like the real one's, a service's status does not say which spec it is about."""

from gpu_platform import trees
from gpu_platform.cluster import client, kinds
from gpu_platform.nim import workloads

from .. import faults


def cache(cluster: client.Client, found: trees.Tree) -> float | None:
    broken = "nim-cache" in faults.get(cluster).unhealthy
    _set_state(cluster, kinds.NIM_CACHE, found, "Failed" if broken else "Ready")
    return 0.5 if broken else None


def pipeline(cluster: client.Client, found: trees.Tree) -> None:
    for each in workloads.Workload("", found).services:
        body = {
            "apiVersion": workloads.API,
            "kind": "NIMService",
            "metadata": _child(found, each.name),
            "spec": each.spec,
        }
        cluster.apply(kinds.NIM_SERVICE, body, "simulator")


def service(cluster: client.Client, found: trees.Tree) -> None:
    (own,) = workloads.Workload("", found).services
    if not trees.get(own.spec, "image.repository") or found["metadata"].get("deletionTimestamp"):
        return
    labels, notes = {"app": own.name, "app.kubernetes.io/part-of": "nim-service"}, own.spec.get("annotations", {})
    container = {
        "name": "nim",
        "image": "{repository}:{tag}".format(**own.spec["image"]),
        "resources": own.spec.get("resources"),
    }
    spec = {
        "replicas": own.fewest_replicas,
        "strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": "25%"}},
        "selector": {"matchLabels": {"app": own.name}},
        "template": {
            "metadata": {"labels": labels, "annotations": notes},
            "spec": {"containers": [container], "volumes": [{"name": "dshm", "emptyDir": {}}]},
        },
    }
    metadata = _child(found, own.name) | {"annotations": notes}
    cluster.apply(
        kinds.DEPLOYMENT,
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec},
        "simulator",
    )
    _set_state(cluster, kinds.NIM_SERVICE, found, "Ready")


def _child(owner: trees.Tree, name: str) -> trees.Tree:
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {
        key: owner["metadata"][key] for key in ("name", "uid")
    }
    return {"name": name, "namespace": owner["metadata"]["namespace"], "ownerReferences": [reference]}


def _set_state(cluster: client.Client, kind: client.Kind, found: trees.Tree, state: str) -> None:
    if trees.get(found, "status.state") != state:
        cluster.patch(kind, found, {"status": {"state": state}}, "status")
