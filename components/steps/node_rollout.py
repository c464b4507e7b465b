from typing import cast

import pulumi

from gpu_platform.cluster import client
from gpu_platform.data import trees
from gpu_platform.rollouts import _driver, _smoke_tests, backends, engine
from gpu_platform.settings import drivers
from gpu_platform.tools import programs

from . import base


class _Inputs(base._Reach, _driver.Props):
    """The inputs of every rollout. Each back end adds keys of its own."""


class NodeRolloutProvider(base.RepeatableProvider[_Inputs]):
    """Deleting the step changes no driver."""

    def run(self, props: _Inputs) -> base.Props:
        policy = drivers.Rollout.model_validate(props["policy"])
        if not props.get("smokeTest"):
            _smoke_tests.forget(base.connect(props), props)
        engine.run(backends.make(base.connect(props), props), props["window"], policy, programs.report)
        return {}

    def still_done(self, props: _Inputs) -> bool:
        return not engine.has_work(backends.make(base.connect(props), props), props["window"])

    def delete(self, _id: str, _props: base.Props) -> None:
        props = cast(_Inputs, _props)
        with base.plain_errors():
            _driver.by_key()[props["backend"]].require_removable(base.connect(props))
            _smoke_tests.forget(base.connect(props), props)


class NodeRollout(base.Step, module="gpu-platform", name="NodeRollout"):
    """Rolls a driver version out to the nodes in `consent.nodes`. `described` is from `backends.describe`."""

    def __init__(
        self, described: trees.Tree, access: client.Access, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        props = {**base.access_props(access), **described}
        secret = ("kubeconfig", *backends._secret_props(described["backend"]))
        super().__init__(NodeRolloutProvider(), described["backend"], props, opts, secret)
