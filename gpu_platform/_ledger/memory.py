"""What a stack knows of its past: its ledger, or its outputs where it has none, against the other stacks' ledgers."""

import dataclasses
from collections.abc import Collection, Mapping

from ..cluster import helm_records
from ..data import trees
from . import exports, model

# The owner of a release that this program deployed before it kept ledgers.
UNNAMED = "unnamed"
Histories = Mapping[str, helm_records.History]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Memory:
    # As stored, by stack.
    ledgers: Mapping[str, model.Ledger]
    # This stack's, with what its outputs add and what it may take over.
    own: model.Ledger
    # The releases of its outputs.
    listed: frozenset[str]
    # Those of them that were seen to exist.
    confirmed: frozenset[str]
    # False if it has only outputs, and a failed update has spoilt their `memo`.
    has_facts: bool = True
    # Whether the ledger has moved on since the outputs were written.
    is_ahead: bool = False

    @property
    def others(self) -> list[model.Ledger]:
        return [ledger for stack, ledger in self.ledgers.items() if stack != self.own.stack]

    def owner_elsewhere(self, release: str, histories: Histories) -> str | None:
        """The other stack that this release belongs to."""
        for other in self.others:
            claim = other.releases.get(release)
            if claim and release in histories and claim.covers(histories[release]):
                return other.stack
        return None

    def changed_by_hand(self, release: str, histories: Histories) -> helm_records.Record | None:
        """Its latest revision, if someone's own Helm made that while the release was ours."""
        claim, history = self.own.releases.get(release), histories.get(release)
        if not claim or not history or history.latest.by_pulumi or history.latest._is_stub:
            return None
        is_same_install = claim.first_deployed in (None, history.latest._first_deployed)
        return None if is_same_install and claim.revision == history.latest.revision else history.latest


def describe(record: helm_records.Record) -> str:
    # A description is free text, which may quote a value.
    kind = "a rollback" if record.description.startswith("Rollback to ") else "an upgrade"
    when = f"{record.started:%Y-%m-%d %H:%M %z}"
    return f"revision {record.revision} ({kind}, to {record.version}, at {when})"


def takeover(owner: str, stack: str) -> str:
    """The waiver that moves releases from one stack to another."""
    return f"other-stack:{owner}..{stack}"


def recall(
    ledgers: Mapping[str, model.Ledger],
    stack: str,
    outputs: trees.Tree,
    *,
    taking: Mapping[str, Collection[str]] | None = None,
) -> Memory:
    """Put together what the stack knows. `taking` are the releases that it may take over, by their owner.

    A program that gives only the stack's short name keeps no ledger, so its outputs are the newer.
    """
    is_full_name = stack.count("/") == 2
    namesakes = [name for name in ledgers if name == stack or (not is_full_name and name.endswith(f"/{stack}"))]
    own = ledgers[namesakes[0]] if len(namesakes) == 1 else model.Ledger(stack=stack)
    last = exports.read(outputs)
    exported, releases = last.facts, last.revisions
    is_kept = is_full_name and own.config is not None
    if not is_kept:
        adopted = {name: own.releases[name].but(revision=releases[name]) for name in own.releases.keys() & releases}
        own = own.but(facts=exported or model.Facts(), attempted=model.Facts(), releases=own.releases | adopted)
    own = own.but(releases={name: model.Claim(revision=number) for name, number in releases.items()} | own.releases)
    for owner, names in (taking or {}).items():
        own = own.taking(ledgers[owner], names)
    return Memory(
        ledgers=ledgers,
        own=own,
        listed=frozenset(releases),
        confirmed=frozenset(last.confirmed),
        has_facts=is_kept or exported is not None,
        is_ahead=is_kept and any(own.facts.part(key) != (exported or model.Facts()).part(key) for key in own.stepped),
    )


def surviving(ledger: model.Ledger, releases: Collection[str], workloads: Collection[str]) -> model.Ledger:
    """Drop the facts of what is gone. `pulumi destroy` runs no program, and an update deletes after it has ended.

    `releases` and the NIM `workloads` are those that exist.
    """
    claimed = {claim.key for claim in ledger.releases.values()}
    present = {claim.key for name, claim in ledger.releases.items() if name in releases}
    keys = [key for key in model.PARTS if key in present or key not in claimed]

    def pruned(facts: model.Facts) -> model.Facts:
        if not (nim := facts.nim):
            return facts.only(keys)
        caches = {name: digest for name, digest in nim.caches.items() if f"NIMCache {name}" in workloads}
        services = {name: digest for name, digest in nim.services.items() if f"NIMService {name}" in workloads}
        return facts.only(keys).but(nim=nim.but(caches=caches, services=services))

    return ledger.but(facts=pruned(ledger.facts), attempted=pruned(ledger.attempted))


def for_guards(ledger: model.Ledger, wanted: model.Facts) -> model.Facts:
    """What is in force, with whatever an unfinished update may have set up that a guard would defend."""
    done, begun = ledger.facts, ledger.attempted

    def both(one: list[str] | None, other: list[str] | None) -> list[str] | None:
        return one if other is None else list(dict.fromkeys([*(one or []), *other]))

    nim = done.nim
    if begun.nim:
        # A cache that was never seen to finish is protected, and may still be corrected.
        newest = wanted.nim.caches if wanted.nim else {}
        unfinished = {name: newest.get(name, digest) for name, digest in begun.nim.caches.items()}
        nim = nim or model.Nim()
        nim = nim.but(protect=nim.protect or begun.nim.protect, caches=unfinished | nim.caches)
    return done.but(
        gpu_operator=done.gpu_operator or begun.gpu_operator,
        nim=nim,
        gateway=done.gateway or begun.gateway,
        protected=both(done.protected, begun.protected),
        protected_passwords=both(done.protected_passwords, begun.protected_passwords),
        registration=done.registration or begun.registration,
    )
