"""What an earlier update left unfinished. None of it may pass unnoticed."""

import textwrap
from collections.abc import Iterator

from ..data import versions
from ..nvcf import openbao, products
from ..problems import _wording
from ..problems.findings import Finding
from .situation import Installed, Situation


def _recover(situation: Situation) -> str:
    return f"gpuctl recover --stack {situation.stack_name}"


def unfinished_release(situation: Situation) -> Iterator[Finding]:
    """Prevent an update over a release that Helm has not finished, which would fail or skip its install hooks."""
    for installed in situation.before.values():
        release = situation.wanted.get(installed.role)
        own_key = installed.role if installed._is_addon else installed.name
        key = release.key if release else own_key
        if installed.status not in ("deployed", "failed"):
            yield Finding(
                id="pending-release",
                key=key,
                found=f"the release {installed.id} is {installed.status}, so a run is at work on it or was cut off",
                next_step=f"If no other update is running, run: {_recover(situation)}",
            )
        elif release and installed.skipped_hooks:
            yield Finding(
                id="half-installed",
                key=key,
                found=f"the install of {installed.id} failed before {', '.join(installed.skipped_hooks)} succeeded. "
                "Helm runs such a hook only on an install, so an update would skip it for good",
                next_step=f"Fix what made the install fail, then run: {_recover(situation)}",
                subject=installed.id,
            )


def out_of_step(situation: Situation) -> Iterator[Finding]:
    """Prevent an update from a Pulumi state that disagrees with the cluster, which would fail or orphan a release."""
    if not (live := situation.live):
        return
    is_read, wanted = live.state != "unread", {release.id for release in situation.plan.releases}

    def finding(found: str, *, is_certain: bool, failure: str = "", subject: str | None = None) -> Finding:
        when = "To make the state agree with the cluster" if is_certain else f'If this update fails with "{failure}"'
        return Finding(
            id="out-of-step",
            severity="error" if is_certain else "warning",
            key="cluster",
            found=found,
            next_step=f"{when}, run: {_recover(situation)}",
            subject=subject,
        )

    if names := ", ".join(sorted(live.unrecorded & wanted)):
        found = f"Pulumi's state lacks {names}" if is_read else f"an update installed {names} and did not finish"
        yield finding(found, is_certain=is_read, failure="name that is still in use")
    if is_read:
        for name in sorted(live.unrecorded - wanted):
            found = f"{name} is this stack's and has left the config, but Pulumi's state lacks it, so it would stay"
            yield finding(found, is_certain=True, subject=_let_go(situation.before[name]))
    if names := ", ".join(sorted(live.vanished)):
        # A preview cannot tell whether `--refresh` will have mended it by then.
        is_certain = is_read and situation._is_applying
        yield finding(f"someone uninstalled {names} outside Pulumi", is_certain=is_certain, failure="out-of-step")
    if live.state == "old" and not live.unrecorded:
        yield finding("Pulumi's state is older than the cluster's last update", is_certain=True)


def _let_go(installed: Installed) -> str:
    """Return the subject of the waiver that leaves this release in the cluster, with no owner."""
    return f"{installed.id}@{installed.revision}"


def _spoilt(stack: str) -> Finding:
    """Return the refusal for a stack whose outputs no longer say what it has deployed."""
    return Finding(
        id="unknown-past",
        key="cluster",
        found=f"a failed update has left the `memo` output of {stack} unknown, so guards cannot tell what is deployed",
        next_step=f"gpuctl recover --stack {stack}",
    )


def _changed_by_hand(situation: Situation) -> Iterator[Finding]:
    """Warn before an update reverts someone's `helm upgrade` or `helm rollback`, which may have been a hotfix."""
    if not (live := situation.live):
        return
    for release in situation.plan.releases:
        if change := live.by_hand.get(release.id):
            values = f" with its values {_wording.listed(change.values, 8)}" if change.values else ""
            yield Finding(
                id="changed-by-hand",
                severity="warning",
                key=release.key,
                found=f"someone's own Helm made {change.what} of {release.id}, and this update reverts it{values}",
                next_step=f"To keep the change, copy it into {release.key}. The release's diff shows it, "
                f"and so does `helm get values {release.name} -n {release.namespace}`.",
            )


def _keys_in_the_way(situation: Situation) -> Iterator[Finding]:
    """Prevent an install of OpenBao that would fail on the unseal key of an earlier one."""
    live, release = situation.live, situation.wanted.get(openbao.NAME)
    if not live or not release or situation.was(openbao.NAME) or release.id in live.foreign_releases:
        return
    if not live.openbao.has_unseal_secret:
        return
    if live.openbao.members or release.id in live.vanished:
        next_step = f"To go on with that data, run: {_recover(situation)}"
    else:
        next_step = (
            f"To go on with that data, run `gpuctl recover --new-cluster --stack {situation.stack_name}`. "
            "To delete the data and its key, run `gpuctl destroy --purge`."
        )
    yield Finding(
        id="keys-in-the-way",
        key=release.key,
        found=f"{release.id} would be installed, and its install hook fails on the Secret {openbao.NAME}-unseal, "
        "which holds the key to earlier data",
        next_step=next_step,
    )


def _volumes_restored(situation: Situation) -> Iterator[Finding]:
    """Prevent a release that is being restored from starting on empty volumes."""
    if not (live := situation.live):
        return
    for release in situation.plan.releases:
        if missing := live.missing_volumes.get(release.id):
            yield Finding(
                id="volumes-missing",
                key=release.key,
                found=f"{release.id} is being restored, and would start on empty volumes: {', '.join(missing)}",
                next_step="Create those volume claims from your snapshots. If the data is lost, start anew with: "
                f"gpuctl recover --new-cluster --no-backup --stack {situation.stack_name}",
                subject=f"{release.id}@{release.chart.version}",
            )


def failed_hook(situation: Situation) -> Iterator[Finding]:
    """Warn of a hook Job that failed and show its log, so that the update is not retried blindly."""
    if not (live := situation.live):
        return
    for release in situation.plan.releases:
        for job, log in live.failed_hooks.get(release.id, {}).items():
            yield Finding(
                id="failed-hook",
                severity="warning",
                key=release.key,
                found=f"the hook Job {job} failed:\n{textwrap.indent(log.strip(), '    | ')}\n  End of its log",
                next_step="Fix the cause before you run `pulumi up` again. For the Job's events, run: "
                f"kubectl describe job {job} -n {release.namespace}",
            )


def leftover_hook(situation: Situation) -> Iterator[Finding]:
    """Prevent an update that Helm would fail halfway, because a failed run left a hook's object behind."""
    if not (live := situation.live):
        return
    for release in situation.plan.releases:
        if leftovers := live.leftover_hooks.get(release.id):
            yield Finding(
                id="leftover-hook",
                key=release.key,
                found=f"a failed run left {', '.join(leftovers)} behind, and Helm cannot create a hook that exists",
                next_step=f"Fix what made that run fail, then run: {_recover(situation)}",
            )


def volumes_backed_up(situation: Situation) -> Iterator[Finding]:
    """Prevent NVCF's one-way data migration until someone confirms that the volumes are backed up."""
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
            found=f"NVCF goes from {start} to {goal}, which migrates its data for good, "
            "and nobody has confirmed a backup",
            next_step="Snapshot Cassandra's and OpenBao's volumes, which `gpuctl backup` does not save. "
            f"Then run: pulumi config set --path consent.volumesBackedUp {start}",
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
