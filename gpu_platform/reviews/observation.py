"""Reading what guards need. Nothing is read that this update gives no reason to."""

import collections
import dataclasses
from collections.abc import Collection, Iterable, Mapping

from .. import catalog
from .._ledger import exports, storage
from .._ledger import memory as memories
from ..cluster import capacity, client, conditions, crds, discovery, helm_records, hooks, kinds, namespaces, observed
from ..data import documents, trees
from ..diffs import masking, releases
from ..guards import fit, situation
from ..operations import status
from ..plans import whole
from ..releases import changes
from ..runs import workspace

# Its own pre-delete hook removes its custom resources.
_CLEANS_UP = ("nvca-operator",)


@dataclasses.dataclass(frozen=True)
class Holdings:
    own: dict[str, situation.Installed]
    foreign: frozenset[str]
    namespace_labels: dict[str, dict[str, str]]
    memory: memories.Memory = dataclasses.field(default_factory=lambda: memories.recall({}, "", {}))
    # By release, the other stack that it belongs to. One that a waiver takes from there is in `own` too.
    elsewhere: dict[str, str] = dataclasses.field(default_factory=dict)


def holdings(space: workspace.Workspace, plan: whole.Plan, previous: trees.Tree) -> Holdings:
    """Work out which of Helm's releases are this stack's."""
    planned = {release.id for release in plan.releases}
    ledgers, allow = storage.read_all(space.cluster), space.settings.allow
    taking = {
        owner: ledger.releases.keys() & (planned | exports.read(previous).listed.keys())
        for owner, ledger in ledgers.items()
        if memories.takeover(owner, space._owner) in allow
    }
    past = memories.recall(ledgers, space._owner, previous, taking=taking)
    ids = planned | past.own.releases.keys()
    space.read_histories(name.partition("/")[2] for name in ids)
    labels = {
        item["metadata"]["name"]: item["metadata"].get("labels", {})
        for item in space.cluster.items(kinds.NAMESPACE, metadata_only=True, labelSelector=namespaces.STACK_LABEL)
    }
    own, elsewhere = {}, {}
    for name in sorted(ids & space.histories.keys()):
        history, claim = space.histories[name], past.own.releases.get(name)
        record = history.baseline
        # With no ledger, a failed update has exported nothing, but it has marked the namespace.
        marked = labels.get(record.namespace, {}).items() >= namespaces.claim(space.stack).items()
        is_own = name in past.confirmed or (claim and claim.covers(history)) or (marked and record.by_pulumi)
        owner = past.owner_elsewhere(name, space.histories)
        if not (is_own or owner) and changes.recorded_digest(record):
            owner = memories.UNNAMED
        if owner and (name in planned or name in past.listed):
            elsewhere[name] = owner
        if owner:
            is_own = name in elsewhere and memories.takeover(owner, space._owner) in allow
        if is_own:
            own[name] = situation.Installed(
                name=record.name,
                namespace=record.namespace,
                chart=record.chart,
                version=record.version,
                values=record.values,
                revision=record.revision,
                deployed=bool(history.deployed),
                status=history.latest.status,
                skipped_hooks=hooks.skipped(space.cluster, history),
                _key=situation._key_of(name, claim.key if claim else None, plan),
            )
    workloads = set()
    if past.own.facts.nim or past.own.attempted.nim:
        for name, kind in {"NIMCache": kinds.NIM_CACHE, "NIMService": kinds.NIM_SERVICE}.items():
            workloads |= {observed.resource(name, item).name for item in space.cluster.items(kind, metadata_only=True)}
    past = dataclasses.replace(past, own=memories.surviving(past.own, own, workloads))
    return Holdings(own, frozenset(ids & space.histories.keys() - own.keys()), labels, past, elsewhere)


