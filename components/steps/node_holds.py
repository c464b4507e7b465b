from typing import cast

import pulumi

from gpu_platform.cluster import client
from gpu_platform.rollouts import nvidia

from . import base


class NodeHoldsProvider(base.RepeatableProvider[base._Reach]):
    def run(self, props: base._Reach) -> base.Props:
        nvidia.hold_all(base.connect(props))
        return {}

    def still_done(self, props: base._Reach) -> bool:
        return not nvidia.unheld(base.connect(props))

    def delete(self, _id: str, _props: base.Props) -> None:
        with base.plain_errors():
            nvidia.release_all(base.connect(cast(base._Reach, _props)))


class NodeHolds(base.Step, module="gpu-platform", name="NodeHolds"):
    """Keeps NVIDIA's upgrade controller off every GPU node, for as long as this step exists."""

    def __init__(self, access: client.Access, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__(NodeHoldsProvider(), "holds", base.access_props(access), opts)
