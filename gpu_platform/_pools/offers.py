"""What NVIDIA's device plugin advertises for a node's GPUs, MIG layout and sharing."""

import collections
import dataclasses
import re
from collections.abc import Mapping

from . import layouts, sharing, targets
from .sharing import GPU

PRODUCT = f"{GPU}.product"


@dataclasses.dataclass(frozen=True)
class Offer:
    resources: Mapping[str, int]
    # The resources of which a container may request only one.
    one_each: frozenset[str] = frozenset()
    method: str = "none"
    # The label that GPU Feature Discovery gives the node, which pods often select.
    product: str | None = None


@dataclasses.dataclass(frozen=True)
class Menu:
    """The layouts and the plugin's configs that a node's labels may name, under one ClusterPolicy."""

    # Empty where each config has its own.
    strategy: str
    mig: Mapping[str, layouts.Layout]
    # By name. The empty name is for a node with no label. None where the plugin mounts no ConfigMap.
    plugin: Mapping[str, str] | None = None

    def config(self, labels: Mapping[str, str]) -> sharing.Config | None:
        text = "" if self.plugin is None else self.plugin.get(labels.get(targets.PLUGIN, ""))
        found = None if text is None else sharing.parse(text)
        # The ClusterPolicy's strategy reaches the plugin as a variable, which wins over the file.
        return found and dataclasses.replace(found, strategy=self.strategy or found.strategy)

    def offer(self, gpus: layouts.Gpus, labels: Mapping[str, str]) -> Offer | None:
        """Return what the node would advertise, or None if that is unknown. Raise UnfitError if it is nothing."""
        name, config = labels.get(targets.MIG) or layouts.OFF, self.config(labels)
        layout = self.mig.get(name) or (layouts.named()[name] if name == layouts.OFF else None)
        if layout is None and gpus.has_mig is False:
            raise layouts.UnfitError("it has no MIG")
        if layout is None and gpus.model and self.mig and not name.startswith(targets.OURS):
            raise layouts.UnfitError("the MIG manager has no layout of that name for it")
        made = layouts.instances(layout, gpus) if layout else None
        return _offer(made, config, gpus.product) if made and config else None

    def gpus(self, labels: Mapping[str, str], advertised: int) -> layouts.Gpus:
        """Read a node's GPUs from GPU Feature Discovery's labels. `advertised` is its count of `nvidia.com/gpu`."""
        product, profile = split_product(labels.get(PRODUCT, ""))
        has_mig = {"true": True, "false": False}.get(labels.get("nvidia.com/mig.capable", ""))
        found = layouts.Gpus(product or None, None, has_mig)
        layout, text = labels.get(targets.MIG, layouts.OFF), labels.get(f"{GPU}.count", "")
        if not text.isdecimal():
            is_plain = layout == layouts.OFF and self.config(labels) == sharing.Config(self.strategy or "single")
            return dataclasses.replace(found, count=advertised if is_plain and advertised else None)
        # Under the strategy `single`, the label counts slices.
        each = self._slices_of_one(found, layout) if profile else 1
        return dataclasses.replace(found, count=(int(text) // each or None) if each else None)

    def _slices_of_one(self, gpus: layouts.Gpus, layout: str) -> int:
        try:
            made = layouts.instances(self.mig.get(layout, []), dataclasses.replace(gpus, count=1))
        except layouts.UnfitError:
            return 0
        return sum((made[0] or {}).values()) if made else 0


def _offer(made: list[dict[str, int] | None], config: sharing.Config, product: str | None) -> Offer:
    whole, slices = made.count(None), collections.Counter[str]()
    for profiles in made:
        slices.update(profiles or {})
    if config.strategy == "none":
        devices = {GPU: len(made)}
    elif config.strategy == "single" and whole < len(made):
        if len(slices) != 1 or not all(made):
            raise layouts.UnfitError("under the strategy `single`, all of a node's GPUs must have one MIG profile")
        devices = {GPU: slices.total()}
        product = product and f"{product}-MIG-{next(iter(slices)).replace('+', '.')}"
    else:
        devices = {GPU: whole} | {sharing.resource(profile): count for profile, count in slices.items()}
    if config.method == "mps" and (config.strategy == "mixed" or whole < len(made)):
        raise layouts.UnfitError("NVIDIA's device plugin does not support MPS with MIG")
    shared = {name: f"{name}.shared" if config.renames else name for name in config.replicas}
    resources = {shared.get(name, name): n * config.replicas.get(name, 1) for name, n in devices.items() if n}
    if not resources:
        raise layouts.UnfitError("the layout makes no device")
    if product and shared.get(GPU) == GPU:
        product += "-SHARED"
    return Offer(resources, frozenset(shared.values() if config.one_each else ()), config.method, product)


def split_product(label: str) -> tuple[str, str]:
    """Return the GPU's model, and the MIG profile that GPU Feature Discovery has appended to it, if any."""
    model, _, profile = label.removesuffix("-SHARED").partition("-MIG-")
    return model, profile


def of_node(amounts: Mapping[str, str]) -> dict[str, int]:
    """Return NVIDIA's resources among a node's. Those at zero are left out: the kubelet keeps ones that have gone."""
    found = ((name, str(amount)) for name, amount in amounts.items() if re.match(r"nvidia\.com/(gpu|mig-)", name))
    # The API server writes 1000 as 1k.
    counts = {name: int(amount.replace("k", "000")) for name, amount in found if re.fullmatch(r"\d+k?", amount)}
    return {name: count for name, count in counts.items() if count}


def spell(resources: Mapping[str, float]) -> str:
    return ", ".join(f"{name}: {count:g}" for name, count in sorted(resources.items())) or "nothing"


def change(before: Mapping[str, int], after: Mapping[str, int]) -> str:
    return ", ".join(f"{name}: {before.get(name, 0)} -> {after.get(name, 0)}" for name in sorted({*before, *after}))
