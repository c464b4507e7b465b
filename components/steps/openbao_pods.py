import pulumi

from gpu_platform.cluster import client
from gpu_platform.nvcf import openbao

from . import base


class _Inputs(base._Reach):
    # Only its change matters.
    revision: object
    timeout: float


class OpenBaoPodsProvider(base.RepeatableProvider[_Inputs]):
    def run(self, props: _Inputs) -> base.Props:
        openbao.replace_pods(base.connect(props), props["timeout"])
        return {}


class OpenBaoPods(base.Step, module="gpu-platform", name="OpenBaoPods"):
    """Brings OpenBao's pods to their new template, after every revision of its release."""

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
