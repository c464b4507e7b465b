"""Recording an existing install in a stack: its config, its secrets and its state."""

import dataclasses
import datetime

from gpu_platform._ledger import lock, model, storage
from gpu_platform.adoption import _pools
from gpu_platform.adoption import proposal as proposals
from gpu_platform.cluster import crds
from gpu_platform.data import trees
from gpu_platform.diffs import releases
from gpu_platform.files import cache
from gpu_platform.plans import memo, whole
from gpu_platform.problems import errors
from gpu_platform.reviews import review
from gpu_platform.rollouts import _driver_pod_inputs
from gpu_platform.settings import _table, parsing
from gpu_platform.settings import stack as stack_settings

from . import config_file, stack, state, transition


@dataclasses.dataclass(frozen=True)
class Adoption:
    proposal: proposals.Proposal
    # What the stack's outputs would be, had it installed these releases.
    outputs: trees.Tree
    # The review of the first update after the adoption.
    reviewed: review.Review
    original: bytes = dataclasses.field(repr=False)

    @property
    def diffs(self) -> list[releases.Diff]:
        return [diff for diff in self.reviewed.diffs if diff.release in self.proposal.records]

    @property
    def changes_driver(self) -> bool:
        """Whether the first update changes the driver pods. The operator replaces them, so no diff lists them."""
        for diff in self.diffs:
            for changed in diff.changed:
                if not changed.name.startswith("ClusterPolicy "):
                    continue
                if any(_driver_pod_inputs.goes_into_the_pod(edit.path) for edit in changed.fields):
                    return True
        return False


def plan(chosen: stack.Stack, cluster: trees.Tree, given: proposals.Given) -> Adoption:
    """Plan the adoption without changing anything. `cluster` is merged over the config's `cluster` key."""
    original = config_file._content(chosen.file)
    config = trees.merge(chosen._config.raw(), {"cluster": cluster} if cluster else {})
    shared = {key: value for key, value in config.items() if key not in _table.top_keys()}
    start = chosen.workspace(shared)
    if chosen._exports().other_cluster(start.cluster_uid):
        raise errors.PlatformError(
            "The context leads to another cluster than this stack's. Create a separate stack for that cluster."
        )
    proposal = proposals.Proposal(start, config, given, state.releases(chosen.export()))
    if not proposal.keys:
        nothing = "The cluster has no release left for this stack to take over."
        raise errors.PlatformError("\n  ".join([nothing, *proposal.notes]))
    chosen._config.rewritten(proposal.config)  # This raises if a shared setting would change, in a dry run too.
    # The memo says nothing of add-ons.
    built_in = {key: proposal.config[key] for key in proposal.keys if not _table.is_addon(key)}
    adopted = whole.plan(parsing.parse(shared | built_in), chosen.root)
    listed = {
        name: {"chart": record.chart, "version": record.version, "revision": record.revision, "status": record.status}
        for name, record in proposal.records.items()
    }
    outputs = {"releases": listed, "memo": memo.of(adopted), "clusterUid": start.cluster_uid}
    reviewed = chosen.review(proposal.space(), trees.merge(chosen.outputs(), outputs))
    # `carry_out` hands the pools' NVIDIADrivers to the release.
    ours = ("already-installed", "gpuOperator", "NVIDIADriver")
    findings = [each for each in reviewed.findings if (each.id, each.key, each.found.split()[0]) != ours]
    reviewed = dataclasses.replace(reviewed, findings=findings)
    return Adoption(proposal, outputs, reviewed, original)


def carry_out(chosen: stack.Stack, adoption: Adoption) -> None:
    """Write the config, the ledger and the state. The state comes last, so an interrupted run can be repeated."""
    proposal, space = adoption.proposal, adoption.proposal.space()
    with cache.scratch() as scratch:
        (sealed := scratch / chosen.file.name).write_bytes(adoption.original)
        for name, text in proposal.ring.new.items():
            key = f"{stack_settings.PROJECT}:secrets.{name}"
            # Pulumi drops one final newline.
            chosen.config(sealed, "set", "--secret", "--path", key, stdin=f"{text}\n")
        secrets = {key: value for key, value in chosen._config_in(sealed).raw().items() if key == "secrets"}
        # Pulumi drops comments, so its copy is used only if it has set up the encryption.
        base = chosen.file if config_file.header(chosen.file) == config_file.header(sealed) else sealed
        transition.replace_file(chosen, adoption.original, chosen._config_in(base).rewritten(proposal.config | secrets))
    for diff in adoption.diffs:
        if diff.chart == "cert-manager":
            for added in diff.added:
                if added.startswith("CustomResourceDefinition "):
                    crds.give_to_release(space.cluster, added.split()[1], diff.release)
    if "gpuOperator" in proposal.keys and trees.get(proposal.config, "gpuOperator.pools"):
        _pools.give_to_release(space.cluster, space.settings)
    exported = chosen._started_state()
    protected = {name: name in (_facts(adoption).protected or ()) for name in proposal.records}
    with lock.held(space.cluster, space._owner) as now:
        storage.change(space.cluster, space._owner, lambda ledger: _with_adopted(ledger, adoption, now))
        chosen.replace_state(state.with_adopted(exported, chosen.name, space.access, protected, adoption.outputs))


def _facts(adoption: Adoption) -> model.Facts:
    return model.Facts.model_validate(adoption.outputs["memo"])


def _with_adopted(ledger: model.Ledger, adoption: Adoption, now: datetime.datetime) -> model.Ledger:
    parts, records = adoption.reviewed.plan.parts, adoption.proposal.records
    keys: dict[str, str] = {}
    for key, part in parts.items():
        keys |= {release.id: key for release in part.releases}
    claims = {
        name: model.Claim(key=keys.get(name), since=now, first_deployed=each._first_deployed, revision=each.revision)
        for name, each in records.items()
    }
    facts, adopted = ledger.facts, _facts(adoption)
    for key in model.PARTS.keys() & adoption.proposal.keys:
        facts = facts.with_part(key, adopted.part(key))
    return ledger.but(releases=ledger.releases | claims, facts=facts)
