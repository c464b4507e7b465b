"""The NIM Operator. Like the real one's, a service's status does not say which spec it is about."""

import yaml

from gpu_platform.cluster import client, kinds
from gpu_platform.data import trees

from .. import faults
from . import watching

_API = "apps.nvidia.com/v1alpha1"
# The real operator's field manager is the name of its program.
_MANAGER = "manager"
_STORAGE = ("nimCache.name", "pvc.create", "pvc.name", "emptyDir", "hostPath")


def cache(cluster: client.Client, found: trees.Tree) -> float | None:
    if not _admitted(cluster, kinds.NIM_CACHE, found):
        return None
    name, namespace = f"{found['metadata']['name']}-job", found["metadata"]["namespace"]
    job, state = cluster.get(kinds.JOB, name, namespace), trees.get(found, "status.state")
    if not job and state != "Ready":
        _download(cluster, found, name)
        state = "Started"
    # One failed pod is enough, even once the Job is complete.
    elif trees.get(job, "status.failed"):
        state = "Failed"
    elif job:
        state = "Ready" if trees.get(job, "status.succeeded") else "InProgress"
    broken = "nim-cache" in faults.get(cluster).unhealthy
    if broken:
        _report(cluster, kinds.NIM_CACHE, found, "Failed", "as a fault rule says")
    else:
        _report(cluster, kinds.NIM_CACHE, found, state)
    return None if state == "Ready" and not broken else 0.3


def _download(cluster: client.Client, cache: trees.Tree, name: str) -> None:
    image = trees.get(cache, "spec.source.ngc.modelPuller", "sandbox.invalid/puller:1")
    pod = {"restartPolicy": "Never", "containers": [{"name": "nim-cache-ctr", "image": image}]}
    spec = {"backoffLimit": 5, "ttlSecondsAfterFinished": 600, "template": {"spec": pod}}
    _make(cluster, kinds.JOB, "Job", _child(cache, name), spec)


def pipeline(cluster: client.Client, found: trees.Tree) -> None:
    if not _admitted(cluster, kinds.NIM_PIPELINE, found):
        return
    namespace = found["metadata"]["namespace"]
    wanted = {entry["name"]: entry["spec"] for entry in found["spec"]["services"] if entry.get("enabled")}
    present = {each["metadata"]["name"]: each for each in cluster.items(kinds.NIM_SERVICE, namespace)}
    for name, each in present.items():
        if trees.get(each, ["metadata", "ownerReferences", 0, "uid"]) != found["metadata"]["uid"]:
            continue
        if name not in wanted:
            cluster.delete(kinds.NIM_SERVICE, name, namespace)
        elif not _forgets_edits(cluster):
            _write(cluster, kinds.NIM_SERVICE, each | {"spec": wanted[name]})
    for name in wanted.keys() - present.keys():
        body = {"apiVersion": _API, "kind": "NIMService", "metadata": _child(found, name), "spec": wanted[name]}
        cluster.call("POST", kinds.NIM_SERVICE.path(namespace), body, query={"fieldManager": _MANAGER})


def _forgets_edits(cluster: client.Client) -> bool:
    """Return whether the operator is a 3.1 release, which creates a pipeline's services and never changes them."""
    operators = cluster.items(kinds.DEPLOYMENT, labelSelector="app.kubernetes.io/name=k8s-nim-operator")
    return any(":v3.1." in each["spec"]["template"]["spec"]["containers"][0]["image"] for each in operators)


def service(cluster: client.Client, found: trees.Tree) -> float | None:
    name, namespace, spec = found["metadata"]["name"], found["metadata"]["namespace"], found.get("spec") or {}
    if not _admitted(cluster, kinds.NIM_SERVICE, found) or not trees.get(spec, "image.repository"):
        return None
    if all(trees.get(spec, f"storage.{source}") in (None, "", False) for source in _STORAGE):
        _report(cluster, kinds.NIM_SERVICE, found, "Failed", "it has no cache, volume, empty dir or host path")
        return None
    if cached := trees.get(spec, "storage.nimCache.name"):
        state = trees.get(cluster.get(kinds.NIM_CACHE, cached, namespace), "status.state", "Failed")
        if state != "Ready":
            is_lost = state == "Failed"
            why = f"NIMCache {cached} has failed or is missing" if is_lost else ""
            _report(cluster, kinds.NIM_SERVICE, found, "Failed" if is_lost else "NotReady", why)
            return 0.3
    # Its templates have no quotes around these.
    if any(isinstance(yaml.safe_load(value), int | float) for value in spec.get("nodeSelector", {}).values()):
        _report(cluster, kinds.NIM_SERVICE, found, "Failed", "its Deployment has a field of an unrecognized type")
        return None
    replicas = spec.get("replicas", 1)
    if trees.get(spec, "scale.enabled"):
        replicas = spec["scale"]["hpa"].get("minReplicas", 1)
        target = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}}
        _make(cluster, kinds.AUTOSCALER, "HorizontalPodAutoscaler", _child(found, name), spec["scale"]["hpa"] | target)
    else:
        cluster.delete(kinds.AUTOSCALER, name, namespace)
    _deploy(cluster, found, replicas)
    _report(cluster, kinds.NIM_SERVICE, found, "Ready")
    return None


