from typing import cast

import pulumi

from gpu_platform._ledger import storage
from gpu_platform.cluster import _aggregated_roles, client

from . import base


class _Inputs(base._Reach):
    stack: str
    release: str


class AggregationProvider(base.RepeatableProvider[_Inputs]):
    def run(self, props: _Inputs) -> base.Props:
        return {}

    def delete(self, _id: str, _props: base.Props) -> None:
        props = cast(_Inputs, _props)
        with base.plain_errors():
            ledger = storage.read(base.connect(props), props["stack"])
            # The step is also deleted when another stack has taken the release over.
            if ledger and props["release"] in ledger.releases:
                _aggregated_roles.freeze(base.connect(props), props["release"])


class Aggregation(base.Step, module="gpu-platform", name="Aggregation"):
    """Depends on a release with aggregated ClusterRoles, so that it can freeze them before the uninstall."""

    def __init__(
        self, release: str, stack: str, access: client.Access, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        props: _Inputs = {**base.access_props(access), "stack": stack, "release": release}
        super().__init__(AggregationProvider(), release, props, opts)
