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
    """`pulumi config set --path` stores true and 8 as what they look like."""
    return str(value).lower() if isinstance(value, bool) else fields._version_text(value)


def _selector(labels: dict[str, str]) -> dict[str, str]:
    if not labels:
        raise fields.problem("is empty", "at least one node label", "name the label of the pool's nodes")
    for key, value in labels.items():
        is_label = re.fullmatch(rf"([a-z0-9][-a-z0-9.]*/)?{_WORD}", key, re.ASCII)
        if not is_label or late.find(value) or not re.fullmatch(f"({_WORD})?", value, re.ASCII):
            found = f"found {key!r}: {late.describe(value)!r}"
            raise fields.problem(found, "the name and value of a Kubernetes label", "correct it", at=(key,))
        if re.match(_RESULTS, key):
            raise _changing_label(key, ())
    return labels


def _changing_label(key: str, at: trees.Path) -> Exception:
    return fields.problem(
        "is a label that changes with the pool's own settings, so nodes would leave the pool as they get them",
        "labels that stay, such as that of a node group or node.kubernetes.io/instance-type",
        "select the nodes by another label",
        at=(*at, key),
    )


def _profiles(given: Any, at: trees.Path) -> None:
    if not isinstance(given, dict):
        raise fields.problem("is not a mapping", "profiles with counts, as in {1g.10gb: 7}", "correct it", at=at)
    for name, count in given.items():
        if not re.fullmatch(_PROFILE, str(name)) or type(count) is not int or count < 1:
            raise fields.problem(
                f"found {name!r}: {late.describe(count)!r}",
                "a MIG profile with a count of at least 1, as in 1g.10gb: 7",
                "correct it; `nvidia-smi mig -lgip` lists a GPU's profiles",
                at=at,
            )


def _entry(given: Any, at: trees.Path) -> None:
    def wrong(found: str, allowed: str) -> Exception:
        return fields.problem(found, allowed, "correct it; it has the form of NVIDIA's mig-parted", at=at)

    if not isinstance(given, dict) or given.keys() - {*_ENTRY_KEYS} or type(given.get("mig-enabled")) is not bool:
        raise wrong("is not an entry of a layout", "devices and mig-enabled, with mig-devices and device-filter")
    devices, only = given.get("devices"), given.get("device-filter", [])
    if devices != "all" and not (isinstance(devices, list) and all(type(n) is int and n >= 0 for n in devices)):
        raise wrong("has no valid `devices`", "`all`, or a list of GPU indexes")
    if not all(re.fullmatch("0x[0-9A-Fa-f]{8}", str(each)) for each in (only if isinstance(only, list) else [only])):
        raise wrong("has no valid `device-filter`", 'PCI IDs in quotes, as in "0x233010DE"')
    if given["mig-enabled"] != bool(given.get("mig-devices")):
        raise wrong("has `mig-enabled` and `mig-devices` that disagree", "profiles where MIG is on, and only there")
    _profiles(given.get("mig-devices", {}), (*at, "mig-devices"))


