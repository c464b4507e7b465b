import json
import pathlib

import pulumi

from gpu_platform.charts import _first_crds
from gpu_platform.cluster import client, crds
from gpu_platform.releases import preparation

from . import base


class _Inputs(base._Reach):
    release: str
    chart: str
    values: str
    names: list[str]


class FirstCrdsProvider(base.RepeatableProvider[_Inputs]):
    """Deleting the step deletes no CRD."""

    def run(self, props: _Inputs) -> base.Props:
        archive, values = pathlib.Path(props["chart"]), json.loads(props["values"])
        _first_crds.create(base.connect(props), props["release"], archive, values, props["names"])
        return {}

    def still_done(self, props: _Inputs) -> bool:
        return crds.installed(base.connect(props)).keys() >= set(props["names"])


class FirstCrds(base.Step, module="gpu-platform", name="FirstCrds"):
    """Creates the CRDs in a chart's templates that its other templates use. The release then takes them over."""

    def __init__(
        self, prepared: preparation.Prepared, access: client.Access, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        props: _Inputs = {
            **base.access_props(access),
            "release": prepared.release.id,
            "chart": prepared.chart.relative_path,
            # Secrets stay tokens. The values are JSON text, since Pulumi would make each number a float.
            "values": base._later(pulumi.Output.secret(json.dumps(prepared.values, sort_keys=True))),
            "names": prepared.survey["first"],
        }
        super().__init__(FirstCrdsProvider(), prepared.release.id, props, opts, secret=("kubeconfig", "values"))
