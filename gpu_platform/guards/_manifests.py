"""Manifests that are given twice, are someone else's, have no CRD, or would take data with them."""

import base64
import binascii
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence

from .._ledger import memory, model
from .._manifests import changes, contents
from ..charts import mirroring
from ..data import credentials, late, trees
from ..desired import _manifests
from ..files import cache
from ..images import extraction
from ..problems import _wording, errors
from ..problems.findings import Finding
from . import fit, traps
from .situation import Situation

_PERMITS: dict[str, model.Permit] = {"manifest-owned": "take", "manifest-data": "delete", "manifest-replaced": "delete"}
# A Secret also has user names, hosts and certificates, which may be typed in.
_PRIVATE = re.compile(r"(key|secret|pass|pwd|auth|dockercfg|\.p12|\.jks|\.pfx)$", re.IGNORECASE)


def repeated(situation: Situation) -> Iterator[Finding]:
    """Prevent one object from being declared in two places, where each update would overwrite the other's."""
    for manifest, whose in _repeats(situation):
        yield Finding(
            id="duplicate-object",
            key=manifest.key,
            found=f"{manifest.item['kind']} {manifest.name} is {whose} already",
            next_step=f"Remove {manifest.key} and change the object where it is made, or give this one another name.",
        )


def _repeats(situation: Situation) -> Iterator[tuple[_manifests.Manifest, str]]:
    """Yield each manifest whose object something else writes too, with words for what that is."""
    if not situation.plan._manifests:
        return
    # Only the cluster knows that a custom kind has no namespaces.
    wide = {change.id for change in situation._manifests if change.is_cluster_wide}
    wide_kinds = {each.kind for each in situation.plan._manifests if each.id in wide}
    for manifest in situation.plan._manifests:
        if trees.get(manifest.item, "spec.scope") == "Cluster":
            wide_kinds.add(manifest.defines or "")

    def identity(item: trees.Tree, default: str = "default") -> str:
        if _manifests.kind_of(item) in wide_kinds:
            return _manifests.identity(item | {"metadata": {"name": trees.get(item, "metadata.name")}})
        return _manifests.identity(item, default)

    taken = {identity(item, home): whose for item, home, whose in _other_objects(situation)}
    for manifest in situation.plan._manifests:
        if whose := taken.get(identity(manifest.item)):
            yield manifest, whose
        taken.setdefault(identity(manifest.item), f"declared as {manifest.key}")
        if manifest.kind != _manifests.NAMESPACE:
            continue
        for key, part in situation.plan.parts.items():
            own, theirs = trees.get(manifest.item, "metadata.labels", {}), part.namespace_labels.get(manifest.name, {})
            if differing := [name for name, text in theirs.items() if own.get(name, text) != text]:
                yield manifest, f"given another {differing[0]} by `{key}`"


def _other_objects(situation: Situation) -> Iterator[tuple[trees.Tree, str, str]]:
    """Yield the other objects that the plan writes, each with the namespace that it gets if it names none.

    A release that does not change is not rendered. Its objects exist, so `owned` finds them.
    """
    homes = {release.namespace for release in situation.plan.releases}
    for key, part in situation.plan.parts.items():
        own = [*part.objects, *part.resources, *(workload.manifest for workload in part.workloads)]
        yield from ((item, "default", f"made by `{key}`") for item in own)
        homes |= {*part.namespace_labels, *filter(None, (trees.get(item, "metadata.namespace") for item in own))}
    for secret in situation.settings.pull_secrets:
        if secret.login:
            item = {"kind": "Secret", "metadata": {"name": secret.name}}
            yield from ((item, home, "made by `pullSecrets`") for home in homes)
    for release in situation.plan.releases:
        items = list(evidence.after.values()) if (evidence := situation.evidence.get(release.id)) else []
        for name in situation._shipped.get(release.id, ()):
            group, _, kind = _manifests.CRD.partition("/")
            items.append({"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": name}})
        yield from ((item, release.namespace, f"made by the release {release.id}") for item in items)


def owned(situation: Situation) -> Iterator[Finding]:
    """Prevent a manifest from overwriting an object that a release, a controller, a stack or a person owns."""
    explained = {manifest.key for manifest, _ in _repeats(situation)}
    for change in situation._manifests:
        if not (owner := change.owner) or change.key in explained:
            continue
        if owner.kind == "stack":
            yield Finding(
                id="other-stack",
                key=change.key,
                found=f"{change.name} {owner}",
                next_step=f"Remove {change.key} from this config. If that stack is this one under an earlier name, or "
                "is giving the object up, add the waiver to `allow`, then remove it from that stack's config.",
                subject=memory.takeover(owner.name, situation._owner).partition(":")[2],
            )
            continue
        notes = "meta.helm.sh/release-name- meta.helm.sh/release-namespace-"
        ways = {
            "release": "change it through that release's values. Once the release no longer has it, "
            f"run `kubectl annotate {_for_kubectl(change)} {notes}`, then run `pulumi up` again",
            "component": "change it through that component's settings, or remove it there in an earlier update",
            "controller": "declare the resource that the controller makes it from",
            "client": "add the waiver to `allow` to take it over as it is. This stack then never deletes it",
        }
        yield Finding(
            id="manifest-owned",
            key=change.key,
            found=f"{change.name} exists already, and it {owner}",
            next_step=f"Give the object another name, or {ways[owner.kind]}.",
            subject=None if owner.would_write_again else change.subject,
        )


