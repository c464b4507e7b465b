import pulumi

from gpu_platform.settings import operators

from . import component
from . import target as targets


class CertManager(component.Component):
    """Installs cert-manager. Its CRDs stay in the cluster when it is removed."""

    def __init__(
        self, name: str, args: operators.CertManager, target: targets.Target, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("CertManager", name, target, opts)
        self._deploy(self._part("certManager", args))
        self._finish()
