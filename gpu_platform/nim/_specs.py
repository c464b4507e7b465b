"""Keeping the specs in the cluster as they were declared, where the NIM Operator or its CRDs change them."""

from collections.abc import Iterator

from ..cluster import client, kinds
from ..data import schemas, trees
from ..problems import errors
from . import workloads

_JSON_PATCH = {"Content-Type": "application/json-patch+json"}


def shape(spec: trees.Tree) -> trees.Tree:
    """Which fields a spec has, without their values."""
    return trees.map_settings(spec, lambda _: True)


def mend(cluster: client.Client, wanted: trees.Tree) -> bool:
    """Restore a service's declared spec. Return False to be called again. `wanted` is from `readiness.essentials`."""
    if not (service := cluster.get(kinds.NIM_SERVICE, wanted["name"], wanted["namespace"])):
        return False
    try:
        if trees.get(service, ["metadata", "ownerReferences", 0, "kind"]) == "NIMPipeline":
            _follow_pipeline(cluster, service)
        elif "shape" in wanted:
            _take_back(cluster, service, wanted["shape"])
            # The step that applies the CRDs does this, where the program has it and the operator is ours.
            _drop_replicas(cluster, kinds.NIM_SERVICE, service)
    except errors.ClusterError as error:
        if error.status != 409:
            raise
        return False
    return True


def _take_back(cluster: client.Client, service: trees.Tree, declared: trees.Tree) -> None:
    """Undo what follows from the operator having added its own finalizer.

    It writes the whole object back, with numbers as text and empty fields filled in, and so comes to own those fields.
    An apply then cannot remove them. We declare the finalizer, but a service may be older than that, or taken over.
    """
    managers = service["metadata"].get("managedFields", [])
    finalizer = ["fieldsV1", "f:metadata", "f:finalizers", f'v:"{workloads._FINALIZERS["NIMService"]}"']
    operator = [m for m in managers if m["operation"] == "Update" and trees.get(m, finalizer) is not None]
    ours = [m for m in managers if m["operation"] == "Apply" and m["manager"].startswith("pulumi")]
    claimed = trees.merge(*(manager["fieldsV1"].pop("f:spec", {}) for manager in operator))
    if claimed and ours:
        _remove(service["spec"], claimed, declared)
        ours[-1]["fieldsV1"] = trees.merge(ours[-1]["fieldsV1"], {"f:spec": claimed})
        cluster.call("PUT", _path(kinds.NIM_SERVICE, service), service)


def _remove(spec: trees.Tree, claimed: trees.Tree, declared: trees.Tree) -> None:
    for key, inner in claimed.items():
        name = key.removeprefix("f:")
        if not isinstance(spec.get(name), dict) or not inner:
            if name not in declared:
                spec.pop(name, None)
        elif name not in declared and "." in inner:
            del spec[name]
        else:
            _remove(spec[name], inner, declared[name] if isinstance(declared.get(name), dict) else {})


def _follow_pipeline(cluster: client.Client, service: trees.Tree) -> None:
    """Give a service the spec that its pipeline has for it. From 3.1.0 the operator makes one, and never edits it."""
    metadata = service["metadata"]
    pipeline = cluster.get(kinds.NIM_PIPELINE, metadata["ownerReferences"][0]["name"], metadata["namespace"])
    for entry in trees.get(pipeline, "spec.services", []):
        if entry["name"] == metadata["name"]:
            change = [{"op": "replace", "path": "/spec", "value": _with_dependencies(entry)}]
            cluster.call("PATCH", _path(kinds.NIM_SERVICE, service), change, headers=_JSON_PATCH)


def _with_dependencies(entry: trees.Tree) -> trees.Tree:
    """Return the entry's spec with its dependencies' variables, in the operator's order so that no pod restarts."""
    variables = trees.get(entry, "spec.env", [])
    for needed in entry.get("dependencies", []):
        if (name := needed.get("envName")) and needed.get("envValue"):
            variables = [{"name": name, "value": needed["envValue"]}, *(v for v in variables if v["name"] != name)]
    return dict(entry["spec"], env=variables) if variables else dict(entry["spec"])


def drop_default_replicas(cluster: client.Client) -> None:
    """Remove `replicas` from autoscaled services.

    The CRDs of 2.x add it by default, and those of 3.x reject any edit of a service that has both.
    """
    crd = cluster.get(kinds.CRD, workloads.CRDS["NIMService"])
    if "default" in schemas.fields(crd).get("v1alpha1.spec.replicas", {}):
        return

    def are_gone() -> bool:
        has_dropped = False
        for kind in (kinds.NIM_SERVICE, kinds.NIM_PIPELINE):
            for found in list(cluster.items(kind, labelSelector=workloads.OURS)):
                has_dropped |= _drop_replicas(cluster, kind, found)
        return not has_dropped

    # An API server may go by the old CRD for a moment more.
    client.wait(are_gone, seconds=60, failure=lambda: "autoscaled NIMServices still get `replicas` by default.")


def _drop_replicas(cluster: client.Client, kind: client.Kind, found: trees.Tree) -> bool:
    if change := [{"op": "remove", "path": f"{place}/replicas"} for place in _with_both(found)]:
        cluster.call("PATCH", _path(kind, found), change, headers=_JSON_PATCH)
    return bool(change)


def _with_both(found: trees.Tree) -> Iterator[str]:
    entries = enumerate(trees.get(found, "spec.services", []))
    specs = {"/spec": found["spec"]} | {f"/spec/services/{index}/spec": entry.get("spec") for index, entry in entries}
    return (place for place, spec in specs.items() if trees.get(spec, "scale.enabled") and "replicas" in spec)


def _path(kind: client.Kind, found: trees.Tree) -> str:
    return kind.path(found["metadata"]["namespace"], found["metadata"]["name"])
