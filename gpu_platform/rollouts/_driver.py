"""What a row of the table names as its `backend`. All that differs from one driver to the next is in that class."""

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
    """A back end that is made from settings, by way of the props that `describe` gives and the constructor takes."""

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
        """The version that nodes are to have."""

    @classmethod
    def describe(cls, args: _Args, space: workspace.Workspace, shared: Props) -> Props:
        """`shared`, with whatever else the constructor needs."""
        return shared

    @classmethod
    def _details(cls, args: _Args, space: workspace.Workspace) -> trees.Tree:
        """More props, which a look at the nodes always gets, and a step only where it needs them."""
        return {}

    @classmethod
    def renews_every_node(cls, evidence: Mapping[str, releases.Evidence]) -> bool:
        """Whether these changes of releases call for work even on the nodes that have the version."""
        return False

    def _renewed(self, evidence: Mapping[str, releases.Evidence], nodes: Sequence[model.Node]) -> Collection[str]:
        """The nodes that these changes call for work on, whichever version they have."""
        return {node.name for node in nodes} if self.renews_every_node(evidence) else ()

    def _outlook(self) -> model.Outlook:
        """Of the nodes as they were last listed."""
        return model.Outlook()

    @classmethod
    def require_removable(cls, cluster: client.Client) -> None:
        """Raise PlatformError if the rollout still owes a node something, and so must stay in the stack."""


def by_key() -> dict[str, type[Driver[Any]]]:
    return {row.key: _table.load(row.backend) for row in _table.ROWS if row.backend}


def standalone() -> dict[str, type[Driver[Any]]]:
    """Those whose component is nothing but the driver: it has no release."""
    return {row.key: _table.load(row.backend) for row in _table.ROWS if row.backend and not row.planner}


def of(fleet: model.Fleet) -> type[Driver[Any]]:
    """A fleet of a program's own has the defaults."""
    return by_key().get(fleet.key, Driver)
