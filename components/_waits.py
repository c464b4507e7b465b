"""Says what a resource is waiting for while the engine works on it. It registers nothing, and only reads the cluster.

It is in the program because a step's provider can neither log on the step's own row nor mask the stack's secrets.
"""

import asyncio
import contextlib
import dataclasses
import functools
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pulumi
from pulumi.runtime import settings
from pulumi.runtime.proto import engine_pb2

from gpu_platform.cluster import _awaited, _pacing, _wait_reasons, client
from gpu_platform.data import late, trees
from gpu_platform.diffs import masking
from gpu_platform.releases import changes

if TYPE_CHECKING:
    from . import target as targets

Reader = Callable[[client.Client], _wait_reasons.Reason | None]

# A pause is at least this many times as long as the read before it, so a large or slow cluster is asked less often.
_REST = 10
_LONGEST_PAUSE = 60
_LONGEST_LINE = 600


@dataclasses.dataclass(eq=False)
class _Wait:
    read: Reader
    # False if the engine may find nothing to do. Only the engine knows that of a step.
    has_work: bool
    urn: str = ""
    began: float = 0
    next_read: float = 0
    has_ended: bool = False
    was_told: bool = False
    pace: _pacing.Pace = dataclasses.field(default_factory=lambda: _pacing.Pace(quiet=0))


