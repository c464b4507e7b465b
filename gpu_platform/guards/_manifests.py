"""Manifests that are given twice, are someone else's, have no CRD, or would take data with them."""

import base64
import binascii
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

from .._ledger import memory, model
from .._manifests import changes, contents
from ..charts import mirroring
from ..data import credentials, late, trees
from ..desired import _manifests
from ..files import cache
from ..images import extraction
from ..problems import errors
from ..problems.findings import Finding
from .situation import Situation

_PERMITS: dict[str, model.Permit] = {"manifest-owned": "take", "manifest-data": "delete", "manifest-replaced": "delete"}
# A Secret also has user names, hosts and certificates, which may be typed in.
_PRIVATE = re.compile(r"(key|secret|pass|pwd|auth|dockercfg|\.p12|\.jks|\.pfx)$", re.IGNORECASE)


def repeated(situation: Situation) -> Iterator[Finding]:
    for manifest, whose in _repeats(situation):
        yield Finding(
            id="duplicate-object",
            key=manifest.key,
            found=f"{manifest.item['kind']} {manifest.name} is {whose} already",
            allowed="one place for each object",
            next_step="remove this entry and change the object there, or give this one another name",
        )


def _repeats(situation: Situation) -> Iterator[tuple[_manifests.Manifest, str]]:
    if not situation.plan._manifests:
        return
    # Only the cluster knows that a custom kind has no namespaces.
    wide = {change.id for change in situation._manifests if change.is_cluster_wide}
    wide_kinds = {each.kind for each in situation.plan._manifests if each.id in wide}
    wide_kinds |= {e.defines or "" for e in situation.plan._manifests if trees.get(e.item, "spec.scope") == "Cluster"}

    def identity(item: trees.Tree, default: str = "default") -> str:
        if _manifests.kind_of(item) in wide_kinds:
            return _manifests.identity(item | {"metadata": {"name": trees.get(item, "metadata.name")}})
        return _manifests.identity(item, default)

    taken = {identity(item, home): whose for item, home, whose in _other_objects(situation)}
    labels = [(key, part.namespace_labels) for key, part in situation.plan.parts.items()]
    for manifest in situation.plan._manifests:
        if whose := taken.get(identity(manifest.item)):
            yield manifest, whose
        taken.setdefault(identity(manifest.item), f"declared as {manifest.key}")
        for key, by_namespace in labels if manifest.kind == _manifests.NAMESPACE else ():
            own, theirs = trees.get(manifest.item, "metadata.labels", {}), by_namespace.get(manifest.name, {})
            if differing := [name for name, text in theirs.items() if own.get(name, text) != text]:
                yield manifest, f"given another {differing[0]} by `{key}`"


def _other_objects(situation: Situation) -> Iterator[tuple[trees.Tree, str, str]]:
    """What the plan writes besides, each with the namespace that it gets if it names none.

    A release that does not change is not rendered. Its objects exist, so `owned` finds them.
    """
    homes = {release.namespace for release in situation.plan.releases}
    for key, part in situation.plan.parts.items():
        own = [*part.objects, *part.resources, *(workload.manifest for workload in part.workloads)]
        yield from ((item, "default", f"made by `{key}`") for item in own)
        homes |= {*part.namespace_labels, *filter(None, (trees.get(item, "metadata.namespace") for item in own))}
    for secret in (secret for secret in situation.settings.pull_secrets if secret.login):
        item = {"kind": "Secret", "metadata": {"name": secret.name}}
        yield from ((item, home, "made by `pullSecrets`") for home in homes)
    for release in situation.plan.releases:
        items = list(evidence.after.values()) if (evidence := situation.evidence.get(release.id)) else []
        for name in situation._shipped.get(release.id, ()):
            group, _, kind = _manifests.CRD.partition("/")
            items.append({"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": name}})
        yield from ((item, release.namespace, f"made by the release {release.id}") for item in items)


