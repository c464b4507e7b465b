"""The base classes of steps and their providers, and how a provider reaches the cluster."""

import abc
import base64
import contextlib
import functools
import sys
from collections.abc import Iterator, Mapping
from typing import Any, Generic, TypedDict, TypeVar, cast

import pulumi
from pulumi import dynamic
from pulumi.output import UNKNOWN

# Pulumi loads one step at a time and then runs several at once. Two threads cannot import the official client together.
from gpu_platform.cluster import _sessions, client  # noqa: F401
from gpu_platform.problems import errors

# What Pulumi hands to a provider and takes from it. Each step says in a TypedDict which keys it has there.
Props = dict[str, Any]


class _Reach(TypedDict):
    """The inputs of every step. State stores a step's inputs, so no key may be renamed."""

    context: str
    kubeconfig: str | None


_Inputs = TypeVar("_Inputs", bound=_Reach)
_T = TypeVar("_T")


class Step(dynamic.Resource, module="gpu-platform", name="Step"):
    def __init__(
        self,
        provider: dynamic.ResourceProvider,
        name: str,
        props: Mapping[str, Any],
        opts: pulumi.ResourceOptions | None,
        secret: tuple[str, ...] = ("kubeconfig",),
    ) -> None:
        # A secret input does not make the output of the same name secret.
        masked = pulumi.ResourceOptions(additional_secret_outputs=list(secret))
        # A URN has its parents' types and not their names, so each of several platforms needs names of its own.
        name = getattr(opts and opts.parent, "_prefix", "") + name
        opts = pulumi.ResourceOptions.merge(opts, masked)
        super().__init__(provider, name, dict(props), opts)
        if narrator := getattr(opts.parent, "_narrator", None):
            narrator.follow_step(self, props, opts)


def _or_unknown(output: pulumi.Output[Any]) -> pulumi.Output[Any]:
    """Turn None into unknown. A new resource that `--target` leaves out has None for its outputs."""
    return output.apply(lambda value: UNKNOWN if value is None else value)


def _later(output: pulumi.Output[_T]) -> _T:
    """Type an Output among a step's inputs as the plain value that the provider will receive."""
    return cast(_T, output)


def access_props(access: client.Access) -> _Reach:
    kubeconfig = _later(pulumi.Output.secret(access.kubeconfig)) if access.kubeconfig else None
    return {"context": access.context, "kubeconfig": kubeconfig}


def connect(props: _Reach) -> client.Client:
    return _client(_renewed(client.Access(props["context"], props.get("kubeconfig"))))


# The logins that this update has given to steps.
_logins: set[client.Access] = set()


# One process runs every step, and a cloud's login can take seconds.
_client = functools.cache(client.Client)


def _renewed(stored: client.Access) -> client.Access:
    """Return this update's login for a stored one. A deletion gets old inputs, whose token may have expired."""
    if stored in _logins or not stored.inline:
        return stored
    from gpu_platform.cluster import _stored_logins

    return next((today for today in list(_logins) if _stored_logins.is_renewal(stored, today)), stored)


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Pulumi prints the traceback of whatever a step raises; our errors say enough without one."""
    try:
        yield
    except errors.PlatformError as error:
        sys.tracebacklimit = 0
        raise error from None


def _has_moved(olds: Props, news: Props) -> bool:
    """Whether the project has dropped its copy of this package, or taken one, since the step last ran.

    State names the provider's module, and a deletion loads that. An update stores the new name.
    """
    pickles = (base64.b64decode(props.get("__provider", "")) for props in (olds, news))
    return len({b"gpu_platform_components" in each for each in pickles}) > 1


class RepeatableProvider(dynamic.ResourceProvider, abc.ABC, Generic[_Inputs]):
    """A step that is safe to run again, and does when an input changes or its work was undone."""

    @abc.abstractmethod
    def run(self, props: _Inputs) -> Props:
        """Do the work and return any outputs."""

    def still_done(self, props: _Inputs) -> bool:
        """Whether the work of the last run is still in place. `props` are that run's inputs and outputs."""
        return True

    def create(self, props: Props) -> dynamic.CreateResult:
        with plain_errors():
            return dynamic.CreateResult("done", props | self.run(cast(_Inputs, props)))

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        with plain_errors():
            if _has_moved(_olds, _news) and not self._is_due(_olds, _news):
                return dynamic.UpdateResult(_olds)
            return dynamic.UpdateResult(_news | self.run(cast(_Inputs, _news)))

    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        _logins.add(client.Access(_news["context"], _news.get("kubeconfig")))
        with plain_errors():
            return dynamic.DiffResult(changes=_has_moved(_olds, _news) or self._is_due(_olds, _news))

    def _is_due(self, olds: Props, news: Props) -> bool:
        keys = {"kubeconfig", *news} - {"__provider"}
        return any(olds.get(key) != news.get(key) for key in keys) or not self.still_done(cast(_Inputs, olds))
