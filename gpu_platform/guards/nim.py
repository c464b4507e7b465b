"""NIM workloads that would be rejected, go down, or lose their model."""

from collections.abc import Iterator

from .. import catalog
from ..data import schemas, trees, versions
from ..nim import workloads
from ..problems.findings import Finding
from .situation import Situation


def _specs(workload: workloads.Workload) -> Iterator[tuple[str, str, trees.Tree]]:
    """Yield the key, kind and spec of a cache, or of each service of another workload."""
    if workload.kind == "NIMCache":
        yield workload.key, workload.kind, workload.manifest.get("spec") or {}
    yield from ((service.key, "NIMService", service.spec) for service in workload.services)


def _operator_moves(situation: Situation) -> bool:
    was, wanted = situation.was("nim-operator"), situation.wanted.get("nim-operator")
    return bool(was and wanted and not versions.same(was.version, wanted.chart.version))


def needs_operator(situation: Situation) -> Iterator[Finding]:
    """Prevent NIM workloads that no operator would ever start."""
    if situation.settings.nim and not situation.settings.nim_operator:
        yield Finding(
            id="needs-nim-operator",
            key="nimOperator",
            found="the config has NIM workloads under `nim`, and no NIM Operator to run them",
            next_step="Set nimOperator.version, or set nimOperator.external to true if it is installed some other way.",
        )


def fits_crd(situation: Situation) -> Iterator[Finding]:
    """Prevent a NIM spec that the operator's CRD would reject, or would silently drop fields from."""
    if situation.plan.workloads and not situation.live:
        yield Finding(
            id="unchecked",
            severity="warning",
            key="nim",
            found="the NIM specs were not checked against the operator's CRDs, which are in its chart",
            next_step="Run `pulumi preview`, which checks them.",
        )
    if not situation.live:
        return
    release = situation.wanted.get("nim-operator")
    for workload in situation.plan.workloads:
        schema = situation.live.nim.schemas.get(workload.kind, {})
        for path, reason in schemas.misfits(workload.manifest["spec"], schema):
            yield Finding(
                id="nim-spec",
                key=f"{workload.key}.{trees.spell(('spec', *path))}",
                found=f"the {workload.kind} CRD of {release.chart.version if release else 'this cluster'} "
                f"says that this {reason}",
                next_step=f"Correct the field. `kubectl explain {workload.kind.lower()}.spec` lists what it takes.",
            )


def exclusive_fields(situation: Situation) -> Iterator[Finding]:
    """Prevent a service with two fields that the NIM Operator's CRD rejects together."""
    release = situation.wanted.get("nim-operator")
    for service in situation.plan.nim_services:
        for rule in catalog.hazards().exclusive.rules:
            if all(trees.get({"spec": service.spec}, field) for field in rule.fields):
                in_force = release and versions.parse(release.chart.version) >= rule.since
                yield Finding(
                    id="nim-spec",
                    severity="error" if in_force else "warning",
                    key=service.key,
                    found=f"the service has both {' and '.join(rule.fields)}, "
                    f"which the NIM Operator rejects from {rule.since} on",
                    next_step=f"Remove {rule.fields[0]}.",
                )


def deprecated_fields(situation: Situation) -> Iterator[Finding]:
    """Warn of NIM fields that a later operator will drop, in other people's resources too when the operator changes."""
    for workload in situation.plan.workloads:
        yield from _deprecated(workload)
    if situation.live and _operator_moves(situation):
        for item in situation.live.nim.resources:
            if not item.has_owner and not workloads.is_ours(item.body):
                yield from _deprecated(workloads.Workload(item.name, item.body))


def _deprecated(workload: workloads.Workload) -> Iterator[Finding]:
    for key, kind, spec in _specs(workload):
        is_declared = key.startswith("nim.")
        for field, successor in catalog.nim().deprecated[kind].items():
            if trees.get(spec, field):
                yield Finding(
                    id="nim-deprecated",
                    severity="warning",
                    key=key if is_declared else "nimOperator.version",
                    found=f"{f'the {kind}' if is_declared else key} uses spec.{field}, which is deprecated in 3.x",
                    next_step=f"Replace it with spec.{successor} before a later operator removes it.",
                )


def someone_elses(situation: Situation) -> Iterator[Finding]:
    """Prevent this stack from overwriting a NIM resource that someone else made."""
    live = situation.live.nim.resources if situation.live else ()
    theirs = {item.name for item in live if not workloads.is_ours(item.body)}
    for workload in situation.plan.workloads:
        if f"{workload.kind} {workload.id}" in theirs:
            yield Finding(
                id="already-installed",
                key=workload.key,
                found=f"the {workload.kind} {workload.id} exists already, and this stack did not make it",
                next_step="Choose another name. To take it over, which restarts a service, add the waiver to `allow`.",
                subject=f"{workload.kind}/{workload.id}",
            )