def owned(situation: Situation) -> Iterator[Finding]:
    explained = {manifest.key for manifest, _ in _repeats(situation)}
    for change in situation._manifests:
        if not (owner := change.owner) or change.key in explained:
            continue
        if owner.kind == "stack":
            yield Finding(
                id="other-stack",
                key=change.key,
                found=f"{change.name} {owner}",
                allowed="one stack for each object",
                next_step="remove it from this config. If that stack is this one by an earlier name, or is to give it "
                "up, waive this, and then remove it from that stack's config",
                subject=memory.takeover(owner.name, situation._owner).partition(":")[2],
            )
            continue
        notes = "meta.helm.sh/release-name- meta.helm.sh/release-namespace-"
        ways = {
            "release": "change it through that release's values; or, once the release no longer has it, "
            f"run `kubectl annotate {_for_kubectl(change)} {notes}` and then this again",
            "component": "change it through that component's settings, or remove it there in an earlier update",
            "controller": "declare what that controller makes it from",
            "client": "waive this to take it over as it is; it is then never deleted",
        }
        yield Finding(
            id="manifest-owned",
            key=change.key,
            found=f"{change.name} is there, and {owner}",
            allowed="an object that is absent, or is this stack's",
            next_step=f"give it another name, or {ways[owner.kind]}",
            subject=None if owner.would_write_again else change.subject,
        )


def _for_kubectl(change: changes.Change) -> str:
    assert change.live
    group, _, kind = _manifests.kind_of(change.live).partition("/")
    metadata = change.live["metadata"]
    place = [f"--namespace={metadata['namespace']}"] if metadata.get("namespace") else []
    return shlex.join([*place, f"{kind.lower()}.{group}".rstrip(".") + f"/{metadata['name']}"])


def missing_kinds(situation: Situation) -> Iterator[Finding]:
    if not (live := situation.live):
        return
    going = (change for change in situation._manifests if change.action == "delete" and change.live)
    undefined = {_manifests.Manifest(change.key, change.live or {}).defines for change in going}
    for manifest in situation.plan._manifests:
        if manifest.kind in live.kinds - undefined:
            continue
        kind, is_undefined = manifest.item["kind"], manifest.kind in undefined
        groups = [name.partition("/")[0] or "the core group" for name in live.kinds if name.endswith(f"/{kind}")]
        advice = errors.suggestion(kind, sorted({name.partition("/")[2] for name in live.kinds}))
        if groups:
            advice = f"correct its apiVersion: {kind} is in {', '.join(sorted(groups))}"
        yield Finding(
            id="missing-api",
            key=manifest.key,
            found=f"needs {manifest.kind.lstrip('/')}, "
            + ("whose CRD this update removes" if is_undefined else "which neither the cluster nor this stack has"),
            allowed="a kind that the cluster serves, or whose CRD a release or another manifest brings",
            next_step="keep the CRD, or remove this entry too"
            if is_undefined
            else advice or "add what brings its CRD; if an operator makes that once it runs, waive this",
            subject=None if is_undefined else f"{manifest.kind.lstrip('/')}@{manifest.item['apiVersion']}",
        )


def replaced(situation: Situation) -> Iterator[Finding]:
    for change in situation._manifests:
        if change.action != "replace" or (change.owner and change.owner.would_write_again):
            continue
        if not (change.is_created and contents.is_disposable(change.sent)):
            loss = f", and it holds {change.holds}" if change.holds else ""
            yield Finding(
                id="manifest-replaced",
                key=change.key,
                found=f"{change.name} cannot change in {', '.join(change.fixed[:3])}, "
                f"so it would be deleted and made anew{loss}",
                allowed="a change that leaves those fields alone",
                next_step="undo it; or, once you can do without the object and what it holds, waive this",
                subject=change.subject,
            )


def removed(situation: Situation) -> Iterator[Finding]:
    for change in (change for change in situation._manifests if change.action in ("delete", "leave")):
        if change.is_unrecorded:
            yield _left(change, "Pulumi's state lacks it", "declare it for one update, and remove it in the next")
        elif change.spared:
            yield _left(change, change.spared, f"if nothing needs it, run: kubectl delete {_for_kubectl(change)}")
        elif change.holds:
            yield _loses_data(change.name, change.holds, "waive this", change.subject)


def _left(change: changes.Change, reason: str, next_step: str) -> Finding:
    return Finding(
        id="manifest-left",
        severity="warning",
        key=change.key,
        found=f"{change.name} is no longer declared, and stays in the cluster: {reason}",
        allowed="an object that no stack manages",
        next_step=next_step,
    )


