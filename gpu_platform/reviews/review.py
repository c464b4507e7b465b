"""Everything that is decided before the first resource is registered: diffs and findings."""

import concurrent.futures
import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence

from .._dry_run import crds as own_crds
from .._dry_run import update
from .._ledger import exports
from .._ledger import memory as memories
from .._ledger import model as ledger
from .._manifests import changes as manifest_changes
from ..charts import rendering
from ..cluster import crds, discovery, kinds, observed
from ..data import trees
from ..diffs import releases
from ..guards import _manifests as manifest_guards
from ..guards import _waivers, failures, runbook, verdict
from ..guards.situation import Situation
from ..nim import _supplies
from ..nvcf import nats, openbao
from ..plans import memo, whole
from ..problems import errors
from ..problems.findings import Finding
from ..releases import changes, ordering, preparation
from ..rollouts import fleets, model
from ..runs import _pulumi_state, workspace
from . import _fitness, _image_check, _manifests, _old_bundles, _standing, _surroundings, observation
from . import nim_observation as nim


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Grounds:
    """What a review has learnt of the cluster, and its report needs too. It holds secrets."""

    served: Mapping[str, discovery.Served]
    setting: rendering.Setting
    decided: Sequence[changes.Change]
    manifests: Sequence[manifest_changes.Change]
    # Those in force.
    facts: ledger.Facts


@dataclasses.dataclass(frozen=True, kw_only=True)
class Review:
    plan: whole.Plan
    findings: list[Finding]
    diffs: list[releases.Diff] = dataclasses.field(default_factory=list)
    live: observed.Cluster | None = None
    fleets: Sequence[model.Fleet] = ()
    # What the ledger is to be told, if the update goes ahead.
    _held: observation.Holdings | None = dataclasses.field(default=None, repr=False)
    _waivers: Mapping[str, str] = dataclasses.field(default_factory=dict)
    _permits: Mapping[str, list[ledger.Permit]] = dataclasses.field(default_factory=dict)
    # By CRD that is yet to be created, its release.
    _new_crds: Mapping[str, str] = dataclasses.field(default_factory=dict)
    # None if the review ended before it read the cluster.
    _grounds: _Grounds | None = dataclasses.field(default=None, repr=False)
    _waivers_in_use: Sequence[str] = ()

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]


def review(
    space: workspace.Workspace,
    previous: trees.Tree,
    remote: trees.Tree | None = None,
    gpu_stacks: Mapping[str, trees.Tree] | None = None,
) -> Review:
    """Reads the cluster and writes nothing to it. `previous` is the stack's last outputs, as are `gpu_stacks`."""
    plan, found = whole.attempt(space.settings, space.project)
    others = {
        name: exports.read(_pulumi_state.with_unknown_memo(each, name, space.project)).facts
        for name, each in (gpu_stacks or {}).items()
    }
    computes = {name: facts.plane("nvca").version if facts else None for name, facts in others.items()}
    situation = Situation(plan=plan, remote=remote, gpu_stacks=computes, known=space.known, idle=plan.idle_keys())
    found += _fitness.of_program(space)
    found += _fitness.of_cluster(space, previous)
    found += (failures._spoilt(name) for name, facts in others.items() if not facts)
    held = grounds = None
    waived = all(finding.token in space.settings.allow for finding in found)
    if waived and all(part.complete for part in plan.parts.values()):
        held = _holdings(space, plan, previous)
        situation, more, grounds = _with_cluster(space, situation, held)
        found += more
    found += _surroundings.findings(space, situation, held)
    found, bound = verdict._conclude(situation, found), held.memory.own.waivers if held else {}
    waivers = verdict._bindings(found, space.settings.allow, bound)
    in_use = [waiver for finding in found for waiver in _waivers.matching(finding, space.settings.allow, bound)]
    found = verdict.waive(found, space.settings.allow, report_unused=bool(situation.live), bound=bound)
    return Review(
        plan=plan,
        findings=found,
        diffs=[
            *(evidence.diff for evidence in situation.evidence.values()),
            *manifest_changes.diffs(situation._manifests),
        ],
        live=situation.live,
        fleets=situation.fleets,
        _held=held,
        _grounds=grounds,
        _waivers=waivers,
        _waivers_in_use=list(dict.fromkeys(in_use)),
        _permits=manifest_guards.permits(situation._manifests, found, space._owner),
        _new_crds=_new_crds(situation),
    )


def _new_crds(situation: Situation) -> dict[str, str]:
    releases_by_crd = {}
    for release, evidence in situation.evidence.items():
        for kind, _, name in (added.partition(" ") for added in evidence.diff.added):
            if kind == "CustomResourceDefinition" and situation.live and name not in situation.live.crds:
                releases_by_crd[name] = release
    return releases_by_crd


def _holdings(space: workspace.Workspace, plan: whole.Plan, previous: trees.Tree) -> observation.Holdings:
    held = observation.holdings(space, plan, previous)
    # A first install has no past, and is spared the look at the state.
    whole_outputs = _pulumi_state.with_unknown_memo(previous, space._owner, space.project) if held.own else previous
    return held if whole_outputs == previous else observation.holdings(space, plan, whole_outputs)


