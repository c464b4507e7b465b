"""NIM workloads that would be rejected, go down, or lose their model."""

from collections.abc import Iterator

from .. import catalog
from ..data import schemas, trees, versions
from ..nim import workloads
from ..problems.findings import Finding
from .situation import Situation


def _specs(workload: workloads.Workload) -> Iterator[tuple[str, str, trees.Tree]]:
    """The key, kind and spec of a cache, or of each of its services."""
    if workload.kind == "NIMCache":
        yield workload.key, workload.kind, workload.manifest.get("spec") or {}
    yield from ((service.key, "NIMService", service.spec) for service in workload.services)


def _operator_moves(situation: Situation) -> bool:
    was, wanted = situation.was("nim-operator"), situation.wanted.get("nim-operator")
    return bool(was and wanted and not versions.same(was.version, wanted.chart.version))


def needs_operator(situation: Situation) -> Iterator[Finding]:
    if situation.settings.nim and not situation.settings.nim_operator:
        yield Finding(
            id="needs-nim-operator",
            key="nimOperator",
            found="is not set, and `nim` is",
            allowed="NIM workloads beside their operator",
            next_step="set nimOperator.version, or nimOperator.external if it is installed some other way",
        )


def fits_crd(situation: Situation) -> Iterator[Finding]:
    if situation.plan.workloads and not situation.live:
        yield Finding(
            id="unchecked",
            severity="warning",
            key="nim",
            found="was not checked against the operator's CRDs, which are in its chart",
            allowed="a check without that",
            next_step="run `pulumi preview`",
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
                found=reason,
                allowed=f"what the CRD of {release.chart.version if release else 'this cluster'} defines",
                next_step=f"correct it; see `kubectl explain {workload.kind.lower()}.spec`",
            )


def exclusive_fields(situation: Situation) -> Iterator[Finding]:
    release = situation.wanted.get("nim-operator")
    for service in situation.plan.nim_services:
        for rule in catalog.hazards().exclusive.rules:
            if all(trees.get({"spec": service.spec}, field) for field in rule.fields):
                in_force = release and versions.parse(release.chart.version) >= rule.since
                yield Finding(
                    id="nim-spec",
                    severity="error" if in_force else "warning",
                    key=service.key,
                    found=f"has both {' and '.join(rule.fields)}, which is rejected from {rule.since} on",
                    allowed="one of them",
                    next_step=f"remove {rule.fields[0]}",
                )


def deprecated_fields(situation: Situation) -> Iterator[Finding]:
    judged = list(situation.plan.workloads)
    if situation.live and _operator_moves(situation):
        others = (
            item for item in situation.live.nim.resources if not item.has_owner and not workloads.is_ours(item.body)
        )
        judged += [workloads.Workload(item.name, item.body) for item in others]
    for key, kind, spec in (each for workload in judged for each in _specs(workload)):
        for field, successor in catalog.nim().deprecated[kind].items():
            if trees.get(spec, field):
                yield Finding(
                    id="nim-deprecated",
                    severity="warning",
                    key=key if key.startswith("nim.") else "nimOperator.version",
                    found=f"{'it' if key.startswith('nim.') else key} uses spec.{field}, which is deprecated in 3.x",
                    allowed="that field until a release removes it",
                    next_step=f"move to spec.{successor}",
                )


def someone_elses(situation: Situation) -> Iterator[Finding]:
    live = situation.live.nim.resources if situation.live else ()
    theirs = {item.name for item in live if not workloads.is_ours(item.body)}
    for workload in situation.plan.workloads:
        if f"{workload.kind} {workload.id}" in theirs:
            yield Finding(
                id="already-installed",
                key=workload.key,
                found=f"the {workload.kind} {workload.id} is there, and not from this stack",
                allowed="one owner for each",
                next_step="choose another name; or waive this to take it over, which restarts a service",
                subject=f"{workload.kind}/{workload.id}",
            )


def _moves_into_pipeline(situation: Situation) -> Iterator[Finding]:
    live = {item.name: item.body for item in situation.live.nim.resources} if situation.live else {}
    for pipeline in (workload for workload in situation.plan.workloads if workload.kind == "NIMPipeline"):
        for service in pipeline.services:
            found = live.get(f"NIMService {service.id}")
            owner = trees.get(found, ["metadata", "ownerReferences", 0, "name"])
            if found and owner != pipeline.manifest["metadata"]["name"]:
                place = f"in the pipeline {owner}" if owner else "on its own"
                yield Finding(
                    id="already-installed",
                    key=service.key,
                    found=f"the NIMService {service.id} is there, {place}, and a pipeline takes over no service",
                    allowed="a name that no other service has",
                    next_step="choose another name; or remove that service in one update, and add this in the next",
                )


def _others_default_replicas(situation: Situation) -> Iterator[Finding]:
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
                allowed="one of the two",
                next_step=f"after this update: kubectl patch nimservice {metadata['name']} -n {metadata['namespace']} "
                """--type merge -p '{"spec":{"replicas":null}}'""",
            )


def downtime(situation: Situation) -> Iterator[Finding]:
    before, operator_moves = situation._facts.workloads.services, _operator_moves(situation)
    for service in situation.plan.nim_services:
        changes = before.get(service.id, service.revision) != service.revision
        if service.fewest_replicas == 1 and service.id in before and (changes or operator_moves):
            cause = "its pods change" if changes else "the new operator may change its pods"
            yield Finding(
                id="nim-downtime",
                severity="warning",
                key=service.key,
                found=f"{cause}, and its one replica stops before the next starts",
                allowed="downtime until the model has loaded",
                next_step="to avoid it, first deploy two replicas",
            )


def caches(situation: Situation) -> Iterator[Finding]:
    if situation.settings.nim and "nim" not in situation.plan.parts:
        return
    wanted = situation._planned_facts.workloads.caches
    for name, digest in situation._facts.workloads.caches.items():
        key = f"nim.caches.{name.partition('/')[2]}"
        if name not in wanted and situation._facts.workloads.protect:
            yield Finding(
                id="protected",
                key=key,
                found=f"the NIMCache {name} would be deleted with its model, and it is protected",
                allowed="its removal after an update with `protect: false`",
                next_step="keep it; or deploy nim.protect false first, then remove it",
            )
        elif wanted.get(name, digest) != digest:
            yield Finding(
                id="nim-cache-change",
                key=key,
                found="changes, but a cache that has its model never downloads another, and admission rejects the edit",
                allowed="the cache as it was made",
                next_step="put it back, add a cache with a new name and point the services at that",
                subject=f"{name}:{digest}..{wanted[name]}",
            )


def unknown_cache(situation: Situation) -> Iterator[Finding]:
    if not situation.live:
        return
    known = {f"{w.kind} {w.id}" for w in situation.plan.workloads} | {
        item.name for item in situation.live.nim.resources
    }
    for service in situation.plan.nim_services:
        name = trees.get(service.spec, "storage.nimCache.name")
        if name and f"NIMCache {service.namespace}/{name}" not in known:
            yield Finding(
                id="nim-spec",
                key=f"{service.key}.cache",
                found=f"found {name}, which is neither declared nor in the cluster",
                allowed="a NIMCache of that namespace",
                next_step="correct it, or add it under nim.caches",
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
