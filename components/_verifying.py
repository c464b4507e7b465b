"""`verify.afterUpdate` in one run. It makes no resource, so it puts nothing in state and switching it changes none."""

import asyncio
import time
from collections.abc import Collection

import pulumi

from gpu_platform._after_update import debts, marks, reports, rounds
from gpu_platform._ledger import model, storage
from gpu_platform.cluster import _pacing
from gpu_platform.diffs import masking
from gpu_platform.problems import errors
from gpu_platform.reviews import review
from gpu_platform.runs import workspace

from . import _waits

_PAUSE_SECONDS = 2


class Verifier:
    def __init__(self, space: workspace.Workspace, reviewed: review.Review) -> None:
        """Create this after the ledger is locked and before the first resource. A preview only lists the checks."""
        assert reviewed._held
        self._space, self._plan, self._settings = space, reviewed.plan, space.settings.verify
        self._debt: model.Unverified | None = None
        earlier = reviewed._held.memory.own.unverified
        if not self._settings.after_update:
            if earlier and not pulumi.runtime.is_dry_run():
                self._record(None)
            return
        current = marks.before(space, reviewed)
        debt = debts.opened(earlier, current)
        if pulumi.runtime.is_dry_run():
            checks = rounds.chosen(space, self._plan, debts.scope(debt, current, marks.expected(space, reviewed)))
            pulumi.log.info(reports.intended(checks, debt.failed, self._settings.timeout))
        else:
            self._record(debt)
            self._debt = debt

    def after(self, settled: pulumi.Input[object], unfinished: Collection[str]) -> pulumi.Input[object]:
        """Return `settled`, delayed until the checks end. The components in `unfinished` by then are not checked."""
        if not (debt := self._debt):
            return settled

        async def checked(value: object) -> object:
            try:
                await self._verify(debt, unfinished)
            except errors.PlatformError as error:
                raise pulumi.RunError(self._scrubbed(str(error))) from None
            return value

        known: pulumi.Output[object] = pulumi.Output.from_input(settled)
        held: pulumi.Output[object] = known.apply(checked)
        return held

    async def _verify(self, debt: model.Unverified, unfinished: Collection[str]) -> None:
        space = self._space
        due = debts.scope(debt, await asyncio.to_thread(marks.after, space, self._plan, debt))
        if postponed := [key for key in due if key in unfinished]:
            pulumi.log.warn(reports.postponed(postponed))
        made = await self._settle({key: items for key, items in due.items() if key not in postponed})
        if text := reports.seen(made):
            pulumi.log.info(self._scrubbed(text))
        if unchecked := made.having("unchecked"):
            pulumi.log.warn(self._scrubbed(reports.unchecked(unchecked, space.stack)))
        self._record(debts.closed(debt, due, made.results, postponed))
        if failed := made.having("failed"):
            text = reports.failure(failed, self._plan, space.stack)
            if self._settings.on_failure == "fail":
                raise errors.PlatformError(text)
            pulumi.log.warn(self._scrubbed(text))

    async def _settle(self, due: debts.Scope) -> rounds.Round:
        """Repeat the checks until all pass in one round, since one that passed early may have failed since."""
        deadline, pace = time.monotonic() + self._settings.timeout, _pacing.Pace(quiet=0)
        while True:
            made = await asyncio.to_thread(rounds.run, self._space, self._plan, due)
            failed = made.having("failed")
            if not failed or time.monotonic() >= deadline:
                return made
            names = ", ".join(f"{result.component} {result.check}" for result in failed)
            line = f"verify.afterUpdate: waiting for {names}: {failed[0].detail}"
            if pace.admits(names, line):
                pulumi.log.info(_waits.one_line(self._scrubbed(line)), ephemeral=True)
            await asyncio.sleep(_PAUSE_SECONDS)

    def _record(self, debt: model.Unverified | None) -> None:
        storage.change(self._space.cluster, self._space._owner, lambda ledger: ledger.but(unverified=debt))

    def _scrubbed(self, text: str) -> str:
        """Mask the stack's secrets, because a check may quote what a server said."""
        secrets = [value for token, value in self._space.known.items() if token.is_secret]
        return masking.Secrets(secrets, [release.id for release in self._plan.releases]).scrub(text)
