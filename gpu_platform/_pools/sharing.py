"""Entries of the device plugin's ConfigMap."""

import dataclasses
import functools
import json
from collections.abc import Mapping

import yaml

from .. import catalog
from ..cluster import _scheduling
from ..data import documents, trees
from ..settings import pools
from . import targets

GPU = "nvidia.com/gpu"
# As GPU Feature Discovery spells them.
_METHODS = {"timeSlicing": "time-slicing", "mps": "mps"}


@dataclasses.dataclass(frozen=True)
class Config:
    strategy: str = "none"
    method: str = "none"
    # The number of shares of each resource.
    replicas: Mapping[str, int] = dataclasses.field(default_factory=dict)
    renames: bool = False
    # A container that asks for several shares is turned away.
    one_each: bool = False


def resource(profile: str) -> str:
    """Return the resource name of a MIG profile under the strategy `mixed`."""
    return f"nvidia.com/mig-{profile.replace('+', '.')}"


def entry(strategy: str, sharing: pools.Sharing | None = None) -> tuple[str, str]:
    """Return the name and the text of the ConfigMap entry for this strategy and sharing."""
    words: list[str] = [strategy]
    body: trees.Tree = {"version": "v1", "flags": {"migStrategy": strategy}}
    if sharing and (count := sharing.time_slicing or sharing.mps):
        method, names = "mps" if sharing.mps else "timeSlicing", {GPU}
        if strategy == "mixed":
            # The plugin passes over those that a node lacks, so one entry serves every layout.
            for model in catalog.mig().models:
                names.update(map(resource, model.profiles))
        settings: trees.Tree = {"resources": [{"name": name, "replicas": count} for name in sorted(names)]}
        words += [_METHODS[method], str(count)]
        if sharing.rename_by_default:
            settings["renameByDefault"] = True
            words.append("renamed")
        if sharing.fail_requests_greater_than_one:
            settings["failRequestsGreaterThanOne"] = True
            words.append("one-each")
        body["sharing"] = {method: settings}
    return targets.OURS + "-".join(words), json.dumps(body, sort_keys=True)


@functools.cache
def parse(text: str) -> Config | None:
    """Parse a ConfigMap entry. Return None if the device plugin could not read it."""
    try:
        body = documents.load(text) if text else {}
    except (yaml.YAMLError, ValueError):
        return None
    strategy = str(trees.get(body, "flags.migStrategy", "none"))
    for key, method in reversed(_METHODS.items()):
        if listed := _scheduling.entries(body, f"sharing.{key}.resources"):
            if not all(isinstance(each.get("replicas"), int) for each in listed):
                return None
            # The plugin takes `gpu` for `nvidia.com/gpu`.
            replicas = {f"nvidia.com/{str(each.get('name')).rpartition('/')[2]}": each["replicas"] for each in listed}
            renames = trees.get(body, f"sharing.{key}.renameByDefault", False)
            one_each = trees.get(body, f"sharing.{key}.failRequestsGreaterThanOne", method == "mps")
            return Config(strategy, method, replicas, bool(renames), bool(one_each))
    return Config(strategy)
