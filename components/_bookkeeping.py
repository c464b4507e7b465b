"""Keeping the ledger through one run. A preview writes nothing."""

import asyncio
import atexit
import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pulumi

from gpu_platform._ledger import lock, model, proof, run_log
from gpu_platform.cluster import kinds
from gpu_platform.data import trees
from gpu_platform.plans import memo, whole
from gpu_platform.problems import errors
from gpu_platform.reviews import review
from gpu_platform.runs import _ledger_updates as updates
from gpu_platform.runs import workspace

from .steps import _facts

if TYPE_CHECKING:
    from . import component
    from . import target as targets


def stand_in(target: "targets.Target", plan: whole.Plan) -> None:
    """Register the steps that `Books` would make, for a preview that cannot read the ledger."""
    facts = model.Facts.model_validate(memo.of(plan))
    for key in model.PARTS:
        if key in plan.parts:
            _facts.Facts(key, facts.part(key), target.workspace._owner, target.access, target._shared())


class Books:
    def __init__(self, space: workspace.Workspace, reviewed: review.Review, *, may_be_blind: bool) -> None:
        """Raise RefusedError if another run is at work. Make it before the first resource."""
        assert reviewed._held
        self._space, self._reviewed, self._past = space, reviewed, reviewed._held.memory
        if may_be_blind:
            # A preview with no cluster cannot tell which parts have a step, so all get one.
            self._past = dataclasses.replace(self._past, own=self._past.own.but(stepped=list(model.PARTS)))
        self._steps = updates.stepped(self._past, reviewed.plan)
        self._is_finished = False
        # The components of which a part failed or was left out. It is whole once the `memo` output is known.
        self.unfinished: set[str] = set()
        if pulumi.runtime.is_dry_run():
            return
        # The engine deletes after the program has returned, and newer ones keep its process until then.
        ending = contextlib.ExitStack()
        atexit.register(ending.close)
        now = ending.enter_context(lock.held(space.cluster, space._owner))
        # Guards have refused a release that is in neither the config nor the state, unless a waiver lets it go.
        live, planned = reviewed.live, {release.id for release in reviewed.plan.releases}
        own = reviewed._held.own.keys() - (live.unrecorded - planned if live and live.state != "unread" else set())
        updates.begin(
            space, reviewed.plan, self._past, own=own, waivers=reviewed._waivers, permits=reviewed._permits, now=now
        )
        ending.callback(self._finish_after_failure)
        try:
            run_log.append(space.cluster, space._owner)
        except errors.ClusterError as error:
            pulumi.log.warn(f"`gpuctl history` may not name who ran this update: {error}")

    def keep(
        self, target: "targets.Target", made: Mapping[str, Sequence["component.Component"]]
    ) -> pulumi.Input[object]:
        """Record the update as it goes. Return the `memo` output: the facts that are in force when it ends."""
        if pulumi.runtime.is_dry_run():
            for key in self._steps:
                self._step(target, key)
            return memo.of(self._reviewed.plan)
        cluster = self._space.cluster
        labelled = self._reviewed._held.namespace_labels if self._reviewed._held else {}
        absent = [name for name in target._namespaces if not (name in labelled or cluster.get(kinds.NAMESPACE, name))]
        intents = [proof.intended("Namespace", name) for name in absent]
        intents += [proof.intended("CustomResourceDefinition", *pair) for pair in self._reviewed._new_crds.items()]
        updates.declare(self._space, target._objects, intents)
        settled: pulumi.Input[trees.Tree] = self._settled(target, made)
        return pulumi.Output.from_input(settled)

    def _step(self, target: "targets.Target", key: str) -> _facts.Facts:
        return _facts.Facts(key, self._steps[key], self._space._owner, self._space.access, target._shared())

    async def _settled(
        self, target: "targets.Target", made: Mapping[str, Sequence["component.Component"]]
    ) -> trees.Tree:
        async def settle(key: str) -> None:
            # The step depends on nothing, so that it never holds back a targeted deletion.
            results = await asyncio.gather(*(each._landed().future() for each in made[key]))
            if not all(results):
                self.unfinished.add(key)
            elif key in self._steps:
                await self._step(target, key).id.future()

        await asyncio.gather(*map(settle, made))
        try:
            in_force = self._finish().facts
        except errors.PlatformError as error:
            raise pulumi.RunError(f"The ledger could not be brought up to date. Run this again. {error}") from None
        planned = memo.of(self._reviewed.plan)
        is_whole = in_force.only(made.keys() & model.PARTS) == model.Facts.model_validate(planned)
        return planned if is_whole else in_force.only(made.keys() & model.PARTS).as_tree()

    def _finish(self) -> model.Ledger:
        self._is_finished = True
        return updates.finish(self._space, self._reviewed.plan)

    def _finish_after_failure(self) -> None:
        # The next update makes up for it, and the failure at hand is the one to report.
        with contextlib.suppress(errors.PlatformError):
            if not self._is_finished:
                self._finish()
