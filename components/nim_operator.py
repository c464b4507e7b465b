import pulumi

from gpu_platform.settings import operators

from . import component
from . import target as targets


class NimOperator(component.Component):
    """Installs NVIDIA's NIM Operator, CRDs first."""

    def __init__(
        self, name: str, args: operators.NimOperator, target: targets.Target, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("NimOperator", name, target, opts)
        self._deploy(self._part("nimOperator", args))
        self._finish()
