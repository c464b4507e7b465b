"""The class that a row of the component table names as its `backend`. It holds all that differs between drivers."""

import abc
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Generic, NotRequired, Protocol, TypedDict, TypeVar

from ..cluster import client
from ..data import trees
from ..diffs import releases
from ..runs import workspace
from ..settings import _table, drivers
from . import engine, model


class Settings(Protocol):
    @property
    def rollout(self) -> drivers.Rollout | None: ...


class Policy(TypedDict):
    canary: int
    batchSize: int
    maxUnavailable: str
    timeout: int
    soak: int


class SmokeTest(TypedDict):
    image: str
    command: list[str]
    pullSecrets: list[trees.Tree]


class Props(TypedDict):
    """The inputs of every rollout, to which each back end adds its own. State stores them, so no key may be renamed."""

    # The component's config key.
    backend: str
    version: str
    window: list[str]
    policy: Policy
    smokeTest: NotRequired[SmokeTest]


_Args = TypeVar("_Args", bound=Settings)


class Driver(engine.Backend, Generic[_Args]):
    """A back end that is built from settings. `describe` turns the settings into the props that `__init__` takes."""

    # The props that state encrypts.
    secret_props: ClassVar[tuple[str, ...]] = ()
    # The settings that promotion carries to the next stack.
    version_keys: ClassVar[tuple[str, ...]] = ("version",)
    # The settings whose change leaves the nodes alone, and so does not restart a soak.
    idle_keys: ClassVar[tuple[str, ...]] = ()
    # A switch among its settings that lets an operator change every node, whatever the window says.
    unpacing_key: ClassVar[str | None] = None
    # A change wipes the node, which takes `consent.wipeSystemDisks` in place of `consent.deleteEmptyDir`.
    wipes_disks: ClassVar[bool] = False
    # A node's version stays unknown until the node is in the window.
    asks_only_the_window: ClassVar[bool] = False

    @abc.abstractmethod
    def __init__(self, cluster: client.Client, props: Any) -> None: ...

    @classmethod
    @abc.abstractmethod
    def version_of(cls, args: _Args) -> str:
        """Return the driver version that the nodes should have."""

    @classmethod
    def describe(cls, args: _Args, space: workspace.Workspace, shared: Props) -> Props:
        """Return `shared`, together with any other props that the constructor needs."""
        return shared

    @classmethod
    def _details(cls, args: _Args, space: workspace.Workspace) -> trees.Tree:
        """Return extra props. A survey of the nodes always gets them, and a step gets them only if it needs them."""
        return {}

    @classmethod
    def renews_every_node(cls, evidence: Mapping[str, releases.Evidence]) -> bool:
        """Return whether these release changes call for work even on nodes that have the target version."""
        return False

    def _renewed(self, evidence: Mapping[str, releases.Evidence], nodes: Sequence[model.Node]) -> Collection[str]:
        """Return the nodes that these release changes call for work on, whichever version they have."""
        return {node.name for node in nodes} if self.renews_every_node(evidence) else ()

    def _outlook(self) -> model.Outlook:
        """Return the pools' outlook for the nodes that `nodes` listed last."""
        return model.Outlook()

    @classmethod
    def require_removable(cls, cluster: client.Client) -> None:
        """Raise PlatformError if the rollout has left a node unfinished, and so must stay in the stack."""


def by_key() -> dict[str, type[Driver[Any]]]:
    return {row.key: _table.load(row.backend) for row in _table.ROWS if row.backend}


def standalone() -> dict[str, type[Driver[Any]]]:
    """Return the back ends whose component is only a driver, and has no Helm release."""
    return {row.key: _table.load(row.backend) for row in _table.ROWS if row.backend and not row.planner}


def of(fleet: model.Fleet) -> type[Driver[Any]]:
    """Return the fleet's back end. A fleet that a user's program defines gets the base class and its defaults."""
    return by_key().get(fleet.key, Driver)
