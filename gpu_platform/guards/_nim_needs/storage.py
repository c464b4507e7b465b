"""Workloads with no place for their model."""

from ...cluster import _scheduling
from ...data import late, quantities, trees
from ...nim import _demands
from ...problems.findings import Finding
from . import volumes
from .scene import Lacks, Scene

_FIELDS = {"nimCache", "pvc", "emptyDir", "hostPath", "readOnly", "sharedMemorySizeLimit"}


def no_storage(scene: Scene) -> Lacks:
    """Prevent a workload for which the operator would start no pod, because its model has no storage."""
    is_old = scene.operator_lacks("localStorage")
    schema = trees.get(scene.situation.live and scene.situation.live.nim.schemas, "NIMService.properties.storage")
    newer = _scheduling.mapping(schema, "properties").keys() - _FIELDS
    for demand in scene.demands:
        if demand.cache or demand.claim:
            continue
        storage = _scheduling.mapping(demand.spec, "storage")
        is_local = isinstance(storage.get("emptyDir"), dict) or demand.text("storage.hostPath")
        if demand.is_cache:
            found, allowed = "the cache has no `pvc`, and the operator downloads only to a volume claim", ""
            next_step = "Set the cache's `size`, or spec.storage.pvc.name."
        elif (is_local and not is_old) or storage.keys() & newer:
            continue
        else:
            if is_local:
                found = f"the service has only emptyDir or hostPath, and NIM Operator {scene.operator} uses neither"
            elif storage.get("pvc"):
                found = "the `pvc` has neither `create: true` nor a `name`, so the operator would start no pod"
            else:
                found = "the service has no place for its model, so the operator would start no pod"
            allowed = "a cache or a volume claim" if is_old else "a cache, a volume claim, emptyDir or hostPath"
            next_step = (
                "Set the service's `cache` to one of nim.caches, "
                "or set spec.storage.pvc to {create: true, size: 50Gi, volumeAccessMode: ReadWriteOnce}."
            )
        key = scene.key(demand, "storage")
        yield demand, Finding(id="nim-storage", key=key, found=found, allowed=allowed, next_step=next_step)


def missing_claims(scene: Scene) -> Lacks:
    """Prevent pods from waiting forever for a volume claim that nothing creates."""
    if not scene.supplies:
        return
    claims = volumes.claims(scene)
    for demand in scene.starting:
        cache = scene.cache_of(demand)
        # A cache that is yet to download has a finding of its own.
        claim = cache.claim if cache and cache not in scene.starting else demand.claim
        if claim and claim not in claims and not late.find(claim):
            finding = Finding(
                id="nim-storage",
                key=scene.key(demand, "storage.nimCache", "cache") if cache else scene.key(demand, "storage.pvc.name"),
                found=f"the volume claim {claim} is not in {demand.namespace}, and nothing here creates it",
                next_step="Correct the name or create the claim. To have the operator create it, "
                "set `create`, `size` and `volumeAccessMode` under spec.storage.pvc.",
                subject=f"{demand.namespace}/{claim}",
            )
            yield demand, finding


def new_claims(scene: Scene) -> Lacks:
    """Prevent a new volume claim that would never be bound, because it is incomplete or its class is missing."""
    if not scene.supplies:
        return
    provisioners = volumes.provisioners(scene)
    for claim in volumes.claims(scene).values():
        if not (demand := claim.maker):
            continue
        yield from _incomplete(scene, demand)
        name = claim.storage_class
        if name in scene.supplies.spare_volumes or late.find(name) or not demand.most_pods:
            continue
        key = scene.key(demand, "storage.pvc.storageClass", "storageClass" if demand.is_cache else None)
        if name not in provisioners:
            finding = Finding(
                id="storage-class",
                key=key,
                found=f"the cluster has no {f'storage class {name}' if name else 'default storage class'}, "
                "so the model would get no volume",
                allowed=", ".join(sorted(filter(None, provisioners))),
                next_step="Name a storage class that exists, or create one.",
                subject=name or "default",
            )
            yield demand, finding
        elif "ReadWriteMany" in claim.modes and volumes.is_one_of("disks", provisioners[name]):
            finding = Finding(
                id="storage-class",
                severity="warning",
                key=key,
                found=f"{name or 'the default class'} makes disks ({provisioners[name]}), "
                "which are not known to serve as a ReadWriteMany volume",
                next_step="Name a class of shared file systems, such as NFS, EFS, Filestore or Azure Files.",
            )
            yield demand, finding


def _incomplete(scene: Scene, demand: _demands.Demand) -> Lacks:
    """Report a new claim that lacks its size or its access mode. The operator has no default for either."""

    def finding(field: str, short: str | None, fault: str, next_step: str) -> Finding:
        key = scene.key(demand, f"storage.pvc.{field}", short)
        found = f"{fault}, so the operator could not create the volume claim"
        return Finding(id="nim-storage", key=key, found=found, next_step=next_step)

    size = trees.get(demand.spec, "storage.pvc.size")
    if quantities.parse(size) is None and not late.find(size):
        short = "size" if demand.is_cache and size else None
        fault = "the size is not a quantity" if size else "the size is missing"
        yield demand, finding("size", short, fault, "Set it to a quantity such as 50Gi.")
    if not demand.text("storage.pvc.volumeAccessMode"):
        next_step = "Set it to ReadWriteOnce, ReadWriteMany or ReadWriteOncePod."
        yield demand, finding("volumeAccessMode", None, "the access mode is missing", next_step)


CHECKS = (no_storage, missing_claims, new_claims)
