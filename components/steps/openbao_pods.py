import pulumi

from gpu_platform.cluster import client
from gpu_platform.nvcf import openbao

from . import base


class _Inputs(base._Reach):
    # Nothing reads it. A new revision makes the step run again.
    revision: object
    timeout: float


class OpenBaoPodsProvider(base.RepeatableProvider[_Inputs]):
    def run(self, props: _Inputs) -> base.Props:
        openbao.replace_pods(base.connect(props), props["timeout"])
        return {}


class OpenBaoPods(base.Step, module="gpu-platform", name="OpenBaoPods"):
    """Replaces OpenBao's outdated pods one at a time, after every revision of its release."""

    def __init__(
        self,
        access: client.Access,
        *,
        revision: pulumi.Input[object],
        timeout: int,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        props: _Inputs = {**base.access_props(access), "revision": revision, "timeout": timeout}
        super().__init__(OpenBaoPodsProvider(), "openbao-pods", props, opts)
