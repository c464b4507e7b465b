"""addons.yaml: the usual neighbours of the GPU Operator."""

from collections.abc import Mapping
from typing import Any, Literal

from ..data import versions
from ._model import Facts, Sourced


class FormerRepository(Facts):
    address: str
    # The last patch that it has of each line. It has all of the lines before those.
    through: tuple[str, ...]

    def holds(self, version: str) -> bool:
        last = next((each for each in self.through if versions.line(version) <= versions.line(each)), None)
        return last is not None and versions.parse(version) <= versions.parse(last)


class Server(Facts):
    """Another add-on that this one reads from, and the value that takes its address."""

    chart: str
    at: str
    address: str


class Neighbour(Sourced):
    repository: str
    former_repository: FormerRepository | None = None
    prefix: str = ""
    namespace: str
    notes: str
    values: Mapping[str, Any] = {}
    beside_gpu_operator: Mapping[str, Any] = {}
    pull_secrets: Mapping[str, Literal["objects", "names"]] = {}
    privileged: bool = False
    critical_pods: bool = False
    is_dra_driver: bool = False
    server: Server | None = None
    before: tuple[str, ...] = ()
    brings: Mapping[str, str] = {}
    crds: tuple[str, ...] = ()

    def repository_of(self, version: str) -> str:
        former = self.former_repository
        return former.address if former and former.holds(version) else self.repository
