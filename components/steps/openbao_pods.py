import pulumi

from gpu_platform.cluster import client
from gpu_platform.nvcf import openbao

from . import base


class OpenBaoPodsProvider(base.RepeatableProvider):
    def run(self, props: base.Props) -> base.Props:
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
        props = {**base.access_props(access), "revision": revision, "timeout": timeout}
        super().__init__(OpenBaoPodsProvider(), "openbao-pods", props, opts)
