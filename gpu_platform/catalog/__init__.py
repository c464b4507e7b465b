"""Facts about vendors' releases, as YAML data that names each fact's source.

Each function gives one page, which is read and validated on first use. What it gives is shared: do not change it.
"""

import functools
import pathlib
from collections.abc import Mapping
from typing import Any

from ..data import documents
from . import _addons, _charts, _compatibility, _crds, _drivers, _hazards, _nim, _nvcf


@functools.cache
def charts() -> Mapping[str, _charts.Chart]:
    """Return each built-in component's chart, by the component's config key."""
    return {key: _charts.Chart.model_validate(entry) for key, entry in _read("charts").items()}


@functools.cache
def addons() -> Mapping[str, _addons.Neighbour]:
    """Return what the catalog knows of each add-on, by the name of its chart."""
    return {name: _addons.Neighbour.model_validate(entry) for name, entry in page("addons").items()}


@functools.cache
def images() -> _charts.Images:
    return _charts.Images.model_validate(_read("images"))


@functools.cache
def compatibility() -> _compatibility.Compatibility:
    return _compatibility.Compatibility.model_validate(_read("compatibility"))


@functools.cache
def hazards() -> _hazards.Hazards:
    return _hazards.Hazards.model_validate(_read("hazards"))


@functools.cache
def crds() -> _crds.Crds:
    return _crds.Crds.model_validate(_read("crds"))


@functools.cache
def systems() -> _drivers.Systems:
    return _drivers.Systems.model_validate(_read("systems"))


@functools.cache
def mig() -> _drivers.Mig:
    return _drivers.Mig.model_validate(_read("mig"))


@functools.cache
def cgpu() -> _drivers.Cgpu:
    return _drivers.Cgpu.model_validate(_read("cgpu"))


@functools.cache
def nim() -> _nim.Nim:
    return _nim.Nim.model_validate(_read("nim"))


@functools.cache
def nim_needs() -> _nim.NimNeeds:
    return _nim.NimNeeds.model_validate(_read("nim_needs"))


@functools.cache
def nvcf() -> _nvcf.Nvcf:
    return _nvcf.Nvcf.model_validate(_read("nvcf"))


@functools.cache
def runbooks() -> _nvcf.Runbooks:
    return _nvcf.Runbooks.model_validate(_read("runbooks"))


@functools.cache
def registration() -> _nvcf.Registration:
    return _nvcf.Registration.model_validate(_read("registration"))


@functools.cache
def page(name: str) -> Any:
    """Return the content of `<name>.yaml`, with no types."""
    return nvcf().as_page() if name == "nvcf" else _read(name)


def _read(name: str) -> Any:
    return documents.load(pathlib.Path(__file__).with_name(f"{name}.yaml").read_bytes())
