"""The dry run of a whole update."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence

from .._manifests.changes import Change
from ..charts import surveys
from ..cluster import _crd_decisions, _replies, discovery, kinds, observed
from ..data import trees
from ..diffs import objects, releases
from ..plans import whole
from ..problems import errors
from ..releases import changes, ordering
from ..runs import workspace
from . import crds, objections, trials, writes

# Admission looks these up, and names them when it denies a request.
_GATEKEEPERS = (
    "IngressClass",
    "MutatingWebhookConfiguration",
    "PriorityClass",
    "ResourceQuota",
    "RuntimeClass",
    "ServiceAccount",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
)
Rendered = Mapping[str, tuple[changes.Change, releases.Evidence]]


def rehearse(
    space: workspace.Workspace,
    plan: whole.Plan,
    rendered: Rendered,
    served: Mapping[str, discovery.Served],
    live: observed.Cluster,
    manifests: Sequence[Change] = (),
) -> observed.Cluster:
    """`live`, which has the decisions of the steps that apply CRDs, with what the API server says to the rest."""
    installed = {name: crd.body for name, crd in live.crds.items()}
    decisions = {name: list(decided) for name, decided in live.crd_decisions.items()}
    for name, (change, evidence) in rendered.items():
        decisions.setdefault(name, []).extend(crds.of_helm(space.cluster, change, evidence, installed))
    every = [decision for decided in decisions.values() for decision in decided]
    definitions = {_crd_decisions.defined_kind(each.target): each.target for each in every if crds.differs(each)}
    declared = list(writes.of_manifests(manifests))
    definitions |= {_crd_decisions.defined_kind(crd): crd for crd in _sound_crds(space, declared)}

    wanted = [write for name, pair in rendered.items() for write in writes.of_release(*pair, decisions[name])]
    wanted += writes.of_our_own(plan, space.known, live, rendered, lambda item: surveys.kind_of(item) in definitions)
    wanted += declared
    # Other guards report a kind that nobody has, and one that a Gateway API of someone else's lacks.
    left = {_crd_decisions.defined_kind(d.target) for d in every if d.kept and _crd_decisions.is_gateway_api(d.target)}
    wanted = [
        write
        for write in wanted
        if f"{write.item.get('apiVersion')}/{write.item.get('kind')}" in served
        or surveys.kind_of(write.item) in live.kinds - left
    ]
    if not wanted:
        return dataclasses.replace(live, crd_decisions=decisions)

    outlook = trials.Outlook(
        cluster=space.cluster,
        served=served,
        namespaces={item["metadata"]["name"] for item in space.cluster.items(kinds.NAMESPACE, metadata_only=True)},
        new_namespaces=set(_new_namespaces(plan, wanted)),
        definitions=definitions,
        gatekeepers=set(_gatekeepers(plan, rendered, live, declared)),
    )

    def attempt(write: writes.Write) -> _replies.Reply | observed.Resource:
        try:
            return outlook.attempt(write)
        except errors.ClusterError as error:
            return _replies.of(error)

    found, taken = list(live.objections), dict[str, list[observed.Resource]]()
    for write, answer in zip(wanted, workspace.in_parallel(attempt, wanted), strict=True):
        if isinstance(answer, observed.Resource):
            if not _is_freed(write, answer, rendered):
                taken.setdefault(write.owner, []).append(answer)
        else:
            is_denied = answer.outcome == "denied" and not outlook.may_change(answer)
            found += objections.Reader(space, write).objections(
                answer, certain=is_denied or answer.outcome == "invalid"
            )
    return dataclasses.replace(live, crd_decisions=decisions, objections=found, taken=taken)


def _sound_crds(space: workspace.Workspace, declared: Sequence[writes.Write]) -> Iterator[trees.Tree]:
    """Objects are checked against a CRD of `manifests` only if the API server takes the CRD itself."""
    for crd in filter(_crd_decisions.is_whole, (write.body for write in declared)):
        if _replies.dry_run(space.cluster, "POST", kinds.CRD.path(), crd).outcome in ("accepted", "exists"):
            yield crd


def _new_namespaces(plan: whole.Plan, wanted: Sequence[writes.Write]) -> Iterator[str]:
    yield from (release.namespace for release in plan.releases)
    for part in plan.parts.values():
        yield from part.namespace_labels
        own = (*part.objects, *part.resources, *(workload.manifest for workload in part.workloads))
        yield from (trees.get(item, "metadata.namespace", "") for item in own)
    yield from (trees.get(write.item, "metadata.name") for write in wanted if write.item.get("kind") == "Namespace")
    # Nothing shows what a Job makes, so the namespaces of a release that runs one first get the benefit of the doubt.
    jobs = (write for write in wanted if write.item.get("kind") == "Job")
    prepared = {job.owner for job in jobs if any(event.startswith("pre-") for event in objects.hook_events(job.item))}
    yield from (write.namespace for write in wanted if write.owner in prepared)


def _gatekeepers(
    plan: whole.Plan, rendered: Rendered, live: observed.Cluster, declared: Sequence[writes.Write]
) -> Iterator[str]:
    items = [item for part in plan.parts.values() for item in part.objects] + [write.item for write in declared]
    if any(item["kind"] == "Namespace" for item in items):
        yield "PodSecurity"
    for _, evidence in rendered.values():
        items += [item for name, item in evidence.after.items() if item != evidence.before.get(name)]
        items += [item for name, item in evidence.before.items() if item != evidence.after.get(name)]
    for item in (item for item in items if item["kind"] in _GATEKEEPERS):
        named = [item.get("metadata"), *trees.get(item, "webhooks", [])]
        yield from (str(name) for each in named if (name := trees.get(each, "name")))
    for part in plan.parts.values():
        for name, labels in part.namespace_labels.items():
            if not labels.items() <= live.namespace_labels.get(name, {}).items():
                yield "PodSecurity"


def _is_freed(write: writes.Write, found: observed.Resource, rendered: Rendered) -> bool:
    """Whether an object that is in a release's way is out of it by the time that the release is written."""
    assert write.change
    record = write.change.history.baseline if write.change.history else None
    # `gpuctl adopt` marks the CRDs of a cert-manager that was installed without them.
    if record and record.chart == "cert-manager" and not changes.recorded_digest(record):
        return write.name.startswith(f"{_crd_decisions.KIND} ")
    release = write.change.prepared.release
    if found.release in rendered and found.release in (*release.needs, *release.after):
        if ordering._may_start_beside(write.change.prepared, rendered[found.release][0].prepared):
            return False
        removed = rendered[found.release][1].diff.removed
        return any(re.split("[ /]", name)[-1] == write.item["metadata"]["name"] for name in removed)
    return False
