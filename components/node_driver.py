import typing

import pulumi

from gpu_platform.rollouts import backends
from gpu_platform.settings import drivers, stack

from . import component
from . import target as targets
from .steps import node_rollout


class NodeDriver(component.Component):
    """An Ascend or cGPU driver version, brought to the nodes of the window canary first."""

    def __init__(
        self,
        name: str,
        args: drivers.Ascend | drivers.Cgpu,
        target: targets.Target,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("NodeDriver", name, target, opts)
        self._part(_key_of(args), args)
        described = target.resolve(backends.describe(args, target.workspace))
        self.resources.append(node_rollout.NodeRollout(described, target.access, pulumi.ResourceOptions(parent=self)))
        self._finish()


def _key_of(args: object) -> str:
    """The config key that takes these settings."""
    fields = stack._model().model_fields.values()
    return next(str(each.alias) for each in fields if {*type(args).__mro__} & {*typing.get_args(each.annotation)})
