"""What an earlier update left unfinished. None of it may pass unnoticed."""

import textwrap
from collections.abc import Iterator

from ..data import versions
from ..nvcf import openbao, products
from ..problems.findings import Finding
from .situation import Installed, Situation


def _recover(situation: Situation) -> str:
    return f"gpuctl recover --stack {situation.stack_name}"


def unfinished_release(situation: Situation) -> Iterator[Finding]:
    for installed in situation.before.values():
        release = situation.wanted.get(installed.role)
        key = release.key if release else installed.role if installed._is_addon else installed.name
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
    if not (live := situation.live):
        return
    is_read, wanted = live.state != "unread", {release.id for release in situation.plan.releases}

    def finding(found: str, *, is_certain: bool, failure: str = "", subject: str | None = None) -> Finding:
        return Finding(
            id="out-of-step",
            severity="error" if is_certain else "warning",
            key="cluster",
            found=found,
            allowed="a state that agrees with the cluster",
            next_step=_recover(situation)
            if is_certain
            else f'if this update says "{failure}", run: {_recover(situation)}',
            subject=subject,
        )

    if names := ", ".join(sorted(live.unrecorded & wanted)):
        found = f"Pulumi's state lacks {names}" if is_read else f"an update installed {names} and did not finish"
        yield finding(found, is_certain=is_read, failure="name that is still in use")
    for name in sorted(live.unrecorded - wanted) if is_read else ():
        found = f"{name} is this stack's and has left the config, but Pulumi's state lacks it, so it would stay"
        yield finding(found, is_certain=True, subject=_let_go(situation.before[name]))
    if names := ", ".join(sorted(live.vanished)):
        # A preview cannot tell whether `--refresh` will have mended it by then.
        is_certain = is_read and situation._is_applying
        yield finding(f"{names} was uninstalled behind Pulumi's back", is_certain=is_certain, failure="out-of-step")
    if live.state == "old" and not live.unrecorded:
        yield finding("Pulumi's state is older than the cluster's last update", is_certain=True)


def _let_go(installed: Installed) -> str:
    return f"{installed.id}@{installed.revision}"


def _spoilt(stack: str) -> Finding:
    return Finding(
        id="unknown-past",
        key="cluster",
        found=f"a failed update has left the `memo` output of {stack} unknown, and guards go by it",
        allowed="outputs that say what is deployed",
        next_step=f"gpuctl recover --stack {stack}",
    )


def _changed_by_hand(situation: Situation) -> Iterator[Finding]:
    for release in situation.plan.releases:
        if change := (situation.live.by_hand if situation.live else {}).get(release.id):
            more = f" and {len(change.values) - 8} more" * (len(change.values) > 8)
            values = f" with its values {', '.join(change.values[:8])}{more}" * bool(change.values)
            yield Finding(
                id="changed-by-hand",
                severity="warning",
                key=release.key,
                found=f"someone's own Helm made {change.what} of {release.id}, and this update reverts it{values}",
                allowed="changes that go through the config",
                next_step=f"to keep it, put it into {release.key}; see `helm get values {release.name} "
                f"-n {release.namespace}` and the release's diff",
            )


def _keys_in_the_way(situation: Situation) -> Iterator[Finding]:
    live, release = situation.live, situation.wanted.get(openbao.NAME)
    if not live or not release or situation.was(openbao.NAME) or release.id in live.foreign_releases:
        return
    if live.openbao.has_unseal_secret:
        again = f"gpuctl recover --new-cluster --stack {situation.stack_name}"
        yield Finding(
            id="keys-in-the-way",
            key=release.key,
            found=f"{release.id} would be installed, and its install hook fails on the Secret {openbao.NAME}-unseal, "
            "which holds the key to earlier data",
            allowed="an install with no such Secret, or going on with that data",
            next_step=_recover(situation)
            if live.openbao.members or release.id in live.vanished
            else f"to go on with the data, run: {again}; to give it up, run: gpuctl destroy --purge",
        )


def _volumes_restored(situation: Situation) -> Iterator[Finding]:
    for release in situation.plan.releases:
        if missing := (situation.live.missing_volumes if situation.live else {}).get(release.id):
            yield Finding(
                id="volumes-missing",
                key=release.key,
                found=f"{release.id} is being restored, and would start on empty volumes: {', '.join(missing)}",
                allowed="those volume claims, made from your snapshots",
                next_step="restore them; if the data is lost, start anew: "
                f"gpuctl recover --new-cluster --no-backup --stack {situation.stack_name}",
                subject=f"{release.id}@{release.chart.version}",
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


GUARDS = (
    unfinished_release,
    out_of_step,
    _changed_by_hand,
    _keys_in_the_way,
    _volumes_restored,
    failed_hook,
    leftover_hook,
    volumes_backed_up,
)