def _deploy(cluster: client.Client, found: trees.Tree, replicas: int) -> None:
    name, spec = found["metadata"]["name"], found["spec"]
    labels, notes = {"app": name, "app.kubernetes.io/part-of": "nim-service"}, spec.get("annotations", {})
    container = {
        "name": "nim",
        "image": "{repository}:{tag}".format(**spec["image"]),
        "env": spec.get("env"),
        "resources": spec.get("resources"),
    }
    pod = {"containers": [container], "volumes": [{"name": "dshm", "emptyDir": {}}]}
    deployment = {
        "replicas": replicas,
        "strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": "25%"}},
        "selector": {"matchLabels": {"app": name}},
        "template": {
            "metadata": {"labels": labels, "annotations": notes},
            "spec": pod | {"nodeSelector": spec.get("nodeSelector")},
        },
    }
    _make(cluster, kinds.DEPLOYMENT, "Deployment", _child(found, name) | {"annotations": notes}, deployment)


def _admitted(cluster: client.Client, kind: client.Kind, found: trees.Tree) -> bool:
    """Return whether the object has its finalizer and is not being deleted. If not, fix that; another event follows."""
    metadata, own = found["metadata"], f"finalizer.{found['kind'].lower()}.apps.nvidia.com"
    finalizers = metadata.get("finalizers", [])
    if metadata.get("deletionTimestamp"):
        if own in finalizers:
            cluster.patch(kind, found, {"metadata": {"finalizers": [each for each in finalizers if each != own]}})
        return False
    if own not in finalizers:
        _write(cluster, kind, trees.merge(found, {"metadata": {"finalizers": [*finalizers, own]}}))
    return own in finalizers


def _write(cluster: client.Client, kind: client.Kind, found: trees.Tree) -> None:
    """Write the whole object as Go's types spell it. The operator then owns every field that this changes."""
    spec = found.get("spec") or {}
    if found["kind"] == "NIMService":
        spec = _respelt(spec)
    elif found["kind"] == "NIMPipeline":
        spec = spec | {"services": [entry | {"spec": _respelt(entry["spec"])} for entry in spec["services"]]}
    path = kind.path(found["metadata"]["namespace"], found["metadata"]["name"])
    cluster.call("PUT", path, found | {"spec": spec}, query={"fieldManager": _MANAGER})


def _respelt(spec: trees.Tree) -> trees.Tree:
    filled = trees.merge({"scale": {"hpa": {"maxReplicas": 0}}, "storage": {"pvc": {}}, "metrics": {}}, spec)
    return dict(trees.map_leaves(filled, lambda path, leaf: str(leaf) if path[0] == "resources" else leaf))


def _make(cluster: client.Client, kind: client.Kind, name: str, metadata: trees.Tree, spec: trees.Tree) -> None:
    cluster.apply(kind, {"apiVersion": kind.api_version, "kind": name, "metadata": metadata, "spec": spec}, _MANAGER)


def _child(owner: trees.Tree, name: str) -> trees.Tree:
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {
        key: owner["metadata"][key] for key in ("name", "uid")
    }
    return {"name": name, "namespace": owner["metadata"]["namespace"], "ownerReferences": [reference]}


def _report(cluster: client.Client, kind: client.Kind, found: trees.Tree, state: str, failure: str = "") -> None:
    if trees.get(found, "status.state") != state:
        name = "NIM_CACHE_RECONCILE_FAILED" if kind == kinds.NIM_CACHE else "Failed"
        said = watching.condition(name, bool(failure)) | {"message": failure}
        cluster.patch(kind, found, {"status": {"state": state, "conditions": [said]}}, "status")