def _moves_into_pipeline(situation: Situation) -> Iterator[Finding]:
    """Prevent a pipeline from naming a service that exists outside it, which the pipeline would never take over."""
    if not situation.live:
        return
    live = {item.name: item.body for item in situation.live.nim.resources}
    for workload in situation.plan.workloads:
        if workload.kind != "NIMPipeline":
            continue
        for service in workload.services:
            existing = live.get(f"NIMService {service.id}")
            owner = trees.get(existing, ["metadata", "ownerReferences", 0, "name"])
            if existing and owner != workload.manifest["metadata"]["name"]:
                place = f"in the pipeline {owner}" if owner else "on its own"
                yield Finding(
                    id="already-installed",
                    key=service.key,
                    found=f"the NIMService {service.id} exists already, {place}, and a pipeline cannot take it over",
                    next_step="Choose another name. Or remove that service in one update, "
                    "and add it to this pipeline in the next.",
                )


def _others_default_replicas(situation: Situation) -> Iterator[Finding]:
    """Warn of someone else's autoscaled service that NIM Operator 3 would no longer let anyone edit."""
    was, wanted = situation.was("nim-operator"), situation.wanted.get("nim-operator")
    if not (situation.live and was and wanted):
        return
    if not versions.parse(was.version) < "3.0.0" <= versions.parse(wanted.chart.version):
        return
    for item in situation.live.nim.resources:
        metadata, is_scaled = item.body["metadata"], trees.get(item.body, "spec.scale.enabled")
        if (
            is_scaled
            and trees.get(item.body, "spec.replicas") == 1
            and not (item.has_owner or workloads.is_ours(item.body))
        ):
            yield Finding(
                id="resource-misfit",
                severity="warning",
                key="nimOperator.version",
                found=f"{item.name} is autoscaled and has the old default of `replicas`, so 3.x rejects edits to it",
                next_step="After this update, run: "
                f"kubectl patch nimservice {metadata['name']} -n {metadata['namespace']} "
                """--type merge -p '{"spec":{"replicas":null}}'""",
            )


def downtime(situation: Situation) -> Iterator[Finding]:
    """Warn that a service with one replica will be down while its new pod loads the model."""
    before, operator_moves = situation._facts.workloads.services, _operator_moves(situation)
    for service in situation.plan.nim_services:
        changes = before.get(service.id, service.revision) != service.revision
        if service.fewest_replicas == 1 and service.id in before and (changes or operator_moves):
            cause = "this update changes" if changes else "the new operator may change"
            yield Finding(
                id="nim-downtime",
                severity="warning",
                key=service.key,
                found=f"{cause} the service's only pod. The old pod stops first, "
                "so the service is down until the new one has loaded the model",
                next_step="To avoid the downtime, give the service two replicas in an update before this one.",
            )


def caches(situation: Situation) -> Iterator[Finding]:
    """Prevent the loss of a protected cache's model, and an edit to a cache that would never take effect."""
    if situation.settings.nim and "nim" not in situation.plan.parts:
        return
    wanted = situation._planned_facts.workloads.caches
    for name, digest in situation._facts.workloads.caches.items():
        key = f"nim.caches.{name.partition('/')[2]}"
        if name not in wanted and situation._facts.workloads.protect:
            yield Finding(
                id="protected",
                key=key,
                found=f"the NIMCache {name} would be deleted with its model, and nim.protect forbids that",
                next_step="Put the cache back. To delete it, first deploy with nim.protect set to false, "
                "then remove the cache in the next update.",
            )
        elif wanted.get(name, digest) != digest:
            yield Finding(
                id="nim-cache-change",
                key=key,
                found="the cache's spec changes, but a cache that has its model never downloads another, "
                "and the admission controller rejects the edit",
                next_step="Undo the edit, add a cache with a new name under nim.caches, and point the services at it.",
                subject=f"{name}:{digest}..{wanted[name]}",
            )


def unknown_cache(situation: Situation) -> Iterator[Finding]:
    """Prevent a service from waiting forever for a cache that does not exist."""
    if not situation.live:
        return
    known = {f"{workload.kind} {workload.id}" for workload in situation.plan.workloads}
    known |= {item.name for item in situation.live.nim.resources}
    for service in situation.plan.nim_services:
        name = trees.get(service.spec, "storage.nimCache.name")
        if name and f"NIMCache {service.namespace}/{name}" not in known:
            yield Finding(
                id="nim-spec",
                key=f"{service.key}.cache",
                found=f"the cache {name} is neither in the config nor in the namespace {service.namespace}",
                next_step="Correct the name, or add the cache under nim.caches.",
            )


GUARDS = (
    needs_operator,
    fits_crd,
    exclusive_fields,
    deprecated_fields,
    someone_elses,
    _moves_into_pipeline,
    _others_default_replicas,
    downtime,
    caches,
    unknown_cache,
)
