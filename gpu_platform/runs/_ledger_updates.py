"""What an update writes in the ledger. Claims come before the work and facts after it, so it may die at any point."""

import datetime
from collections.abc import Collection, Iterable, Mapping, Sequence

from .._ledger import lock, memory, model, proof, storage
from ..cluster import client, discovery, helm_records
from ..data import trees
from ..files import cache
from ..plans import memo, whole
from ..settings import stack as stack_settings
from . import workspace

# They say where and how an update runs, and not what it deploys.
_NOT_DEPLOYED = {"cluster", "deployments", "promotion", "verify", "allow", "consent"}


def digest(settings: stack_settings.Stack) -> str:
    """It tells which update in history a cluster was last given. Secrets are tokens here."""
    return cache.fingerprint(settings.model_dump(mode="json", exclude_unset=True, exclude=_NOT_DEPLOYED))[:16]


def stepped(past: memory.Memory, plan: whole.Plan) -> dict[str, trees.Tree]:
    """Return the facts that need a step to record them. A part gets one when its facts first change."""
    wanted = model.Facts.model_validate(memo.of(plan))
    parts = {key: wanted.part(key) for key in model.PARTS if key in plan.parts}
    return {key: part for key, part in parts.items() if key in past.own.stepped or part != past.own.facts.part(key)}


def begin(
    space: workspace.Workspace,
    plan: whole.Plan,
    past: memory.Memory,
    *,
    own: Collection[str],
    waivers: Mapping[str, str],
    permits: Mapping[str, list[model.Permit]],
    now: datetime.datetime,
) -> None:
    """Claim the plan's releases. `own` are the stack's that exist. The caller holds the lock."""
    _take_from_others(space, {*own, *(release.id for release in plan.releases)}, past)
    keys = {release.id: key for key, part in plan.parts.items() for release in part.releases}
    ledger = claiming(space, past.own, own, now, keys)
    # An uninstall takes the evidence with it.
    unsettled = [n for n in own if n not in keys or not _is_settled(past.ledgers.get(ledger.stack), n, space)]
    created = proof.gathered(space.cluster, ledger, [space.histories[name].baseline for name in unsettled])
    claims = {name: claim for name, claim in ledger.releases.items() if name in own}
    for name in keys.keys() - set(own):
        earlier = ledger.releases.get(name)
        # What a failed install left is ours too.
        since = earlier.since if earlier and earlier.since and not earlier.revision else now
        claims[name] = model.Claim(key=keys[name], since=since)
    steps, attempted = stepped(past, plan), ledger.attempted
    for key, part in steps.items():
        attempted = attempted.with_part(key, part if part != ledger.facts.part(key) else {})
    begun = ledger.but(
        config=digest(plan.settings),
        releases=claims,
        created=created,
        attempted=attempted,
        stepped=sorted(steps),
        waivers=dict(waivers),
        permits=dict(permits),
    )
    storage.change(space.cluster, begun.stack, lambda _: begun)


def claiming(
    space: workspace.Workspace,
    ledger: model.Ledger,
    own: Collection[str],
    now: datetime.datetime,
    keys: Mapping[str, str],
) -> model.Ledger:
    """Return the ledger with a whole claim on each of these releases, which exist and are the stack's."""
    claims = {name: ledger.releases.get(name, model.Claim()) for name in own}
    is_dated = all(claim.since for claim in claims.values())
    installed = {} if is_dated else helm_records._installed_by_pulumi(space.cluster)
    for name, claim in claims.items():
        latest = space.histories[name].latest
        is_same_install = claim.first_deployed in (None, latest._first_deployed)
        claims[name] = claim.but(
            key=keys.get(name, claim.key),
            since=claim.since or installed.get(name, now),
            first_deployed=latest._first_deployed,
            revision=claim.revision if is_same_install else None,
        )
    return ledger.but(releases=ledger.releases | claims)


def proven(
    space: workspace.Workspace, ledger: model.Ledger, records: Sequence[helm_records.Record], now: datetime.datetime
) -> model.Ledger:
    """Return the ledger with proof of all that these releases of the stack have created."""
    ledger = claiming(space, ledger, [record.id for record in records], now, {})
    return ledger.but(created=proof.gathered(space.cluster, ledger, records))


def secure(space: workspace.Workspace, records: Sequence[helm_records.Record], now: datetime.datetime) -> None:
    """Write that down, before their records go."""
    if records:
        storage.change(space.cluster, space._owner, lambda ledger: proven(space, ledger, records, now))


