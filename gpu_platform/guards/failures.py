"""What an earlier update left unfinished. None of it may pass unnoticed."""

import textwrap
from collections.abc import Iterator

from .. import versions
from ..findings import Finding
from ..nvcf import products
from .situation import Situation


def _recover(situation: Situation) -> str:
    return f"gpuctl recover --stack {situation.stack_name}"


def unfinished_release(situation: Situation) -> Iterator[Finding]:
    for installed in situation.before.values():
        release = situation.wanted.get(installed.role)
        key = release.key if release else installed.name
        if installed.status not in ("deployed", "failed"):
            yield Finding(
                id="pending-release",
                key=key,
                found=f"Helm has {installed.id} as {installed.status}: a run is at work on it, or was cut off",
                allowed="a release that is deployed, or has failed",
                next_step=_recover(situation),
            )
        elif release and installed.skipped_hooks:
            yield Finding(
                id="half-installed",
                key=key,
                found=f"the install of {installed.id} failed before {', '.join(installed.skipped_hooks)} succeeded, "
                "and an update would now skip that for good",
                allowed="a fresh install, which runs its install-only hooks",
                next_step=f"mend the cause, then run: {_recover(situation)}",
                subject=installed.id,
            )


def out_of_step(situation: Situation) -> Iterator[Finding]:
    """The program cannot read Pulumi's state, so these can only warn. Pulumi fails if they come true."""
    live = situation.live
    for names, found, failure in (
        (live.unrecorded if live else (), "an update installed {} and did not finish", "name that is still in use"),
        (live.vanished if live else (), "{} was uninstalled behind Pulumi's back", "has no deployed releases"),
    ):
        if names:
            yield Finding(
                id="out-of-step",
                severity="warning",
                key="cluster",
                found=found.format(", ".join(sorted(names))),
                allowed="a state that agrees with Helm's records",
                next_step=f'if this update fails with "{failure}", run: {_recover(situation)}',
            )


def failed_hook(situation: Situation) -> Iterator[Finding]:
    for release in situation.plan.releases:
        for job, log in (situation.live.failed_hooks if situation.live else {}).get(release.id, {}).items():
            yield Finding(
                id="failed-hook",
                severity="warning",
                key=release.key,
                found=f"its hook Job {job} failed:\n{textwrap.indent(log.strip(), '    | ')}\n  End of its log",
                allowed="another try, once the cause is mended",
                next_step=f"kubectl describe job {job} -n {release.namespace}",
            )


def leftover_hook(situation: Situation) -> Iterator[Finding]:
    for release in situation.plan.releases:
        if left := (situation.live.leftover_hooks if situation.live else {}).get(release.id):
            yield Finding(
                id="leftover-hook",
                key=release.key,
                found=f"a failed run left {', '.join(left)}, and Helm would fail to make that again",
                allowed="no such leftover",
                next_step=f"mend the cause, then run: {_recover(situation)}",
            )


def volumes_backed_up(situation: Situation) -> Iterator[Finding]:
    start, goal = situation.product_before("control"), situation.product_after("control")
    if not start or not goal or (products.canonical(start) or start) == (products.canonical(goal) or goal):
        return
    given = situation.settings.consent.volumes_backed_up or ""
    if not versions.same(given, start):
        yield Finding(
            id="volume-backup",
            # The backup belongs just before the update, so a pull request may come without it.
            severity="error" if situation.live else "warning",
            key="consent.volumesBackedUp",
            found=f"NVCF goes from {start} to {goal}, which migrates data for good, and nothing says it is backed up",
            allowed=f"{start}, once Cassandra's and OpenBao's volumes are saved; `gpuctl backup` does not save them",
            next_step=f"snapshot them, then run: pulumi config set --path consent.volumesBackedUp {start}",
        )


GUARDS = (unfinished_release, out_of_step, failed_hook, leftover_hook, volumes_backed_up)