def _shipped_kinds(decided: Sequence[changes.Change]) -> Iterator[str]:
    """As `apiVersion/Kind`."""
    for change in decided:
        for crd in change.prepared.survey["ships"]:
            yield from (f"{crd['group']}/{version}/{crd['kind']}" for version in crd["versions"])


def _with_cluster(
    space: workspace.Workspace, situation: Situation, holdings: observation.Holdings
) -> tuple[Situation, list[Finding], _Grounds]:
    plan, past = situation.plan, holdings.memory
    facts = memories.for_guards(past.own, ledger.Facts.model_validate(memo.of(plan)))
    space.vanished = _standing.deployed_once(past) - space.histories.keys()
    space._last_installs = _standing.last_installs(past)
    space._registered = _standing.registered(past, facts)
    found: list[Finding] = [] if past.has_facts or not holdings.own else [failures._spoilt(space.stack)]
    decided: list[changes.Change] = []
    # The API server takes about as long to list large CRDs as we take to read the charts.
    with concurrent.futures.ThreadPoolExecutor() as pool:
        listing = pool.submit(crds.installed, space.cluster)
        try:
            decided = space.decide(plan.releases)
            ordering.predecessors([change.prepared for change in decided])
        except errors.RefusedError as refusal:
            found += refusal.findings
        served = discovery.served(space.cluster)
    installed = listing.result()
    ours = [change for change in decided if change.prepared.release.id not in holdings.foreign]
    changing = [change for change in ours if change.action != "none"]
    writing = [change for change in ours if own_crds.may_write(change, installed, others_change=bool(changing))]
    decisions, objections = own_crds.of_steps(space.cluster, writing, installed)
    with_kinds = {*served, *_shipped_kinds(decided), *_manifests.defined_kinds(plan)}
    manifests = _manifests.look(space, plan, past, served)
    offered = with_kinds - (own_crds.withheld(decisions) - served.keys())
    api_versions = offered | {name.rpartition("/")[0] for name in offered}
    setting = rendering.Setting(kubernetes=space.kubernetes, api_versions=api_versions, access=space.access)

    by_old_bundle = _old_bundles.values(plan, facts, space.project) if changing else {}

    def diff(change: changes.Change) -> releases.Evidence | None:
        name, live_crd = change.prepared.release.id, functools.partial(space.cluster.get, kinds.CRD)
        try:
            return releases.of_change(change, setting, live_crd, decisions.get(name), by_old_bundle.get(name))
        except errors.RefusedError as refusal:
            found.extend(refusal.findings)
            return None

    evidence = {each.diff.release: each for each in workspace.in_parallel(diff, changing) if each}
    for name in sorted(holdings.own.keys() - {release.id for release in plan.releases}):
        evidence[name] = releases.of_removal(space.histories[name].baseline)
    rendered = {
        name: (change, evidence[name]) for change in changing if (name := change.prepared.release.id) in evidence
    }
    live = dataclasses.replace(
        observation.observe(space.cluster, holdings, evidence, with_kinds, installed),
        crd_decisions=decisions,
        objections=objections,
        pull_secrets=observation.pull_secrets(space),
        openbao=openbao.look(space.cluster) if "openbao-server" in situation.wanted else observed.OpenBao(),
        nim=nim.look(space.cluster, decided, declared=bool(plan.workloads)),
        failed_hooks={name: observation.failed_hooks(space.cluster, *pair) for name, pair in rendered.items()},
        leftover_hooks={
            name: observation.leftover_hooks(space.cluster, served, *pair) for name, pair in rendered.items()
        },
    )
    live = _manifests.added(live, space.cluster, plan, manifests)
    live = _supplies.added(live, space.cluster, plan.workloads, served)
    notes = [note for change in decided for note in change.prepared.notes]
    live = update.rehearse(space, plan, rendered, served, _standing.added(live, space, holdings, changing), manifests)
    space._vacant = _standing.vacant(space.cluster, served, evidence)
    situation = dataclasses.replace(
        situation,
        kubernetes=space.kubernetes,
        before=holdings.own,
        memo=facts.as_tree(),
        stack_name=space.stack,
        _owner=space._owner,
        _is_applying=space._is_applying,
        live=live,
        evidence=evidence,
        _manifests=manifests,
        _shipped={each.prepared.release.id: [crd["name"] for crd in each.prepared.survey["ships"]] for each in decided},
        fleets=[*fleets.survey(space, evidence), *fleets._unpaced(space, evidence)],
        images={change.prepared.release.id: change.prepared.survey["images"] for change in decided},
        _crds={
            change.prepared.release.id: {crd["name"]: crd["templated"] for crd in change.prepared.survey["ships"]}
            for change in decided
        },
        idle=[*situation.idle, *(key for change in decided for key in change.prepared.idle)],
        remarked=[note.key for note in notes if note.id == "misspelt-key"],
    )
    found += [*notes, *_image_check.findings(space, situation)]
    found += preparation._unsurveyed((change.prepared for change in ours), found)
    if runbook.needs_queues(situation):
        live = dataclasses.replace(live, queues=nats.queues(space.cluster, situation.wanted["nats"].namespace))
    grounds = _Grounds(served=served, setting=setting, decided=decided, manifests=manifests, facts=facts)
    return dataclasses.replace(situation, live=live), found, grounds