def _is_settled(stored: model.Ledger | None, name: str, space: workspace.Workspace) -> bool:
    claim = stored.releases.get(name) if stored else None
    return bool(claim and claim.revision == space.histories[name].latest.revision)


def _take_from_others(space: workspace.Workspace, names: Collection[str], past: memory.Memory) -> None:
    """Guards have refused each release that is really another's, so these claims are void or were given up."""
    stack, fresh = past.own.stack, storage.read_all(space.cluster)
    if fresh.get(stack) != past.ledgers.get(stack):
        raise lock.busy(f"another run of {stack} has written while this one was being planned")
    rivals = [other for other in fresh.values() if other.stack != stack and other.without(names) != other]
    for other in rivals:
        lock.require_free(space.cluster, other.stack)
        if other != past.ledgers.get(other.stack):
            raise lock.busy(f"{other.stack} has claimed some of these releases while this run was being planned")
    for other in rivals:
        storage.change(space.cluster, other.stack, lambda ledger: ledger.without(names))


def declare(space: workspace.Workspace, objects: Sequence[model.Declared], intents: Iterable[model.Created]) -> None:
    """Add what the update is to make besides releases. An object that it drops stays listed until it is gone."""
    new = list(intents)

    def edit(ledger: model.Ledger) -> model.Ledger:
        names = {(each.type, each.id) for each in objects}
        dropped = [each for each in ledger.objects if (each.type, each.id) not in names]
        served = discovery.served(space.cluster) if dropped else {}
        staying = [each for each in dropped if live(space.cluster, served, each)]
        made = {(each.plural, each.id): each for each in (*ledger.created, *new)}
        return ledger.but(objects=[*objects, *staying], created=list(made.values()))

    storage.change(space.cluster, space._owner, edit)


def live(cluster: client.Client, served: Mapping[str, discovery.Served], wanted: model.Object) -> trees.Tree | None:
    entry = served.get(f"{wanted.api_version}/{wanted.kind}")
    return cluster.get(entry.kind, wanted.name, wanted.namespace) if entry else None


def settle(cluster: client.Client, stack: str, key: str, part: trees.Tree) -> None:
    """Record that a part's facts are in force."""

    def edit(ledger: model.Ledger) -> model.Ledger:
        return ledger.but(facts=ledger.facts.with_part(key, part), attempted=ledger.attempted.with_part(key, {}))

    storage.change(cluster, stack, edit)


def finish(space: workspace.Workspace, plan: whole.Plan) -> model.Ledger:
    """Record what became of the releases, by Helm's records. It is right after a failure too."""
    cluster = space.cluster

    def edit(ledger: model.Ledger) -> model.Ledger:
        newest = helm_records._newest_revisions(cluster)
        # One that is about to be uninstalled was looked at when the update began.
        claimed = {release.id for release in plan.releases} & ledger.releases.keys() & newest.keys()
        due = {name for name in claimed if newest[name] != ledger.releases[name].revision}
        histories = helm_records.read(cluster, {name.partition("/")[2] for name in due})
        ours = {name: histories[name] for name in due & histories.keys() if histories[name].latest.by_pulumi}
        claims = {name: _seen(ledger.releases[name], history) for name, history in ours.items()}
        ledger = ledger.but(releases=ledger.releases | claims)
        ledger = ledger.but(created=proof.gathered(cluster, ledger, [each.baseline for each in ours.values()]))
        # Facts that no release or workload stands behind end with their config.
        kept = {*plan.parts, *(claim.key for claim in ledger.releases.values())}
        kept |= {"nim"} if ledger.facts.nim and ledger.facts.nim.caches else set()
        keys = [key for key in model.PARTS if key in kept]
        is_rebuilt = ledger.attempted == model.Facts() and all(claim.revision for claim in ledger.releases.values())
        restored = None if is_rebuilt else ledger.restored
        return ledger.but(facts=ledger.facts.only(keys), attempted=ledger.attempted.only(keys), restored=restored)

    return storage.change(cluster, space._owner, edit)


def _seen(claim: model.Claim, history: helm_records.History) -> model.Claim:
    latest = history.latest
    revision = latest.revision if latest.status == "deployed" else claim.revision
    return claim.but(first_deployed=latest._first_deployed, revision=revision)
