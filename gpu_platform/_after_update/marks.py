"""Telling what an update changed from the cluster itself. The program is not told what `--target` leaves out."""

from collections.abc import Collection, Mapping, Sequence

from .._ledger import model as ledger
from .._ledger import storage
from ..cluster import kinds
from ..data import late, trees
from ..nim import workloads
from ..plans import whole
from ..reviews import review
from ..rollouts import backends, model
from ..runs import workspace
from . import debts

_NODE, _STEP = "node ", "runbook step"
# The annotations hold a digest of all the rest.
_TELLING = ("annotations", "replicas", "scale", "metrics", "expose")


def before(space: workspace.Workspace, reviewed: review.Review) -> ledger.Marks:
    return _read(space, reviewed.plan, {fleet.key: fleet.nodes for fleet in reviewed.fleets})


def after(space: workspace.Workspace, plan: whole.Plan, unverified: ledger.Unverified) -> ledger.Marks:
    """Return the marks after an update. Nodes can be slow to read, so only those of a rollout with work are read."""
    nodes = {
        key: backends.of(args, space).nodes()
        for key, args in backends.configured(plan.settings).items()
        if any(item.startswith(_NODE) for item in unverified.marks[key])
    }
    return _read(space, plan, nodes)


def expected(space: workspace.Workspace, reviewed: review.Review) -> debts.Scope:
    """Return the items that a whole update would change."""
    plan, changing = reviewed.plan, {diff.release for diff in reviewed.diffs}
    found = {key: {each.id for each in part.releases} & changing for key, part in plan.parts.items()}
    for fleet in reviewed.fleets:
        if fleet._is_paced:
            found.setdefault(fleet.key, set()).update(_waiting(fleet.nodes, plan.settings.consent.nodes))
    live = _nim_services(space, plan)
    for service in plan.nim_services:
        wanted = late.fill({key: service.spec[key] for key in _TELLING if key in service.spec}, space.known)
        spec = trees.get(live.get(service.name), "spec")
        if not spec or any(trees.get(spec, path) != leaf for path, leaf in trees.leaves(wanted) if leaf != {}):
            found["nim"].add(service.name)
    if plan.settings.nvcf and _step(_facts(space)) != (plan.settings.nvcf.step or ""):
        found["nvcf"].add(_STEP)
    return {key: frozenset(items) for key, items in found.items()}


def _read(space: workspace.Workspace, plan: whole.Plan, nodes: Mapping[str, Sequence[model.Node]]) -> ledger.Marks:
    # The mark is the record's UID, because a release that is replaced starts again at revision 1.
    deployed = space.cluster.items(kinds.SECRET, metadata_only=True, labelSelector="owner=helm,status=deployed")
    records = {"{namespace}/{labels[name]}".format(**each["metadata"]): each["metadata"]["uid"] for each in deployed}
    marks = {key: {each.id: records.get(each.id, "") for each in part.releases} for key, part in plan.parts.items()}
    for key in backends.configured(plan.settings):
        marks.setdefault(key, {}).update(_waiting(nodes.get(key, ()), plan.settings.consent.nodes))
    facts, live = _facts(space), _nim_services(space, plan)
    for service in plan.nim_services:
        marks["nim"][service.name] = _of_service(service, live.get(service.name), facts)
    if "nvcf" in marks:
        marks["nvcf"][_STEP] = _step(facts)
    return {row.key: marks[row.key] for row, _ in plan.settings._components() if row.key in marks}


def _waiting(nodes: Sequence[model.Node], window: Collection[str]) -> dict[str, str]:
    return {_NODE + node.name: node.state for node in model.waiting(nodes, window)}


def _nim_services(space: workspace.Workspace, plan: whole.Plan) -> dict[str, trees.Tree]:
    found = space.cluster.items(kinds.NIM_SERVICE, plan.settings.nim.namespace) if plan.settings.nim else ()
    return {each["metadata"]["name"]: each for each in found}


def _of_service(service: workloads.Service, live: trees.Tree | None, facts: ledger.Facts) -> str:
    if live:
        return "{uid}/{generation}".format(**live["metadata"])
    return "gone" if facts.nim and service.id in facts.nim.services else ""


def _facts(space: workspace.Workspace) -> ledger.Facts:
    stored = storage.read(space.cluster, space._owner)
    return stored.facts if stored else ledger.Facts()


def _step(facts: ledger.Facts) -> str:
    return str(trees.get(facts.as_tree(), "nvcf.upgrade.step", ""))
