"""Settings of the GPU Operator's node pools."""

import re
from typing import Annotated, Any, Literal, Self

import pydantic

from ..data import late, trees
from . import fields

_WORD = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_PROFILE = r"[1-9]g\.[1-9]\d*gb([+-][a-z.]+)?"
_ENTRY_KEYS = ("devices", "device-filter", "mig-enabled", "mig-devices")
# These follow from a pool's own settings, so a node would leave its pool, or join another, as it changes.
_RESULTS = r"nvidia\.com/(mig\.(config|strategy)|mig-|device-plugin\.config|gpu-operator\.driver\.owner|cuda\.|mps\.)"
_RESULTS += r"|nvidia\.com/gpu\.(replicas|sharing-strategy)$"
# GPU Feature Discovery rewrites these when GPUs are divided.
_REWRITTEN = tuple(f"nvidia.com/gpu.{name}" for name in ("product", "count", "memory"))
_TYPED = ("version", "usePrecompiled", "kernelModuleType", "nodeSelector", "default")


def _label_text(value: Any) -> Any:
    """Return a label's value as text, since `pulumi config set --path` stores true and 8 as what they look like."""
    return str(value).lower() if isinstance(value, bool) else fields._version_text(value)


def _selector(labels: dict[str, str]) -> dict[str, str]:
    if not labels:
        raise fields.problem("the selector is empty", "", "Name at least one label of the pool's nodes.")
    for key, value in labels.items():
        is_label = re.fullmatch(rf"([a-z0-9][-a-z0-9.]*/)?{_WORD}", key, re.ASCII)
        if not is_label or late.find(value) or not re.fullmatch(f"({_WORD})?", value, re.ASCII):
            found = f"{key!r}: {late.describe(value)!r} is not the name and value of a Kubernetes label"
            next_step = "Use a label that `kubectl get nodes --show-labels` shows."
            raise fields.problem(found, "", next_step, at=(key,))
        if re.match(_RESULTS, key):
            raise _changing_label(key, ())
    return labels


def _changing_label(key: str, at: trees.Path) -> Exception:
    return fields.problem(
        "this label changes with the pool's own settings, so nodes would leave the pool as they get them",
        "",
        "Select the nodes by a label that stays, such as that of a node group or node.kubernetes.io/instance-type.",
        at=(*at, key),
    )


def _profiles(given: Any, at: trees.Path) -> None:
    if not isinstance(given, dict):
        raise fields.problem("the value is not a mapping", "", "Write profiles with counts, as in {1g.10gb: 7}.", at=at)
    for name, count in given.items():
        if not re.fullmatch(_PROFILE, str(name)) or type(count) is not int or count < 1:
            raise fields.problem(
                f"{name!r}: {late.describe(count)!r} is not a MIG profile with a count of at least 1",
                "",
                "Write it as in `1g.10gb: 7`. `nvidia-smi mig -lgip` lists a GPU's profiles.",
                at=at,
            )


def _entry(given: Any, at: trees.Path) -> None:
    def wrong(found: str, allowed: str) -> Exception:
        return fields.problem(found, allowed, "Write the entry as NVIDIA's mig-parted takes it.", at=at)

    if not isinstance(given, dict) or given.keys() - {*_ENTRY_KEYS} or type(given.get("mig-enabled")) is not bool:
        raise wrong("this is not a layout's entry", "devices and mig-enabled, with mig-devices and device-filter")
    devices, only = given.get("devices"), given.get("device-filter", [])
    if devices != "all" and not (isinstance(devices, list) and all(type(n) is int and n >= 0 for n in devices)):
        raise wrong("the entry has no valid `devices`", "`all`, or a list of GPU indexes")
    if not all(re.fullmatch("0x[0-9A-Fa-f]{8}", str(each)) for each in (only if isinstance(only, list) else [only])):
        raise wrong("the entry has no valid `device-filter`", 'PCI IDs in quotes, as in "0x233010DE"')
    if given["mig-enabled"] != bool(given.get("mig-devices")):
        raise wrong("`mig-enabled` and `mig-devices` disagree", "profiles where MIG is on, and only there")
    _profiles(given.get("mig-devices", {}), (*at, "mig-devices"))


def _layout(given: Any) -> Any:
    if isinstance(given, list) and given:
        for index, entry in enumerate(given):
            _entry(entry, (index,))
    elif isinstance(given, dict) and given:
        _profiles(given, ())
    elif not isinstance(given, str) or late.find(given) or not re.fullmatch(_WORD, given, re.ASCII):
        raise fields.problem(
            f"{late.describe(given)!r} is not a MIG layout",
            "a layout's name, such as all-3g.40gb; profiles with counts; or a list in the form of NVIDIA's mig-parted",
            "Write the layout in one of those forms.",
        )
    return given


_Layout = Annotated[
    Any,
    pydantic.PlainValidator(_layout),
    pydantic.WithJsonSchema(
        {"anyOf": [{"type": "string"}, {"type": "object"}, {"type": "array", "items": {"type": "object"}}]}
    ),
]
_LabelValue = Annotated[
    str, pydantic.BeforeValidator(_label_text), pydantic.WithJsonSchema({"type": ["string", "integer", "boolean"]})
]


