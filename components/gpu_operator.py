import pulumi

from gpu_platform.plans import gpu_operator
from gpu_platform.settings import operators

from . import component
from . import target as targets


class GpuOperator(component.Component):
    """NVIDIA's GPU Operator in a privileged namespace, with its CRDs in place first."""

    def __init__(
        self, name: str, args: operators.GpuOperator, target: targets.Target, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("GpuOperator", name, target, opts)
        self._deploy(gpu_operator.plan(args, target.settings))
        self._finish()
