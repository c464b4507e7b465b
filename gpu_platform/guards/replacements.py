"""Changes that delete something, or that the API server would reject halfway."""

import re
from collections.abc import Iterator

from ..diffs import _immutable, objects
from ..files import cache
from ..nim import workloads
from ..plans import memo
from ..problems import _wording
from ..problems.findings import Finding
from ..settings import _table
from . import stateful
from .situation import Situation


def moved_release(situation: Situation) -> Iterator[Finding]:
    """Prevent a rename or a move of a release, which would install a second copy and uninstall the first."""
    for release in situation.plan.releases:
        if not (was := situation.was(release.role)):
            continue
        if was.name != release.name:
            yield Finding(
                id="namespace-change",
                key=f"{release.key}.releaseName",
                found=f"the release {was.name} would become {release.name}. Helm cannot rename a release, "
                "so a second copy would be installed and the first uninstalled",
                next_step=f"Set {release.key}.releaseName back to {was.name}.",
            )
        elif was.namespace != release.namespace:
            yield Finding(
                id="namespace-change",
                key=f"{release.key}.namespace" if release.key == _table.component_of(release.key) else release.key,
                found=f"{release.name} would move from {was.namespace} to {release.namespace}. Helm cannot move "
                "a release, so a second copy would be installed and the first uninstalled",
                next_step=f"Set the namespace back to {was.namespace}. "
                "To move the release, uninstall it in one update and install it again in the next.",
                subject=f"{release.name}:{was.namespace}..{release.namespace}",
            )
        elif was.chart != release.chart.name and release.role == "cert-manager":
            yield Finding(
                id="cert-manager-swap",
                key="certManager",
                found=f"the release's chart would change from {was.chart} to {release.chart.name}. NVCF's own "
                "cert-manager and that of `certManager` cannot replace each other in one update",
                next_step="Remove the installed one in one update, which keeps its CRDs and certificates. "
                "Add the other in the next update.",
            )


def immutable_fields(situation: Situation) -> Iterator[Finding]:
    """Prevent a change to a field that Kubernetes holds fixed, which would fail the release halfway."""
    explained = any(finding.id == "storage-change" for finding in stateful.fixed_settings(situation))
    for release in situation.plan.releases:
        if not (evidence := situation.evidence.get(release.id)):
            continue
        for name, edits in evidence.changes.items():
            paths = _immutable.paths(evidence, name)
            if explained and release.stateful:
                paths = [path for path in paths if not re.search(r"\.(storageClassName|requests\.storage)$", path)]
            if paths:
                transition = cache.fingerprint([vars(edit) for edit in edits if edit.path in paths])[:8]
                yield Finding(
                    id="immutable-field",
                    key=release.key,
                    found=f"{name} changes in {_wording.listed(paths, 3)}. Kubernetes rejects that, "
                    "so the release would fail",
                    next_step="Undo the change. Or delete that object first (`kubectl delete --cascade=orphan` "
                    "keeps its pods), then add the waiver to `allow`.",
                    subject=f"{release.id}:{name.replace(' ', '/')}@{transition}",
                )


def _moved(situation: Situation, part: str) -> tuple[str, str] | None:
    """Return the first setting of a remembered part that differs, as `.key`, and its transition, as `old..new`."""
    old, new = situation.memo.get(part), memo.of(situation.plan).get(part)
    if not old:
        return None
    if not new:
        return "", "set..unset"
    for key in old:
        if old[key] != new[key]:
            return f".{key}", f"{old[key]}..{new[key]}".lower()
    return None


def _in_words(transition: str) -> str:
    return f"this setting changes from {transition.replace('..', ' to ', 1)}"


def replaced_gateway(situation: Situation) -> Iterator[Finding]:
    """Prevent a new address for NVCF, which would cut off every client and GPU cluster."""
    if not (situation.settings.nvcf and situation._facts.nvcf) or not (moved := _moved(situation, "gateway")):
        return
    setting, transition = moved
    is_external = situation._facts.gateway and situation._facts.gateway.external
    if is_external and setting == ".loadBalancer.public":
        return
    yield Finding(
        id="gateway-replacement",
        key=f"gateway{setting}",
        found=f"{_in_words(transition)}, which gives NVCF a new address and cuts off every client and GPU cluster",
        next_step="Undo the change. Or plan how DNS and each GPU cluster move to the new address, "
        "then add the waiver to `allow`.",
        subject=f"gateway{setting}:{transition}",
    )


def replaced_registration(situation: Situation) -> Iterator[Finding]:
    """Prevent a GPU cluster from getting a new ID, which would strand the functions deployed to the old one."""
    if situation.settings.nvca and (moved := _moved(situation, "registration")):
        setting, transition = moved
        key = f"nvca{setting or '.registration'}"
        yield Finding(
            id="registration-change",
            key=key,
            found=f"{_in_words(transition)}, so the cluster would lose the ID that its functions are deployed to",
            next_step="Undo the change. To register anew, undeploy the cluster's functions, "
            "remove `nvca` in one update and add it again in the next.",
            # Another control plane would simply not know the old ID.
            subject=None if setting == ".controlPlane" else f"{key}:{transition}",
        )


def operator_in_use(situation: Situation) -> Iterator[Finding]:
    """Prevent the removal of an operator while its custom resources exist, whose finalizers would never clear."""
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
                next_step="Run `pulumi preview`, which looks for its custom resources.",
            )
        found = situation.live.dependants.get(installed.id, []) if situation.live else []
        # Our own go in the same update, and before their operator.
        found = [item for item in found if not workloads.is_ours(item.body)]
        if installed._is_addon:
            # What a chart's hook has made, as KAI's does, bears no mark of its release.
            found = [item for item in found if not objects.hook_events(item.body)]
        if users := [item for item in found if item.release not in leaving and not item.has_owner]:
            also = "" if installed._is_addon else " (setting `external` uninstalls it too)"
            yield Finding(
                id="operator-in-use",
                key=key,
                found=f"{installed.id} would be uninstalled{also}. Without it, the finalizers of "
                f"{_wording.counted(len(users), 'resource')} would never clear: "
                + _wording.listed(item.name for item in users),
                next_step=f"Delete those resources while the operator still runs, or keep {key} in the config.",
                subject=f"{installed.id}@{installed.revision}",
            )


GUARDS = (moved_release, immutable_fields, replaced_gateway, replaced_registration, operator_in_use)
