import pathlib
from typing import NotRequired

import pulumi

from gpu_platform.charts import content
from gpu_platform.cluster import client, crds
from gpu_platform.data import trees
from gpu_platform.nim import _specs, workloads
from gpu_platform.releases import preparation

from . import base


class _Inputs(base._Reach):
    chart: str
    # The values that switch the chart's subcharts on.
    switches: trees.Tree
    upgrade: bool


class _Stored(_Inputs):
    # The names of the applied CRDs. This is an output.
    names: NotRequired[list[str]]


class CrdsProvider(base.RepeatableProvider[_Stored]):
    """Deleting the step deletes no CRD."""

    def run(self, props: _Stored) -> base.Props:
        chart = content.read(pathlib.Path(props["chart"]))
        wanted = chart.crds(props["switches"])
        names = crds.apply(base.connect(props), wanted, chart.version, upgrade=props["upgrade"])
        if workloads.CRDS["NIMService"] in names:
            _specs.drop_default_replicas(base.connect(props))
        return {"names": names}

    def still_done(self, props: _Stored) -> bool:
        return crds.installed(base.connect(props)).keys() >= set(props["names"])


class Crds(base.Step, module="gpu-platform", name="Crds"):
    """Applies the CRDs in a chart's crds/ folders. Their bodies stay out of state."""

    def __init__(
        self, prepared: preparation.Prepared, access: client.Access, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        props: _Inputs = {
            **base.access_props(access),
            "chart": prepared.chart.relative_path,
            "switches": prepared.chart.content.switches(prepared.values),
            "upgrade": prepared.release.crds == "upgrade",
        }
        super().__init__(CrdsProvider(), prepared.release.id, props, opts)
