"""How far a promotion has got with one stack. That follows from its file and its history alone."""

import dataclasses
import datetime
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

from gpu_platform.cluster import helm_records
from gpu_platform.data import trees
from gpu_platform.operations import promotion
from gpu_platform.problems import errors, findings
from gpu_platform.settings import parsing

from .. import _pulumi, stack
from ..history import _rollbacks, updates
from . import gates

# `written`: the stack file has the source's versions, and no whole update has deployed them.
Progress = Literal["pending", "written", "deployed"]


@dataclasses.dataclass(frozen=True)
class Target:
    stack: stack.Stack
    history: Sequence[updates.Update]
    # The config of its file, without and with the source's versions.
    current: trees.Tree
    wanted: trees.Tree
    progress: Progress

    @property
    def name(self) -> str:
        return self.stack.name

    @property
    def edits(self) -> list[updates.Edit]:
        return list(updates.edits(self.current, self.wanted))

    @property
    def has_failed(self) -> bool:
        """Whether its last update tried these very charts, and failed."""
        last = updates._last_change(self.history)
        return bool(last and last.result == "failed" and last.config.get("chartDigests") == self.wanted["chartDigests"])

    @property
    def soak(self) -> datetime.timedelta:
        return parsing.parse({"promotion": self.current.get("promotion")}).promotion.soak_time


def read(target: stack.Stack, source: gates.Verified) -> Target:
    try:
        history = updates.read(target.history)
    except _pulumi.NoStackError:
        # A pull request may come before `pulumi stack init`.
        if not target.file.exists():
            raise
        history = []
    try:
        current = target._config.raw()
        parsing.parse(current)
        wanted = promotion.promoted(current, source.config, source.records)
    except errors.PlatformError as error:
        raise errors.PlatformError(f"{source.name} cannot be promoted to {target.name}. {error}") from None
    return Target(target, history, current, wanted, progress(current, history, source.config, source.records))


def progress(
    current: trees.Tree,
    history: Sequence[updates.Update],
    source: trees.Tree,
    records: Mapping[str, helm_records.Record],
) -> Progress:
    if promotion.promoted(current, source, records) != current:
        return "pending"
    last = updates._last_change(history)
    if not last or not last.good or last.config.get("chartDigests") != current["chartDigests"]:
        return "written"
    try:
        return "deployed" if promotion.promoted(last.config, source, records) == last.config else "written"
    except errors.PlatformError:
        return "written"  # that update had none of the source's components, or was midway through a runbook


def require_no_rollback(targets: Iterable[Target], allowed: Collection[str]) -> None:
    """Raise RefusedError for each version that a target was rolled back from, unless `allowed` names that target."""
    refusals = []
    for target in targets:
        if target.name in allowed:
            continue
        for (key, version), rollback in _rollbacks.abandoned(target.history, target.wanted).items():
            day = f" on {rollback.started[:10]}" if rollback.started else ""
            refusals.append(
                findings.Finding(
                    id="rolled-back",
                    key=key,
                    found=f"{target.name} was rolled back from {version}{day}, in update {rollback.number}",
                    next_step=f"See `gpuctl history --stack {target.name}`. "
                    f"If the cause is gone, add `--allow-rolled-back {target.name}`.",
                )
            )
    if refusals:
        raise errors.RefusedError(refusals)
