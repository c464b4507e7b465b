"""MIG layouts, in the form of NVIDIA's mig-parted, and what they make of a node's GPUs."""

import dataclasses
import functools
import json
import re
from collections.abc import Mapping
from typing import Literal

import pydantic
import yaml

from .. import catalog
from ..catalog import _drivers
from ..data import documents, trees
from ..files import cache
from . import targets

Layout = list[trees.Tree]
OFF, FILE = "all-disabled", "config.yaml"
# By how many slices a GPU has, how many instances of each size `all-balanced` makes.
_BALANCED = {7: {1: 2, 2: 1, 3: 1}, 4: {1: 2, 2: 1}}


@dataclasses.dataclass(frozen=True)
class Gpus:
    """The GPUs of one node. A field is None where it is not known."""

    product: str | None = None
    count: int | None = None
    has_mig: bool | None = None

    @property
    def model(self) -> _drivers.MigModel | None:
        return _model(self.product or "")


class UnfitError(Exception):
    """These GPUs cannot have that layout, and the text says why."""


@functools.cache
def _model(product: str) -> _drivers.MigModel | None:
    return next((each for each in catalog.mig().models if re.search(each.product, product, re.IGNORECASE)), None)


def _size(profile: str) -> tuple[int, int]:
    """Return a profile's compute slices and its gigabytes of memory."""
    slices, gigabytes, *_ = map(int, re.findall(r"\d+", profile))
    return slices, gigabytes


def _on_all(profiles: Mapping[str, int]) -> trees.Tree:
    return {"devices": "all", "mig-enabled": True, "mig-devices": dict(profiles)}


@functools.cache
def named() -> dict[str, Layout]:
    """Return NVIDIA's built-in layouts by name, for every GPU that the catalog knows."""
    found: dict[str, Layout] = {OFF: [{"devices": "all", "mig-enabled": False}], "all-enabled": [_on_all({})]}
    for model in catalog.mig().models:
        plain = (name for name in model.profiles if name.endswith("gb"))
        smallest = {_size(name)[0]: name for name in sorted(plain, key=_size, reverse=True)}
        own = {f"all-{name.replace('+', '.')}": {name: most} for name, most in model.profiles.items()}
        own["all-balanced"] = {smallest[size]: count for size, count in _BALANCED[max(smallest)].items()}
        for name, profiles in own.items():
            found.setdefault(name, []).append({"device-filter": list(model.pci_ids), **_on_all(profiles)})
    return found


def could_be_nvidias(name: str) -> bool:
    """Return whether the name may be a built-in layout. Names follow the hardware, so the catalog lacks the newest."""
    return name in named() or bool(re.fullmatch(r"all-[1-9]g\.[1-9]\d*gb([.-][a-z.]+)?", name))


def own(given: Mapping[str, int] | Layout) -> tuple[str, Layout]:
    """Return the name and the entries of a layout that the config spells out."""
    layout = given if isinstance(given, list) else [_on_all(given)]
    return targets.OURS + cache.fingerprint(json.dumps(layout, sort_keys=True))[:10], layout


def is_uniform(layout: Layout) -> bool:
    """Return whether the layout makes only one kind of device on a node, as the strategy `single` requires."""
    by_filter: dict[str, set[str | None]] = {}
    for entry in layout:
        kinds = by_filter.setdefault(str(entry.get("device-filter")), set())
        kinds.update(entry.get("mig-devices") or [None])
    return all(len(kinds) == 1 for kinds in by_filter.values())


class _Entry(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        strict=True, extra="forbid", alias_generator=lambda name: name.replace("_", "-"), defer_build=True
    )

    devices: Literal["all"] | list[int]
    mig_enabled: bool
    mig_devices: dict[str, int] | None = None
    device_filter: str | list[str] | None = None


def in_file(text: str | None) -> dict[str, Layout]:
    """Return the layouts in a MIG manager's file. Like the manager, it reads none from a file with any mistake."""
    if not text:
        return {}
    try:
        found: dict[str, Layout] = trees.get(documents.load(text), "mig-configs", {})
        pydantic.TypeAdapter(dict[str, list[_Entry]]).validate_python(found)
    except (yaml.YAMLError, ValueError):
        return {}
    return found


def as_file(layouts: Mapping[str, Layout]) -> str:
    return json.dumps({"version": "v1", "mig-configs": layouts}, sort_keys=True)


def instances(layout: Layout, gpus: Gpus) -> list[dict[str, int] | None] | None:
    """Return each GPU's profiles, with None for a GPU whose MIG is off. Return None if too little is known."""
    if gpus.has_mig is False and any(entry.get("mig-enabled") for entry in layout):
        raise UnfitError("it has no MIG")
    model = gpus.model
    if not gpus.count or (not model and any(entry.get("device-filter") for entry in layout)):
        return None
    entries = [entry for entry in layout if not model or _is_for(entry, model)]
    if model and not entries:
        raise UnfitError(f"its profiles are {', '.join(model.profiles)}")
    made: dict[int, dict[str, int] | None] = {}
    for entry in entries:
        profiles = (entry.get("mig-devices") or {}) if entry.get("mig-enabled") else None
        if model and profiles:
            _require_room(profiles, model)
        devices = entry.get("devices")
        made |= dict.fromkeys(devices if isinstance(devices, list) else range(gpus.count), profiles)
    if left := [str(index) for index in range(gpus.count) if index not in made]:
        raise UnfitError(f"it has {gpus.count} GPUs, and the layout does not name GPU {', '.join(left)}")
    return [made[index] for index in range(gpus.count)]


def _is_for(entry: trees.Tree, model: _drivers.MigModel) -> bool:
    only = entry.get("device-filter") or model.pci_ids
    wanted = {str(each).lower() for each in ([only] if isinstance(only, str) else only)}
    return any(pci_id.lower() in wanted for pci_id in model.pci_ids)


def _require_room(profiles: Mapping[str, int], model: _drivers.MigModel) -> None:
    if lacking := [name for name in profiles if name not in model.profiles]:
        raise UnfitError(f"it has no profile {lacking[0]}, only {', '.join(model.profiles)}")
    slices, gigabytes = max(map(_size, model.profiles))
    # Memory comes in eighths, or in quarters on a GPU of four slices.
    parts = 8 if slices == 7 else slices
    compute = sum(_size(name)[0] * count for name, count in profiles.items())
    memory = sum(round(_size(name)[1] * parts / gigabytes) * count for name, count in profiles.items())
    if compute > slices or memory > parts or any(count > model.profiles[name] for name, count in profiles.items()):
        listed = " and ".join(f"{count} of {name}" for name, count in profiles.items())
        raise UnfitError(f"{listed} do not fit on one GPU")