def _loses_data(name: str, holds: str, way: str, subject: str | None = None) -> Finding:
    return Finding(
        id="manifest-data",
        key=_manifests.KEY,
        found=f"{name} is no longer declared, so it would be deleted, and it holds {holds}",
        allowed="its removal once you can do without that",
        next_step=f"put it back, with the same kind, namespace and name; or save what it holds, then {way}",
        subject=subject,
    )


def removed_from_config(situation: Situation) -> Iterator[Finding]:
    """With no cluster. A waiver names the live object, so any for that name counts here."""
    staying = {manifest.id for manifest in situation.plan._manifests}
    for manifest in (each for each in situation._earlier_manifests if each.id not in staying):
        name = f"{manifest.item['kind']} {manifest.name}"
        is_waived = any(token.startswith(f"manifest-data:{manifest.id}@") for token in situation.settings.allow)
        if (holds := contents.evident(manifest.item)) and not is_waived:
            yield _loses_data(name, holds, "put the token that `pulumi preview` prints into `allow`")
        elif manifest.defines:
            yield Finding(
                id="unchecked",
                severity="warning",
                key=manifest.key,
                found=f"{name} would be deleted, and only the cluster knows whether it has objects",
                allowed="its removal once they are gone",
                next_step="run `pulumi preview`",
            )


def permits(decided: Sequence[changes.Change], found: Iterable[Finding], stack: str) -> dict[str, list[model.Permit]]:
    """By UID, what the waived findings among these let the update do."""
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
    """What the guard of all config cannot see: a Secret's keys say less than a setting's, and its data is encoded."""
    for manifest in (each for each in situation.plan._manifests if each.kind == _manifests.SECRET):
        reported = set(credentials.inline(manifest.item))
        for field in ("data", "stringData"):
            for name, text in manifest.item.get(field, {}).items():
                if not isinstance(text, str) or not text or late.find(text) or (field, name) in reported:
                    continue
                if _PRIVATE.search(name) or any(
                    credentials.inline({name: _decoded(text) if field == "data" else text})
                ):
                    key = trees.spell([field, name])
                    yield Finding(
                        id="inline-credential",
                        key=f"{manifest.key}.{key}",
                        found="looks like a credential, and config is plain text in git and in history",
                        allowed="{secretRef: NAME} under stringData",
                        next_step="run `pulumi config set --secret --path secrets.NAME`, write {secretRef: NAME} under "
                        "stringData, and rotate it if it was ever committed",
                        subject=f"{manifest.key}.{key}",
                    )


def _decoded(text: str) -> str:
    try:
        return base64.b64decode(text).decode(errors="replace")
    except (binascii.Error, ValueError):
        return text


def foreign_images(situation: Situation) -> Iterator[Finding]:
    """The planner has pointed containers at the mirror. Any other field has a meaning that we do not know."""
    for manifest in situation.plan._manifests if (mirror := situation.settings.mirror) else ():
        if elsewhere := mirroring.foreign(extraction.named([manifest.item]), str(mirror)):
            yield Finding(
                id="foreign-image",
                key=manifest.key,
                found=f"names {', '.join(elsewhere[:5])}, past the mirror",
                allowed=f"images under {mirror}",
                next_step="name the mirror's copy",
                subject=f"{manifest.id}@{cache.fingerprint(elsewhere)[:8]}",
            )


def storage_classes(situation: Situation) -> Iterator[Finding]:
    """A claim may be meant for a volume made by hand, whose class need not exist."""
    for change in (each for each in situation._manifests if each.action in ("create", "replace") and situation.live):
        assert situation.live
        is_claim = _manifests.kind_of(change.sent) == "/PersistentVolumeClaim"
        claims = [change.sent] if is_claim else trees.get(change.sent, "spec.volumeClaimTemplates", [])
        classes = situation.live.storage_classes
        for claim in claims if isinstance(claims, list) else ():
            name = trees.get(claim, "spec.storageClassName")
            is_served = any(classes.values()) if name is None else name in ("", *classes)
            if not is_served and not trees.get(claim, "spec.volumeName"):
                yield Finding(
                    id="storage-class",
                    severity="warning",
                    key=change.key,
                    found=f"the cluster has no {f'storage class {name}' if name else 'default storage class'}, "
                    f"so {change.name} waits for a volume made by hand",
                    allowed=", ".join(classes) or "a storage class, of which the cluster has none",
                    next_step="name one that exists, or add it to `manifests`; a claim's class cannot change",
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
