"""The volume claims that workloads will mount, whether they exist or are yet to be made."""

import dataclasses
import re
from collections.abc import Sequence

from ... import catalog
from ...catalog import _nim
from ...data import trees
from ...nim import _demands
from .scene import Scene

_DEFAULT = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")


@dataclasses.dataclass(frozen=True)
class Claim:
    modes: Sequence[str]
    # Empty for the default one.
    storage_class: str
    # The declared workload that the operator is yet to make it for.
    maker: _demands.Demand | None = None


def claims(scene: Scene) -> dict[str, Claim]:
    """Return the claims by name. The operator uses a claim that exists as it is, whatever a spec says of it."""
    found: dict[str, Claim] = {}
    declared = [(each, each) for each in scene.demands]
    others = [(cache, None) for cache in map(scene.cache_of, scene.services) if cache]
    for demand, maker in (*declared, *others):
        if demand.creates_claim:
            mode, name = (demand.text(f"storage.pvc.{field}") for field in ("volumeAccessMode", "storageClass"))
            found.setdefault(str(demand.claim), Claim([mode], name, maker))
    specs = {name: item.get("spec") for name, item in scene.brought("PersistentVolumeClaim", scene.namespace).items()}
    for name, spec in {**specs, **(scene.supplies.claims if scene.supplies else {})}.items():
        found[name] = Claim(trees.get(spec, "accessModes", []), trees.get(spec, "storageClassName", ""))
    return found


def provisioners(scene: Scene) -> dict[str, str]:
    """Return the provisioner of each storage class. The default class is under the empty name too."""
    live = scene.supplies.storage_classes if scene.supplies else ()
    # Of several defaults, the newest counts.
    by_age = sorted(live, key=lambda item: trees.get(item, "metadata.creationTimestamp", ""))
    found: dict[str, str] = {}
    for item in (*by_age, *scene.brought("StorageClass").values()):
        provisioner = str(item.get("provisioner"))
        found[item["metadata"]["name"]] = provisioner
        if any(trees.get(item, ["metadata", "annotations", mark]) == "true" for mark in _DEFAULT):
            found[""] = provisioner
    return found


def is_one_of(sort: _nim.VolumeSort, provisioner: str | None) -> bool:
    return bool(re.fullmatch(catalog.nim_needs().volumes[sort], provisioner or ""))
