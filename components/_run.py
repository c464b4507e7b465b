"""One review, and what comes with the update that it lets through: the ledger, the diffs and the checks."""

from typing import TYPE_CHECKING, Any

import pulumi
from pulumi.runtime import rpc

from gpu_platform.data import trees
from gpu_platform.nvcf import runbooks
from gpu_platform.problems import errors
from gpu_platform.releases import changes
from gpu_platform.reviews import _one_part, _unknowns, review
from gpu_platform.rollouts import reports as rollout_reports
from gpu_platform.runs import workspace
from gpu_platform.settings import _advice

from . import _bookkeeping, _inputs, _references, _reporting, _verifying

if TYPE_CHECKING:
    from . import target as targets


class Run:
    """Making one raises RefusedError, or gives the target its reviewed plan. Nothing is written before that."""

    def __init__(self, target: "targets.Target", previous: trees.Tree, only: str | None = None) -> None:
        """`previous` are the last outputs of the workspace's owner. `only` is the key of a component used alone."""
        self._target, space = target, target.workspace
        space._is_applying, space._has_current_program = not pulumi.runtime.is_dry_run(), True
        self.is_blind = target.access == _inputs.UNKNOWN_ACCESS
        whole, remote = self._review(space, _references.with_unknown_revisions(previous), only)
        self.plan_of_all = whole.plan
        self.reviewed = reviewed = _one_part.narrowed(whole, only) if only else whole
        self._warn(reviewed)
        if reviewed.errors:
            raise errors.RefusedError(reviewed.errors)
        self._report = _reporting.checked(target, reviewed)
        target._accept(reviewed.plan, self._changes(space), remote)
        target._fleets |= {fleet.key: fleet for fleet in reviewed.fleets}

    def begin(self) -> None:
        """Take the lock and claim the releases. Call it before the first resource."""
        self._space, self.books, self._verifier = self._target.workspace, None, None
        if not self.is_blind:
            self.books = _bookkeeping.Books(
                self._space, self.reviewed, may_be_blind=self._target._inputs.has_pending_access
            )
            self._verifier = _verifying.Verifier(self._space, self.reviewed)

    def end(self, outputs: dict[str, Any]) -> dict[str, Any]:
        """Show the diffs, and hold the outputs back until the checks are over. Call it after the last resource."""
        _reporting.log(self._target, self._report)
        if self.books and self._verifier:
            return outputs | {
                "memo": self._verifier.after(outputs["memo"], self.books.unfinished),
                "clusterUid": self._space.cluster_uid,
            }
        _bookkeeping.stand_in(self._target, self.reviewed.plan)
        return outputs | {"clusterUid": rpc.UNKNOWN}

    def _review(
        self, space: workspace.Workspace, previous: trees.Tree, only: str | None
    ) -> tuple[review.Review, trees.Tree | None]:
        settings, remote = space.settings, None
        prefix = self._target._name(f"{only}/" if only else "")
        if settings.nvca and settings.nvca.control_plane and only in (None, "nvca"):
            remote = _inputs.wait(_references.control_plane(settings.nvca.control_plane, prefix))
            space.learn_control_plane(remote)
        if self.is_blind:
            reviewed = _unknowns.without_cluster(space, previous, remote)
        else:
            names = runbooks.stacks_to_read(settings.nvcf) if only in (None, "nvcf") else []
            gpu_stacks = _inputs.wait(_references.gpu_stacks(names, prefix)) if names else {}
            reviewed = review.review(space, previous, remote, gpu_stacks)
        return _unknowns.excused(reviewed, self._target._inputs.unknown.values()), remote

    def _warn(self, reviewed: review.Review) -> None:
        target = self._target
        for finding in reviewed.findings:
            if finding.severity == "warning" and finding not in target._warned:
                target._warned.add(finding)
                pulumi.log.warn(_advice.for_project(str(finding), pulumi.get_project()), target._scope)
        for fleet in reviewed.fleets:
            if text := rollout_reports.text(fleet, target.settings.consent.nodes):
                pulumi.log.info(_advice.for_project(text, pulumi.get_project()), target._scope)

    def _changes(self, space: workspace.Workspace) -> list[changes.Change]:
        releases = self.reviewed.plan.releases
        if self.is_blind:
            return [changes.Change(each, None, "install", space.known, rpc.UNKNOWN) for each in space.prepare(releases)]
        return space.decide(releases)