def _layout(given: Any) -> Any:
    if isinstance(given, list) and given:
        for index, entry in enumerate(given):
            _entry(entry, (index,))
    elif isinstance(given, dict) and given:
        _profiles(given, ())
    elif not isinstance(given, str) or late.find(given) or not re.fullmatch(_WORD, given, re.ASCII):
        raise fields.problem(
            f"found {late.describe(given)!r}",
            "a layout's name, such as all-3g.40gb; profiles with counts; or a list in the form of NVIDIA's mig-parted",
            "correct it",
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
    """What a precompiled driver's image may be named by."""
    return version.isdecimal() or version.startswith("sha256:")


class PoolDriver(fields.Model):
    version: Annotated[fields.VersionText, fields.matching(r"\w[\w.:-]*", 'a driver version, such as "595.91.07"')]
    """The exact driver version; or the branch, such as 580, of a precompiled one."""
    use_precompiled: bool = False
    """Use NVIDIA's image for each node's kernel."""
    kernel_module_type: Literal["auto", "open", "proprietary"] | None = None
    """Unset: that of the chart's driver."""
    name: fields.Label | None = None
    """The NVIDIADriver's. Unset: the pool's, with `-precompiled` for such a driver."""
    inherit: bool = True
    """Start from the chart's own driver, with its registry, pull secrets, tolerations and upgrade policy."""
    spec: fields._Spec = pydantic.Field(default_factory=dict)
    """Other fields of the NVIDIADriver. Each takes the place of the inherited one."""

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.use_precompiled and not _is_branch(self.version):
            raise fields.problem(
                f"found {self.version}, and a precompiled driver's image is named by its branch alone",
                "a branch, such as 580",
                f'set it to "{self.version.partition(".")[0]}", or remove usePrecompiled',
                at=("version",),
            )
        if taken := [key for key in _TYPED if key in self.spec]:
            allowed = "fields that the pool and its driver have no key for"
            raise fields.problem("is the pool's to set", allowed, "move it out of spec", at=("spec", taken[0]))
        return self


class Mig(fields.Model):
    layout: _Layout
    """A name such as `all-3g.40gb`; the profiles of each GPU, with counts; or a list in the form of mig-parted."""
    strategy: Literal["single", "mixed"] | None = None
    """Whether a slice is offered as `nvidia.com/gpu` or by its profile. Unset: the chart's, where the layout allows."""


class Sharing(fields.Model):
    time_slicing: Annotated[int, pydantic.Field(ge=2)] | None = None
    """How many pods take turns on each GPU or MIG slice."""
    mps: Annotated[int, pydantic.Field(ge=2, le=48)] | None = None
    """How many pods get an equal part of each GPU."""
    rename_by_default: bool = False
    """Offer the shares as `nvidia.com/gpu.shared`."""
    fail_requests_greater_than_one: bool = False
    """Turn away a container that asks for several shares. MPS always does."""
    config: Annotated[str, fields.matching(_WORD, "the name of an entry")] | None = None
    """In place of those: an entry of your own `values.devicePlugin.config`."""

    @pydantic.model_validator(mode="after")
    def _one_way(self) -> Self:
        ways = {"timeSlicing": self.time_slicing, "mps": self.mps, "config": self.config}
        if len(given := [name for name, value in ways.items() if value]) > 1:
            raise fields.problem(f"found {' and '.join(given)}", "one way of sharing on a node", "remove all but one")
        if (self.rename_by_default or self.fail_requests_greater_than_one) and not (self.time_slicing or self.mps):
            allowed = "renameByDefault and failRequestsGreaterThanOne beside one of those"
            raise fields.problem("has neither timeSlicing nor mps", allowed, "set one, or remove the other keys")
        return self


def _by_name(given: Any) -> Any:
    return {"layout": given} if isinstance(given, str) else given


class Pool(fields.Model):
    node_selector: Annotated[dict[str, _LabelValue], pydantic.AfterValidator(_selector)]
    """The labels of its nodes. No node may be in two pools."""
    driver: PoolDriver | None = None
    """Its own NVIDIADriver. Unset: `gpuOperator.driver`."""
    mig: Annotated[Mig | None, pydantic.BeforeValidator(_by_name, json_schema_input_type=str | Mig | None)] = None
    """Its MIG layout, or just the layout's name."""
    sharing: Sharing | None = None
    """Time-slicing or MPS. `{}` is neither."""

    @pydantic.model_validator(mode="after")
    def _supported(self) -> Self:
        for key in _REWRITTEN if self.mig or self.sharing else ():
            if key in self.node_selector:
                raise _changing_label(key, ("nodeSelector",))
        has_mig = self.mig and (self.mig.layout != "all-disabled" or self.mig.strategy == "mixed")
        if has_mig and self.sharing and self.sharing.mps:
            raise fields.problem(
                "is set beside mig, and NVIDIA's device plugin does not support MPS with MIG",
                "MPS on whole GPUs, or time-slicing on MIG slices",
                "remove one of the two, or use timeSlicing",
                at=("sharing", "mps"),
            )
        return self