def observe(
    cluster: client.Client,
    held: Holdings,
    evidence: Mapping[str, releases.Evidence],
    served: Collection[str],
    installed: Mapping[str, trees.Tree] | None = None,
) -> observed.Cluster:
    """`installed` is the metadata of every CRD, if that was read already."""
    installed = crds.installed(cluster) if installed is None else installed
    operators = catalog.hazards().operators.releases
    apps = ",".join(facts.app for facts in operators.values() if facts.app)
    running = collections.defaultdict(list)
    for item in cluster.items(
        kinds.DEPLOYMENT, metadata_only=True, labelSelector=f"app.kubernetes.io/name in ({apps})"
    ):
        running[item["metadata"]["labels"]["app.kubernetes.io/name"]].append(observed.resource("Deployment", item))
    claims = cluster.items(kinds.VOLUME_CLAIM, "cassandra-system", metadata_only=True)
    always = observed.Cluster(
        kinds=frozenset(
            f"{name.split('/')[0] if name.count('/') == 2 else ''}/{name.split('/')[-1]}" for name in served
        ),
        crds={name: observed.resource("CRD", item) for name, item in installed.items()},
        namespace_labels=held.namespace_labels,
        namespaces_with_volumes=frozenset(claim["metadata"]["namespace"] for claim in claims),
        foreign_releases=held.foreign,
        operators=running,
    )
    if not evidence:
        return always

    upgraded = {name.partition("/")[0] for name, each in evidence.items() if each.diff.action == "upgrade"}
    return dataclasses.replace(
        always,
        storage_classes=_storage_classes(cluster.items(kinds.STORAGE_CLASS)),
        csi_drivers=frozenset(item["metadata"]["name"] for item in cluster.items(kinds.CSI_DRIVER, metadata_only=True))
        if "nvca-operator/nvca-operator" in evidence
        else None,
        nodes=capacity.nodes(cluster, with_room=any(map(fit.surging, evidence.values()))),
        workloads=status.workloads(cluster, upgraded),
        instances=_instances(cluster, evidence),
        dependants={
            name: _dependants(cluster, each.diff, held)
            for name, each in evidence.items()
            if each.diff.action == "remove" or (name in held.own and held.own[name]._is_addon)
        },
    )


def _instances(cluster: client.Client, evidence: Mapping[str, releases.Evidence]) -> dict[str, list[observed.Resource]]:
    """Return the objects of each CRD whose versions or schemas change."""
    found = {}
    for each in evidence.values():
        for current, target in each.crds:
            if current["spec"]["versions"] != target["spec"]["versions"]:
                found[current["metadata"]["name"]] = list(crds.instances(cluster, current))
    return found


def _storage_classes(items: Iterable[trees.Tree]) -> dict[str, bool]:
    """Whether each is the default."""
    default = ["metadata", "annotations", "storageclass.kubernetes.io/is-default-class"]
    return {item["metadata"]["name"]: trees.get(item, default) == "true" for item in items}


def _dependants(cluster: client.Client, diff: releases.Diff, held: Holdings) -> list[observed.Resource]:
    installed = held.own[diff.release]
    if installed.role in _CLEANS_UP:
        return []
    # A CRD that Helm deletes takes its objects along.
    names = {*diff._removed_crds, *(_operated(cluster, installed, held) if diff.action == "remove" else ())}
    return [item for crd in sorted(names) for item in crds.instances(cluster, cluster.get(kinds.CRD, crd))]


def _operated(cluster: client.Client, installed: situation.Installed, held: Holdings) -> Collection[str]:
    """Return the CRDs whose objects need this release."""
    if not installed._is_addon:
        operator = catalog.hazards().operators.releases.get(installed.role)
        return operator.crds if operator else ()
    known = catalog.addons().get(installed.chart)
    created = (each for each in held.memory.own.created if each.release == installed.id)
    names = {
        *(known.crds if known else ()),
        *(each.name for each in created if each.kind == "CustomResourceDefinition"),
        *helm_records._crd_names(cluster, installed.id, installed.revision),
    }
    # Many charts ship the Gateway API, which is no one operator's.
    return [name for name in names if name.partition(".")[2] not in catalog.crds().gateway_api.groups]


def failed_hooks(cluster: client.Client, change: changes.Change, evidence: releases.Evidence) -> dict[str, str]:
    """A release that went back by itself has no record of the hook, so the chart's hooks count too."""
    names = {item["metadata"].get("name") for item in evidence.after.values() if item["kind"] == "Job"}
    names |= (
        {hook["name"] for hook in change.history.latest.hooks if hook["kind"] == "Job"} if change.history else set()
    )
    secrets = masking.Secrets.of(change)
    return {
        job: secrets.scrub(log) for job, log in hooks.failed_jobs(cluster, change.prepared.release.namespace, names)
    }


def leftover_hooks(
    cluster: client.Client, served: Mapping[str, discovery.Served], change: changes.Change, evidence: releases.Evidence
) -> dict[str, str]:
    manifests = list(evidence.after.values())
    if change.history and not change.history.deployed:
        # It may be installed afresh, and the diff has only the hooks of an upgrade.
        for hook in hooks.install_only(change.history.latest):
            manifests += documents.load_manifests(hook["manifest"])
    return hooks.leftovers(cluster, served, change.prepared.release.namespace, manifests)


def pull_secrets(space: workspace.Workspace) -> dict[str, dict[str, bool]]:
    return {
        secret.name: {
            item["metadata"]["namespace"]: conditions.by_pulumi(item)
            for item in space.cluster.items(
                kinds.SECRET, metadata_only=True, fieldSelector=f"metadata.name={secret.name}"
            )
        }
        for secret in space.settings.pull_secrets
    }
