"""Changes that delete something, or that the API server would reject halfway."""

import re
from collections.abc import Iterator

from ..diffs import _immutable, objects
from ..files import cache
from ..nim import workloads
from ..plans import memo
from ..problems.findings import Finding
from ..settings import _table
from . import stateful
from .situation import Situation


def moved_release(situation: Situation) -> Iterator[Finding]:
    for release in situation.plan.releases:
        if not (was := situation.was(release.role)):
            continue
        if was.name != release.name:
            yield Finding(
                id="namespace-change",
                key=f"{release.key}.releaseName",
                found=f"{was.name} would become {release.name}: a second install beside the first, then an uninstall",
                allowed=was.name,
                next_step="put it back; Helm cannot rename a release",
            )
        elif was.namespace != release.namespace:
            yield Finding(
                id="namespace-change",
                key=f"{release.key}.namespace" if release.key == _table.component_of(release.key) else release.key,
                found=f"{release.name} would move from {was.namespace} to {release.namespace}: "
                "a second install beside the first, then an uninstall",
                allowed=was.namespace,
                next_step="put it back; to move it, remove it in one update and add it in the next",
                subject=f"{release.name}:{was.namespace}..{release.namespace}",
            )
        elif was.chart != release.chart.name and release.role == "cert-manager":
            yield Finding(
                id="cert-manager-swap",
                key="certManager",
                found=f"the release is {was.chart}, and would become {release.chart.name}",
                allowed="exactly one cert-manager: NVCF's own, or the one of `certManager`",
                next_step="remove the first in one update (its CRDs and certificates stay), add the other in the next",
            )


def immutable_fields(situation: Situation) -> Iterator[Finding]:
    explained = any(finding.id == "storage-change" for finding in stateful.fixed_settings(situation))
    for release in situation.plan.releases:
        evidence = situation.evidence.get(release.id)
        for name, edits in evidence.changes.items() if evidence else ():
            assert evidence
            paths = _immutable.paths(evidence, name)
            if explained and release.stateful:
                paths = [path for path in paths if not re.search(r"\.(storageClassName|requests\.storage)$", path)]
            if paths:
                transition = cache.fingerprint([vars(edit) for edit in edits if edit.path in paths])[:8]
                yield Finding(
                    id="immutable-field",
                    key=release.key,
                    found=f"{name} changes in {', '.join(paths[:3])}, which Kubernetes rejects, failing the release",
                    allowed="a change that leaves those fields alone",
                    next_step="undo it; or delete that object first (--cascade=orphan keeps its pods), then waive this",
                    subject=f"{release.id}:{name.replace(' ', '/')}@{transition}",
                )


def _moved(situation: Situation, part: str) -> tuple[str, str] | None:
    """The first setting of a remembered part that differs, and its transition."""
    old, new = situation.memo.get(part), memo.of(situation.plan).get(part)
    if not old or not new:
        return ("", "set..unset") if old else None
    return next(((f".{key}", f"{old[key]}..{new[key]}".lower()) for key in old if old[key] != new[key]), None)


def replaced_gateway(situation: Situation) -> Iterator[Finding]:
    in_use = situation.settings.nvcf and situation._facts.nvcf
    ours = not (situation._facts.gateway and situation._facts.gateway.external)
    if in_use and (moved := _moved(situation, "gateway")) and (ours or moved[0] != ".loadBalancer.public"):
        yield Finding(
            id="gateway-replacement",
            key=f"gateway{moved[0]}",
            found=f"changes ({moved[1]}), which gives NVCF a new address and cuts off every client and GPU cluster",
            allowed="the Gateway as installed",
            next_step="put it back; or plan the move of DNS and of each GPU cluster, then waive this",
            subject=f"gateway{moved[0]}:{moved[1]}",
        )


def replaced_registration(situation: Situation) -> Iterator[Finding]:
    if situation.settings.nvca and (moved := _moved(situation, "registration")):
        key = f"nvca{moved[0] or '.registration'}"
        yield Finding(
            id="registration-change",
            key=key,
            found=f"changes ({moved[1]}), so the cluster would lose the ID that its functions are deployed to",
            allowed="the value that it was registered with",
            next_step="put it back; or undeploy its functions, remove `nvca` in one update and add it in the next",
            # Another control plane would simply not know the old ID.
            subject=None if moved[0] == ".controlPlane" else f"{key}:{moved[1]}",
        )


def operator_in_use(situation: Situation) -> Iterator[Finding]:
    keys = {facts.release: key for key, facts in _table.charts().items()}
    keys |= {installed.role: installed.role for installed in situation.removed if installed._is_addon}
    leaving = {installed.id for installed in situation.removed}
    for installed in situation.removed:
        key = keys.get(installed.role, installed.name)
        if installed.role in situation.wanted:
            continue
        if not situation.live and installed.role in keys:
            yield Finding(
                id="unchecked",
                severity="warning",
                key=key,
                found=f"{installed.id} would be uninstalled, and only the cluster knows whether it is in use",
                allowed="its removal once its custom resources are gone",
                next_step="run `pulumi preview`",
            )
        found = situation.live.dependants.get(installed.id, []) if situation.live else []
        # Our own go in the same update, and before their operator.
        found = [item for item in found if not workloads.is_ours(item.body)]
        if installed._is_addon:
            # What a chart's hook has made, as KAI's does, bears no mark of its release.
            found = [item for item in found if not objects.hook_events(item.body)]
        if users := [item for item in found if item.release not in leaving and not item.has_owner]:
            also = "" if installed._is_addon else " (as it is by `external`, too)"
            yield Finding(
                id="operator-in-use",
                key=key,
                found=f"{installed.id} would be uninstalled{also}, and {len(users)} resources "
                f"need it: {', '.join(item.name for item in users[:5])}",
                allowed="its removal once they are gone; without it, their finalizers never clear",
                next_step="delete them while the operator still runs, or keep it",
                subject=f"{installed.id}@{installed.revision}",
            )


GUARDS = (moved_release, immutable_fields, replaced_gateway, replaced_registration, operator_in_use)
