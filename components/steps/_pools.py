from typing import cast

import pulumi

from gpu_platform.cluster import client
from gpu_platform.data import trees
from gpu_platform.rollouts import _pool_configs, _pool_steps, _pooled
from gpu_platform.tools import programs

from . import base


class _Inputs(base._Reach, _pooled._Props):
    paced: bool
    # A digest of the release's values, so that the step runs whenever they change.
    release: str


class PoolsProvider(base.RepeatableProvider[_Inputs]):
    """Deleting the step changes no node."""

    def run(self, props: _Inputs) -> base.Props:
        _pool_steps.prepare(base.connect(props), props, programs.report)
        return {}

    def still_done(self, props: _Inputs) -> bool:
        return _pool_steps.is_prepared(base.connect(props), props)

    def delete(self, _id: str, _props: base.Props) -> None:
        with base.plain_errors():
            _pool_configs.remove(base.connect(cast(_Inputs, _props)), _pooled.targets_of(_props))


class Pools(base.Step, module="gpu-platform", name="Pools"):
    """Prepares the pools' ConfigMaps, driver pods and node labels before the GPU Operator's release changes."""

    def __init__(self, described: trees.Tree, access: client.Access, opts: pulumi.ResourceOptions) -> None:
        super().__init__(PoolsProvider(), "pools", {**base.access_props(access), **described}, opts)


class PoolRolloutProvider(base.RepeatableProvider[_Inputs]):
    def run(self, props: _Inputs) -> base.Props:
        _pool_steps.roll_all(base.connect(props), props, programs.report)
        return {}

    def still_done(self, props: _Inputs) -> bool:
        return _pool_steps.are_all_done(base.connect(props), props)


class PoolRollout(base.Step, module="gpu-platform", name="PoolRollout"):
    """Rolls MIG and sharing out to every node. It is used only when the config has no `rollout`."""

    def __init__(self, described: trees.Tree, access: client.Access, opts: pulumi.ResourceOptions) -> None:
        super().__init__(PoolRolloutProvider(), "pools", {**base.access_props(access), **described}, opts)
