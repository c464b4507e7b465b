from typing import TypedDict

import pulumi

from gpu_platform.cluster import client
from gpu_platform.registration import health
from gpu_platform.settings import nvcf

from . import base


class _Inputs(base._Reach, TypedDict):
    clusterName: str
    version: str | None
    # Nothing reads it. A new revision makes the step run again.
    revision: object
    timeout: float


class BackendHealthProvider(base.RepeatableProvider[_Inputs]):
    def run(self, props: _Inputs) -> base.Props:
        health.await_healthy(base.connect(props), props["clusterName"], props.get("version"), props["timeout"])
        return {}


class BackendHealth(base.Step, module="gpu-platform", name="BackendHealth"):
    """Waits until the NVCFBackend is healthy, after every revision of the operator's release."""

    def __init__(
        self,
        args: nvcf.Nvca,
        access: client.Access,
        *,
        version: str | None,
        revision: pulumi.Input[object],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        props: _Inputs = {
            **base.access_props(access),
            "clusterName": args.cluster_name,
            "version": version,
            "revision": revision,
            "timeout": args.health_timeout,
        }
        super().__init__(BackendHealthProvider(), "nvcf-backend", props, opts)