class Narrator:
    """Explains the waits of one target, from one thread that the update never waits for."""

    def __init__(self, target: "targets.Target") -> None:
        self._target, self._engine, self._loop = target, settings.get_engine(), asyncio.get_event_loop()
        self._waits: list[_Wait] = []
        self._tasks: list[asyncio.Task[None]] = []
        self._last_end = 0.0
        self._lock = threading.Lock()
        self._is_running = False
        # Secrets that this update makes, such as generated passwords.
        self._new_secrets: dict[late.Token, str] = {}

    def follow_release(self, release: pulumi.Resource, change: changes.Change, opts: pulumi.ResourceOptions) -> None:
        spec = change.prepared.release
        wait = _Wait(lambda cluster: _awaited.of_release(cluster, spec.namespace, spec.name), change.action != "none")
        self._follow(release, wait, {}, opts)

    def follow_step(self, step: pulumi.Resource, props: Mapping[str, Any], opts: pulumi.ResourceOptions) -> None:
        def read(cluster: client.Client) -> _wait_reasons.Reason | None:
            # An update with no long wait is spared these imports.
            from gpu_platform.operations import _step_waits

            return _step_waits.of_step(cluster, step.pulumi_resource_type.rpartition(":")[2], props)

        self._follow(step, _Wait(read, has_work=False), props, opts)

    def _follow(
        self, resource: pulumi.Resource, wait: _Wait, inputs: Mapping[str, Any], opts: pulumi.ResourceOptions
    ) -> None:
        """The wait lasts from when the resource's dependencies are done until the engine is done with it."""
        if pulumi.runtime.is_dry_run():
            return

        async def begin() -> None:
            assert opts.parent
            needed: Any = opts.depends_on or []
            if isinstance(needed, pulumi.Output):
                needed = await needed.future()
            for _, leaf in trees.leaves([list(needed), inputs]):
                output = leaf.urn if isinstance(leaf, pulumi.Resource) else leaf
                if isinstance(output, pulumi.Output):
                    await output.future()
            # `pulumi.log` would wait for the resource's own `urn`, which resolves only when the engine is done.
            types_above = str(await opts.parent.urn.future()).rpartition("::")[0]
            self._begin(wait, f"{types_above}${resource.pulumi_resource_type}::{resource.pulumi_resource_name}")

        async def end() -> None:
            with contextlib.suppress(Exception):
                await resource.urn.future()
            self._end(wait)

        # Plain tasks cost a fraction of what Outputs do, and the program neither waits for them nor fails with them.
        self._tasks += [asyncio.ensure_future(begin()), asyncio.ensure_future(end())]

    @contextlib.contextmanager
    def during(self, urn: str, read: Reader) -> Iterator[None]:
        """Explain a wait of the program's own."""
        wait = _Wait(read, has_work=True)
        self._begin(wait, urn)
        try:
            yield
        finally:
            self._end(wait)

    def _begin(self, wait: _Wait, urn: str) -> None:
        self._learn_secrets()
        with self._lock:
            if wait.has_ended:
                return
            wait.urn, wait.began = urn, time.monotonic()
            self._waits.append(wait)
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._run, name="waits", daemon=True).start()

    def _learn_secrets(self) -> None:
        for token, value in self._target._late.items():
            if token.is_secret and token not in self._new_secrets:
                self._new_secrets[token] = ""
                self._learn(token, value)

    def _learn(self, token: late.Token, value: pulumi.Input[str]) -> None:
        pulumi.Output.from_input(value).apply(lambda text: self._new_secrets.update({token: text or ""}))

    def _end(self, wait: _Wait) -> None:
        with self._lock:
            wait.has_ended, self._last_end = True, time.monotonic()
            if wait in self._waits:
                self._waits.remove(wait)
            if wait.was_told:
                # The display keeps a row's last message until the next one.
                self._log(wait.urn, "The wait is over.", is_kept=False)

    def _run(self) -> None:
        # With the Automation API, the process may outlive the program.
        while not self._loop.is_closed():
            time.sleep(0.5)
            with self._lock:
                waits = list(self._waits)
            for wait in waits:
                if self._is_due(wait):
                    self._explain(wait)

    def _is_due(self, wait: _Wait) -> bool:
        # While other resources keep finishing, one with no work may only be in the engine's queue.
        first_read = (wait.began if wait.has_work else max(wait.began, self._last_end)) + _pacing.QUIET
        return not wait.has_ended and time.monotonic() >= (wait.next_read or first_read)

    def _explain(self, wait: _Wait) -> None:
        started = time.monotonic()
        # Whatever goes wrong here, the update goes on without this line.
        with contextlib.suppress(Exception):
            if reason := wait.read(self._target.workspace.cluster):
                self._tell(wait, reason)
        now = time.monotonic()
        wait.next_read = now + min(max(_pacing.QUIET, _REST * (now - started)), _LONGEST_PAUSE)

    def _tell(self, wait: _Wait, reason: _wait_reasons.Reason) -> None:
        cause = reason.subject, reason.cause
        # Helm may undo a failed release, pods and all. So each problem is also kept for the end of the output.
        is_kept = reason.is_problem and not wait.pace.has_told(cause)
        if not wait.pace.admits(cause, str(reason)):
            return
        line = one_line(self._scrubbed(str(reason)))
        with self._lock:
            if not wait.has_ended:
                wait.was_told = True
                self._log(wait.urn, line, is_kept=is_kept)

    def _scrubbed(self, text: str) -> str:
        new = {token: value for token, value in dict(self._new_secrets).items() if value}
        by_release = dict(self._target._changes)
        known = [*self._target.workspace.known.items(), *new.items()]
        text = masking.Secrets([value for token, value in known if token.is_secret], by_release).scrub(text)
        # A release also has secrets of its own: those in its values, and those of the revision that is deployed.
        for change in by_release.values():
            text = masking.Secrets.of(change).scrub(text)
        return text

    def _log(self, urn: str, text: str, *, is_kept: bool) -> None:
        request = engine_pb2.LogRequest(severity=engine_pb2.INFO, message=text, urn=urn, ephemeral=not is_kept)
        with contextlib.suppress(Exception):
            if self._engine:
                self._engine.Log(request)


def one_line(scrubbed: str) -> str:
    """Text from the cluster as one short line that cannot steer a terminal. Scrub first: a cut secret is not found."""
    # Pulumi reads `<{%` as the start of a colour.
    printable = "".join(each if each.isprintable() else " " for each in scrubbed).replace("<{%", "< {%")
    line = re.sub(" +", " ", printable).strip()
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..."


@functools.cache
def narrator(target: "targets.Target") -> Narrator:
    return Narrator(target)