def _for_kubectl(change: changes.Change) -> str:
    assert change.live
    group, _, kind = _manifests.kind_of(change.live).partition("/")
    metadata = change.live["metadata"]
    place = [f"--namespace={metadata['namespace']}"] if metadata.get("namespace") else []
    return shlex.join([*place, f"{kind.lower()}.{group}".rstrip(".") + f"/{metadata['name']}"])


def missing_kinds(situation: Situation) -> Iterator[Finding]:
    """Prevent a manifest whose kind the cluster does not serve, which would fail the update halfway."""
    if not (live := situation.live):
        return
    deleted = [change for change in situation._manifests if change.action == "delete" and change.live]
    removed_kinds = {_manifests.Manifest(change.key, change.live or {}).defines for change in deleted}
    for manifest in situation.plan._manifests:
        kind = manifest.kind.lstrip("/")
        if manifest.kind in removed_kinds:
            yield Finding(
                id="missing-api",
                key=manifest.key,
                found=f"the object needs {kind}, whose CRD this update removes",
                next_step=f"Keep the CRD, or remove {manifest.key} too.",
            )
        elif manifest.kind not in live.kinds:
            yield Finding(
                id="missing-api",
                key=manifest.key,
                found=f"the object needs {kind}, which neither the cluster nor this stack has",
                next_step=_advice_on_kind(manifest.item["kind"], live.kinds),
                subject=f"{kind}@{manifest.item['apiVersion']}",
            )


def _advice_on_kind(kind: str, served: Collection[str]) -> str:
    if groups := [name.partition("/")[0] or "the core group" for name in served if name.endswith(f"/{kind}")]:
        return f"Correct the apiVersion: {kind} is in {', '.join(sorted(groups))}."
    return errors.suggestion(kind, sorted({name.partition("/")[2] for name in served})) or (
        "Add the add-on or the manifest that brings its CRD. "
        "If an operator creates the CRD once it runs, add the waiver to `allow`."
    )


def replaced(situation: Situation) -> Iterator[Finding]:
    """Prevent an object from being deleted and created again, with what it holds, because a fixed field changes."""
    for change in situation._manifests:
        if change.action != "replace" or (change.owner and change.owner.would_write_again):
            continue
        if not (change.is_created and contents.is_disposable(change.sent)):
            loss = f", and it holds {change.holds}" if change.holds else ""
            yield Finding(
                id="manifest-replaced",
                key=change.key,
                found=f"{change.name} cannot change in {_wording.listed(change.fixed, 3)}, "
                f"so it would be deleted and made anew{loss}",
                next_step="Undo the change. If you can do without the object and what it holds, "
                "add the waiver to `allow`.",
                subject=change.subject,
            )


def removed(situation: Situation) -> Iterator[Finding]:
    """Prevent the deletion of an object that holds data when its manifest is removed, and warn of one that stays."""
    for change in situation._manifests:
        if change.action not in ("delete", "leave"):
            continue
        if change.is_unrecorded:
            next_step = "To delete it, declare it again for one update, and remove it in the next."
            yield _left(change, "Pulumi's state lacks it", next_step)
        elif change.spared:
            yield _left(change, change.spared, f"If nothing needs it, run: kubectl delete {_for_kubectl(change)}")
        elif change.holds:
            yield _loses_data(change.name, change.holds, "the waiver", change.subject)


def _left(change: changes.Change, reason: str, next_step: str) -> Finding:
    return Finding(
        id="manifest-left",
        severity="warning",
        key=change.key,
        found=f"{change.name} is no longer declared, and stays in the cluster: {reason}",
        next_step=next_step,
    )


def _loses_data(name: str, holds: str, waiver: str, subject: str | None = None) -> Finding:
    return Finding(
        id="manifest-data",
        key=_manifests.KEY,
        found=f"{name} is no longer declared, so it would be deleted, and it holds {holds}",
        next_step="Put the manifest back, with the same kind, namespace and name. "
        f"Or save what it holds, then add {waiver} to `allow`.",
        subject=subject,
    )


