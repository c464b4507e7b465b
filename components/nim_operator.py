import pulumi

from gpu_platform.plans import nim_operator
from gpu_platform.settings import operators

from . import component
from . import target as targets


class NimOperator(component.Component):
    """NVIDIA's NIM Operator, with its CRDs in place first."""

    def __init__(
        self, name: str, args: operators.NimOperator, target: targets.Target, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("NimOperator", name, target, opts)
        self._deploy(nim_operator.plan(args, target.settings))
        self._finish()
