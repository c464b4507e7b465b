import pulumi

from gpu_platform.settings import _table

from . import component
from . import target as targets


class Chart(component.Component):
    """A component that only deploys its planned releases and objects, such as an add-on."""

    def __init__(
        self, row: _table.Row, args: object, target: targets.Target, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__(row.kind, row.name, target, opts)
        self._deploy(self._part(row.key, args))
        self._finish()
