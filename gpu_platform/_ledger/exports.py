"""A stack's outputs, as whoever reads them finds them. A failed update may have left any of them unknown."""

import enum
from typing import Annotated, Any, TypeVar

import pydantic

from ..data import trees
from . import model


class Unknown(enum.StrEnum):
    """Pulumi's mark for a value that it never came to know. That is not the same as one that is absent."""

    MARK = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


def _or_unknown(given: Any, validate: pydantic.ValidatorFunctionWrapHandler) -> Any:
    """What cannot be read is unknown too: `[secret]`, or an output of this name in a program of the user's own."""
    try:
        return Unknown.MARK if given == Unknown.MARK else validate(given)
    except pydantic.ValidationError:
        return Unknown.MARK


_T = TypeVar("_T")
_OrUnknown = Annotated[_T | Unknown, pydantic.WrapValidator(_or_unknown)]


class Release(model.Model):
    """A release as Helm reported it. One that `gpuctl recover` has listed has none of these fields."""

    chart: _OrUnknown[str] = ""
    version: _OrUnknown[str] = ""
    revision: _OrUnknown[int | None] = None
    status: _OrUnknown[str] = ""


class ControlPlane(model.Plane):
    """What a GPU cluster in another stack needs to know."""

    domain: str | None = None
    address: str | None = None
    context: str | None = None
    kubeconfig: str | None = None
    # The environment keys that it lacks to serve another cluster.
    split_gaps: tuple[str, ...] = ()
    # The services whose certificates come from a private CA.
    private_cas: tuple[str, ...] = ()


class Outputs(model.Model):
    # By `namespace/name`.
    releases: _OrUnknown[dict[str, _OrUnknown[Release | None]] | None] = None
    memo: _OrUnknown[model.Facts | None] = None
    control_plane: _OrUnknown[ControlPlane | None] = None
    cluster_uid: _OrUnknown[str | None] = None
    gateway_address: _OrUnknown[str | None] = None
    cluster_id: _OrUnknown[str | None] = None

    @property
    def facts(self) -> model.Facts | None:
        """The facts in `memo`: None if that is unknown, and empty if the stack has none."""
        return None if isinstance(self.memo, Unknown) else self.memo or model.Facts()

    @property
    def listed(self) -> dict[str, Release]:
        states = self.releases if isinstance(self.releases, dict) else {}
        return {name: state if isinstance(state, Release) else Release() for name, state in states.items()}

    @property
    def confirmed(self) -> dict[str, Release]:
        """The releases that were seen to exist. A failed or targeted update also lists some that it never made."""
        return {name: release for name, release in self.listed.items() if release.revision is not Unknown.MARK}

    @property
    def revisions(self) -> dict[str, int | None]:
        """The revision of each listed release, or None where it is not known."""
        return {name: each.revision if isinstance(each.revision, int) else None for name, each in self.listed.items()}

    def other_cluster(self, uid: str) -> str | None:
        """The UID of the cluster that the stack was deployed to, if that may be another than this one."""
        return None if self.cluster_uid == uid else self.cluster_uid


def read(outputs: trees.Tree) -> Outputs:
    return Outputs.model_validate(outputs, by_name=False)
