"""Settings of an add-on: any chart that is not one of the built-in components."""

from typing import Annotated, Any

import pydantic

from .. import catalog
from ..catalog import _addons
from . import fields

# The name is a step of config keys, so it has no dot; and it is a release's, which Helm holds to 53 characters.
Name = Annotated[
    str,
    fields.matching("[a-z0-9]([-a-z0-9]{0,51}[a-z0-9])?", "a name of up to 53 lower-case letters, digits and hyphens"),
]
_Release = Annotated[fields.Name, fields.matching(".{1,53}", "up to 53 characters, which is Helm's limit")]
_Chart = Annotated[
    str, fields.matching(r"\w[\w.-]*", "the name in its Chart.yaml; where it is goes into `repository` or `folder`")
]


class Addon(fields.Model):
    version: fields.Version
    """The chart's exact version, spelt as its repository spells it."""
    chart: _Chart | None = None
    """The chart's name. Unset: the add-on's."""
    repository: fields.Repository | None = None
    """The HTTPS or OCI repository that holds it. Unset: the stack's `charts`, its `mirror`, or the catalog's."""
    folder: fields.Location | None = None
    """In place of a repository: a folder of this chart's archives, or the unpacked chart."""
    namespace: fields.Label | None = None
    """Where it runs. Unset: the catalog's, or else the add-on's name."""
    release_name: _Release | None = None
    """Helm's name for it. Unset: the add-on's."""
    needs: list[str] = pydantic.Field(default_factory=list)
    """What must be ready first: keys of components, such as `certManager`, and names of add-ons."""
    privileged: bool | None = None
    """Label its namespace for privileged pods. Unset: as the catalog says, or else false."""
    upgrade_crd: bool = pydantic.Field(default=True, alias="upgradeCRD")
    """With false, only the missing CRDs of its crds/ folders are created."""
    timeout: fields.Positive = 600
    """Seconds for Helm's wait, and for each hook."""
    values: fields.Values = pydantic.Field(default_factory=dict)
    """Raw chart values, over everything else."""

    @pydantic.field_validator("folder")
    @classmethod
    def _one_place(cls, folder: Any, earlier: pydantic.ValidationInfo) -> Any:
        if folder and earlier.data.get("repository"):
            raise fields.problem("found both folder and repository", "one of them", "remove the other")
        return folder

    def _chart(self, name: str) -> str:
        return self.chart or name

    def _known(self, name: str) -> _addons.Neighbour | None:
        return catalog.addons().get(self._chart(name))

    def _namespace(self, name: str) -> str:
        known = self._known(name)
        return self.namespace or (known.namespace if known else name)

    def _release_id(self, name: str) -> str:
        return f"{self._namespace(name)}/{self.release_name or name}"