def _is_branch(version: str) -> bool:
    """Tell whether a version can name a precompiled driver's image, which takes a branch or a digest."""
    return version.isdecimal() or version.startswith("sha256:")


class PoolDriver(fields.Model):
    version: Annotated[fields.VersionText, fields.matching(r"\w[\w.:-]*", 'a driver version, such as "595.91.07"')]
    """The pool's nodes get this exact driver version. For a precompiled driver, give its branch, such as 580."""
    use_precompiled: bool = False
    """If true, each node gets NVIDIA's precompiled driver image for its kernel."""
    kernel_module_type: Literal["auto", "open", "proprietary"] | None = None
    """The driver uses this kind of kernel modules. If unset, it uses the kind of the chart's own driver."""
    name: fields.Label | None = None
    """The pool's NVIDIADriver resource gets this name. If unset, it gets the pool's name, with `-precompiled` added for
    a precompiled driver."""
    inherit: bool = True
    """If true, the pool's driver starts from the chart's own, with its registry, pull secrets, tolerations and upgrade
    policy."""
    spec: fields._Spec = pydantic.Field(default_factory=dict)
    """These are other fields of the NVIDIADriver's spec. Each replaces the inherited field of that name."""

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.use_precompiled and not _is_branch(self.version):
            raise fields.problem(
                f"{self.version} is a full version, and a precompiled driver's image is named by its branch alone",
                "",
                f'Either set it to "{self.version.partition(".")[0]}", or remove usePrecompiled.',
                at=("version",),
            )
        if taken := [key for key in _TYPED if key in self.spec]:
            found = "the pool's own settings decide this field, so spec may not have it"
            next_step = "If the pool or its driver has a key of that name, move it out of spec. Otherwise remove it."
            raise fields.problem(found, "", next_step, at=("spec", taken[0]))
        return self


class Mig(fields.Model):
    layout: _Layout
    """The pool's GPUs are divided in this way. Give a name such as `all-3g.40gb`, each GPU's profiles with their
    counts, or a list in the form of NVIDIA's mig-parted."""
    strategy: Literal["single", "mixed"] | None = None
    """With `single`, a slice is offered as `nvidia.com/gpu`, and with `mixed` by its profile. If unset, the chart's
    strategy is used where the layout allows it."""


class Sharing(fields.Model):
    time_slicing: Annotated[int, pydantic.Field(ge=2)] | None = None
    """This many pods take turns on each GPU or MIG slice."""
    mps: Annotated[int, pydantic.Field(ge=2, le=48)] | None = None
    """This many pods get an equal part of each GPU, through MPS."""
    rename_by_default: bool = False
    """If true, the shares are offered as `nvidia.com/gpu.shared` instead of `nvidia.com/gpu`."""
    fail_requests_greater_than_one: bool = False
    """If true, a container that asks for several shares is rejected. With MPS it always is."""
    config: Annotated[str, fields.matching(_WORD, "the name of an entry")] | None = None
    """The nodes use this entry of your own `gpuOperator.values.devicePlugin.config`, instead of `timeSlicing` or
    `mps`."""

    @pydantic.model_validator(mode="after")
    def _one_way(self) -> Self:
        ways = {"timeSlicing": self.time_slicing, "mps": self.mps, "config": self.config}
        if len(given := [name for name, value in ways.items() if value]) > 1:
            found = f"{' and '.join(given)} are set, and a node shares its GPUs in only one way"
            raise fields.problem(found, "", "Remove all but one of them.")
        if (self.rename_by_default or self.fail_requests_greater_than_one) and not (self.time_slicing or self.mps):
            found = "neither timeSlicing nor mps is set, and renameByDefault and failRequestsGreaterThanOne need one"
            raise fields.problem(found, "", "Set timeSlicing or mps, or remove the other keys.")
        return self


def _by_name(given: Any) -> Any:
    return {"layout": given} if isinstance(given, str) else given


class Pool(fields.Model):
    node_selector: Annotated[dict[str, _LabelValue], pydantic.AfterValidator(_selector)]
    """The nodes with these labels are in the pool. No node may be in two pools."""
    driver: PoolDriver | None = None
    """The pool gets its own NVIDIADriver with these settings. If unset, it gets the driver of `gpuOperator.driver`."""
    mig: Annotated[Mig | None, pydantic.BeforeValidator(_by_name, json_schema_input_type=str | Mig | None)] = None
    """The pool's GPUs get this MIG layout. A layout's name alone will do."""
    sharing: Sharing | None = None
    """Pods share the pool's GPUs by time-slicing or MPS, as these settings say. With `{}`, sharing is off."""

    @pydantic.model_validator(mode="after")
    def _supported(self) -> Self:
        rewritten = [key for key in _REWRITTEN if key in self.node_selector]
        if rewritten and (self.mig or self.sharing):
            raise _changing_label(rewritten[0], ("nodeSelector",))
        has_mig = self.mig and (self.mig.layout != "all-disabled" or self.mig.strategy == "mixed")
        if has_mig and self.sharing and self.sharing.mps:
            raise fields.problem(
                "the pool has both mps and mig, and NVIDIA's device plugin does not support MPS with MIG",
                "",
                "Remove one of the two, or share the MIG slices with timeSlicing.",
                at=("sharing", "mps"),
            )
        return self