def removed_from_config(situation: Situation) -> Iterator[Finding]:
    """Prevent `gpuctl check` from passing the removal of a manifest that holds data.

    A waiver names the live object, which a check cannot see, so any waiver for that name counts here.
    """
    staying = {manifest.id for manifest in situation.plan._manifests}
    for manifest in situation._earlier_manifests:
        if manifest.id in staying:
            continue
        name = f"{manifest.item['kind']} {manifest.name}"
        is_waived = any(token.startswith(f"manifest-data:{manifest.id}@") for token in situation.settings.allow)
        if (holds := contents.evident(manifest.item)) and not is_waived:
            yield _loses_data(name, holds, "the waiver that `pulumi preview` prints")
        elif manifest.defines:
            yield Finding(
                id="unchecked",
                severity="warning",
                key=manifest.key,
                found=f"{name} would be deleted, and only the cluster knows whether it has objects",
                next_step="Run `pulumi preview`, which looks for them.",
            )


def permits(decided: Sequence[changes.Change], found: Iterable[Finding], stack: str) -> dict[str, list[model.Permit]]:
    """Return what the waived findings let the update do to each object, by the object's UID."""
    waived = {(finding.id, finding.subject) for finding in found if finding.severity == "warning"}
    granted = {}
    for change in decided:
        listed = [permit for guard, permit in _PERMITS.items() if (guard, change.subject) in waived]
        if change.owner and ("other-stack", memory.takeover(change.owner.name, stack).partition(":")[2]) in waived:
            listed.append("take")
        if listed:
            granted[change.uid] = listed
    return granted


def inline_secrets(situation: Situation) -> Iterator[Finding]:
    """Prevent a credential in a Secret's manifest from being stored as plain text in git and in history.

    `traps.inline_credentials` misses these, since a Secret's keys say less than a setting's, and its data is encoded.
    """
    for manifest in situation.plan._manifests:
        if manifest.kind == _manifests.SECRET:
            for path in _typed_in_credentials(manifest.item):
                yield traps._inline_credential(f"{manifest.key}.{trees.spell(path)}", "under stringData")


def _typed_in_credentials(secret: trees.Tree) -> Iterator[trees.Path]:
    reported = set(credentials.inline(secret))
    for field in ("data", "stringData"):
        for name, text in secret.get(field, {}).items():
            if not isinstance(text, str) or not text or late.find(text) or (field, name) in reported:
                continue
            plain = _decoded(text) if field == "data" else text
            if _PRIVATE.search(name) or any(credentials.inline({name: plain})):
                yield field, name


def _decoded(text: str) -> str:
    try:
        return base64.b64decode(text).decode(errors="replace")
    except (binascii.Error, ValueError):
        return text


def foreign_images(situation: Situation) -> Iterator[Finding]:
    """Prevent a manifest from naming an image outside the mirror, which an air-gapped cluster could not pull.

    The planner has pointed containers at the mirror. It leaves other fields alone, since it cannot know their meaning.
    """
    if not (mirror := situation.settings.mirror):
        return
    for manifest in situation.plan._manifests:
        if elsewhere := mirroring.foreign(extraction.named([manifest.item]), mirror):
            yield Finding(
                id="foreign-image",
                key=manifest.key,
                found=f"the object names {_wording.listed(elsewhere)}, from outside the mirror",
                next_step=f"Name the copy under {mirror} instead.",
                subject=f"{manifest.id}@{cache.fingerprint(elsewhere)[:8]}",
            )


def storage_classes(situation: Situation) -> Iterator[Finding]:
    """Warn of a claim that would stay Pending for lack of its storage class, unless someone makes a volume by hand."""
    if not (live := situation.live):
        return
    for change in situation._manifests:
        if change.action not in ("create", "replace"):
            continue
        is_claim = _manifests.kind_of(change.sent) == "/PersistentVolumeClaim"
        claims = [change.sent] if is_claim else trees.get(change.sent, "spec.volumeClaimTemplates", [])
        if not isinstance(claims, list):
            continue
        for claim in claims:
            name = trees.get(claim, "spec.storageClassName")
            if not fit._has_class(live, name) and not trees.get(claim, "spec.volumeName"):
                yield Finding(
                    id="storage-class",
                    severity="warning",
                    key=change.key,
                    found=f"the cluster has no {f'storage class {name}' if name else 'default storage class'}, "
                    f"so {change.name} waits for a volume made by hand",
                    allowed=", ".join(live.storage_classes),
                    next_step="Name a storage class that exists, or add one to `manifests`. "
                    "A claim's class cannot be changed later.",
                )


GUARDS = (
    repeated,
    owned,
    missing_kinds,
    replaced,
    removed,
    removed_from_config,
    inline_secrets,
    foreign_images,
    storage_classes,
)
