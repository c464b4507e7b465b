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
    str,
    fields.matching(
        r"\w[\w.-]*", "the name in its Chart.yaml. The chart's location goes into `repository` or `folder`"
    ),
]


class Addon(fields.Model):
    version: fields.Version
    """The add-on is installed at this exact chart version, spelt as its repository spells it."""
    chart: _Chart | None = None
    """This is the name of the chart to install. If unset, it is the add-on's name."""
    repository: fields.Repository | None = None
    """The chart comes from this HTTPS or OCI repository. If unset, it comes from the stack's `charts`, its `mirror`, or
    the repository that the catalog knows."""
    folder: fields.Location | None = None
    """The chart comes from this folder instead of a repository. The folder holds the chart's archives, or is the
    unpacked chart."""
    namespace: fields.Label | None = None
    """The add-on runs in this namespace. If unset, it is the one that the catalog names, or else the add-on's name."""
    release_name: _Release | None = None
    """The Helm release gets this name. If unset, it gets the add-on's name."""
    needs: list[str] = pydantic.Field(default_factory=list)
    """The add-on is deployed only once these are ready. List keys of components, such as `certManager`, and names of
    other add-ons."""
    privileged: bool | None = None
    """If true, the add-on's namespace is labelled to admit privileged pods. If unset, the catalog decides, and a chart
    that it does not know gets no label."""
    upgrade_crd: bool = pydantic.Field(default=True, alias="upgradeCRD")
    """If true, the CRDs in the chart's crds/ folders are upgraded with it. If false, only the missing ones are
    created."""
    timeout: fields.Positive = 600
    """Helm waits this many seconds for the release to become ready, and for each hook."""
    values: fields.Values = pydantic.Field(default_factory=dict)
    """These raw Helm values go to the chart, and win over every other setting."""

    @pydantic.field_validator("folder")
    @classmethod
    def _one_place(cls, folder: Any, info: pydantic.ValidationInfo) -> Any:
        if folder and info.data.get("repository"):
            raise fields.problem("both `folder` and `repository` are set", "", "Remove one of them.")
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
