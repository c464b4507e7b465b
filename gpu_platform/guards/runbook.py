"""NVIDIA's upgrade runbooks: no step may be skipped, and each has its preconditions."""

from collections.abc import Iterator

from .. import catalog
from .._ledger import model as ledger
from ..data import trees, versions
from ..nvcf import products, runbooks
from ..problems.findings import Finding
from .situation import Situation


def _taking(situation: Situation) -> tuple[runbooks.Runbook, runbooks.Step] | None:
    """The step that this update amounts to. A plain change of version is the last one."""
    nvcf = situation.settings.nvcf
    runbook = runbooks.find(situation.product_before("control"), situation.product_after("control"))
    steps = runbook.through(nvcf.step or runbooks.FINISH) if runbook and nvcf else ()
    return (runbook, steps[-1]) if runbook and steps else None


def _reached(runbook: runbooks.Runbook, control: ledger.Plane) -> list[str]:
    """The steps that a control plane's outputs say it has taken."""
    if versions.parse(control.version or "0") >= runbook.goal:
        return runbook.names
    last = control.upgrade.step if control.upgrade and control.upgrade.to == runbook.goal else None
    return [step.name for step in runbook.through(last)]


def _in_force(situation: Situation, runbook: runbooks.Runbook, step: runbooks.Step) -> bool:
    """An update with --target records a step that it did not take, so the releases must agree."""
    for release in situation.plan.parts["nvcf"].releases:
        was = situation.was(release.role)
        if was and runbook.has_moved(release, step.name) and was.version != release.chart.version:
            return False
    moved_on = _mode(situation, before=True) == "versioned" and bool(step.environment)
    return not (step.replaces_openbao and situation.live and situation.live.openbao.outdated and not moved_on)


def _mode(situation: Situation, *, before: bool) -> str | None:
    was = situation.was("openbao-server")
    if before:
        values = was.values if was else {}
    else:
        # The environment is the goal's, and the release may still be the previous version's.
        is_whole = situation.plan.parts["nvcf"].complete
        values = situation.wanted["openbao-server"].values if is_whole else situation.values("openbao-server")
    mode: str | None = trees.get(values, runbooks.MODE)
    return mode


def skipped_step(situation: Situation) -> Iterator[Finding]:
    nvcf, start = situation.settings.nvcf, situation.product_before("control")
    if nvcf and nvcf.previous and (situation.live or start):
        named = runbooks.find(nvcf.previous.version, nvcf.version)
        if named and not ((taking := _taking(situation)) and taking[0].steps == named.steps):
            yield Finding(
                id="nvcf-runbook",
                key="nvcf.previous.version",
                found=f"found {nvcf.previous.version}, and the control plane is {start or 'not installed'}",
                allowed="the version that is installed",
                next_step=f"correct it, or {named.command(runbooks.FINISH)}",
            )
            return
    if not (taking := _taking(situation)):
        return
    runbook, step = taking
    done, needed = _reached(runbook, situation._facts.plane("nvcf")), runbook.before(step.name)
    missing = [each for each in needed if each.name not in done]
    missing = missing or [each for each in needed[-1:] if not _in_force(situation, runbook, each)]
    if missing:
        yield Finding(
            id="nvcf-runbook",
            key="nvcf.step",
            found=f"the step `{missing[0].name}` from {runbook.start} to {runbook.goal} is not done",
            allowed=f"one update for each of NVIDIA's steps: {' -> '.join(runbook.names)}",
            next_step=f"`gpuctl upgrade nvcf --to {runbook.goal}` walks them; or: {runbook.command(missing[0].name)}",
            subject=f"nvcf:{runbook.start}..{runbook.goal}:{step.name}",
        )


def plane_order(situation: Situation) -> Iterator[Finding]:
    start = situation.product_before("compute")
    control = situation._remote or situation._facts.nvcf
    if control and (runbook := runbooks.find(start, situation.product_after("compute"))):
        done = _reached(runbook, control)
        if missing := [step.name for step in runbook.before(runbooks.COMPUTE) if step.name not in done]:
            yield Finding(
                id="plane-order",
                key="nvca.version",
                found=f"the compute plane would go to {runbook.goal} before the control plane's step `{missing[0]}`",
                allowed=f"this order, an update each: {' -> '.join(runbook.names)}",
                next_step=f"keep {start} for now; `gpuctl upgrade nvcf --to {runbook.goal}` moves both planes",
                subject=f"nvca:{start}..{runbook.goal}",
            )
    if not (taking := _taking(situation)) or not _follows_compute(*taking):
        return
    runbook, step = taking
    planes = {**situation.gpu_stacks, **({"this stack": start} if situation.settings.nvca else {})}
    if behind := [name for name, version in planes.items() if version and versions.parse(version) < runbook.goal]:
        yield Finding(
            id="plane-order",
            key="nvcf.step",
            found=f"`{step.name}` comes after the compute plane, which is not at {runbook.goal} in {', '.join(behind)}",
            allowed=f"this order, an update each: {' -> '.join(runbook.names)}",
            next_step=f"deploy nvca.version {runbook.goal} there first",
            subject=f"nvcf:{runbook.start}..{runbook.goal}",
        )


def _follows_compute(runbook: runbooks.Runbook, step: runbooks.Step) -> bool:
    return runbook.through(step.name)[-2:][0].name == runbooks.COMPUTE


def manual_step(situation: Situation) -> Iterator[Finding]:
    nvcf, taking = situation.settings.nvcf, _taking(situation)
    if not nvcf or "nvcf" not in situation.plan.parts:
        return
    names = []
    if taking:
        cassandra = situation.was("cassandra")
        applies = {
            "replication": True,
            "grow-cassandra": cassandra and str(trees.get(cassandra.values, "cassandra.replicaCount")) == "1",
        }
        if trees.get(nvcf.environment, "highAvailability.mode") != "none":
            names += [name for name in taking[1].manual if applies[name]]
        names += ["gpu-clusters"] * (_follows_compute(*taking) and not (situation.settings.nvca or nvcf.gpu_stacks))
    if situation.live and situation.was("openbao-server") and runbooks.replaces_openbao(nvcf):
        state = situation.live.openbao
        names += ["single-openbao"] if state.members == 1 else ["openbao-token"] * (not state.has_root_token)
    for name in names:
        facts = catalog.runbooks().manual[name]
        yield Finding(
            id="manual-step",
            key="nvcf.step" if taking else "nvcf.replaceOpenBaoPods",
            found=facts.found,
            allowed="this update with a waiver, as your word that you see to it",
            next_step=facts.procedure,
            subject=f"{name}@{situation.product_after('control')}",
        )


def old_pins(situation: Situation) -> Iterator[Finding]:
    nvcf, taking = situation.settings.nvcf, _taking(situation)
    if not nvcf or not taking:
        return
    goal = taking[0].goal
    product = catalog.nvcf().products.get(goal)
    shipped = product.control if product else {}
    for name, override in nvcf.releases.items():
        newer = shipped.get(name, products.UNKNOWN)
        if override.version and newer != products.UNKNOWN and versions.parse(override.version) < versions.parse(newer):
            yield Finding(
                id="old-pin",
                key=f"nvcf.releases.{name}.version",
                found=f"would keep {name} at {override.version}, while the rest moves to NVCF {goal}",
                allowed=f"{newer} or newer",
                next_step="remove it",
                subject=f"{name}:{override.version}@{goal}",
            )
    pinned = {"environment": nvcf.environment, "releases": {n: {"values": o.values} for n, o in nvcf.releases.items()}}
    if tags := [trees.spell(path) for path, tag in trees.leaves(pinned) if tag and path[-2:] == ("image", "tag")]:
        yield Finding(
            id="old-pin",
            severity="warning",
            key=f"nvcf.{tags[0]}",
            found=f"{len(tags)} image tags are pinned, and win over those of NVCF {goal}: {', '.join(tags[:5])}",
            allowed="pins that are meant for the new version",
            next_step="remove those that are left from the old one",
        )


def _drains(situation: Situation) -> bool:
    """Once NATS has been upgraded, nothing is left to lose."""
    taking, was, nats = _taking(situation), situation.was("nats"), situation.wanted.get("nats")
    if not (taking and was and nats and taking[1].drain):
        return False
    runbook, step = taking
    has_moved = step.name == runbooks.FINISH or runbook.has_moved(nats, step.name)
    return not has_moved or was.version != nats.chart.version


def needs_queues(situation: Situation) -> bool:
    nats = situation.wanted.get("nats")
    evidence = situation.evidence.get(nats.id) if nats else None
    return _drains(situation) or bool(evidence and "StatefulSet nats" in evidence.diff.restarts)


def nats_drain(situation: Situation) -> Iterator[Finding]:
    start, staged = situation.product_before("control"), _drains(situation)
    if staged and start and not versions.same(situation.settings.consent.callers_paused or "", start):
        yield Finding(
            id="nats-drain",
            # Like the backup, it belongs just before the update.
            severity="error" if situation.live else "warning",
            key="consent.callersPaused",
            found="NATS will restart and lose the work in its queues, and nothing says that callers are stopped",
            allowed=f"{start}, once no new request or task is submitted and running tasks have ended",
            next_step=f"stop them, then run: pulumi config set --path consent.callersPaused {start}",
        )
    if not situation.live or not (queues := situation.live.queues) or not (was := situation.was("nats")):
        return
    waiting = [f"{count} in {name}" for name, count in queues.messages.items() if count]
    if waiting or queues.doubt:
        yield Finding(
            id="nats-drain",
            severity="error" if waiting or staged else "warning",
            key="nvcf.releases.nats",
            found=f"a restart of NATS would lose messages: {', '.join(waiting[:5])}"
            if waiting
            else f"NATS will restart, and is not known to be drained: {str(queues.doubt).rstrip('.')}",
            allowed="no message in any memory stream, on every server",
            next_step="keep callers stopped until the queues are empty; port 8222 shows them at /jsz?streams=true",
            subject=f"{was.id}@{was.revision}",
        )


def openbao_bridge(situation: Situation) -> Iterator[Finding]:
    was = situation.was("openbao-server")
    if not situation.live or not was or not was.deployed or "openbao-server" not in situation.wanted:
        return
    old, new = _mode(situation, before=True), _mode(situation, before=False)
    jumps, undoes = new == "versioned" and old not in ("bridge", new), old == "versioned" and new != old
    if jumps or undoes:
        yield Finding(
            id="openbao-bridge",
            key=f"nvcf.environment.{runbooks.MODE}",
            found=f"goes from {old or 'unset'} to {new or 'unset'}, after which JWT mounts may not load their plugin",
            allowed="unset, then bridge with every pod replaced, then versioned for good",
            next_step="take the runbook's step `bridge` first" if jumps else "set it to versioned",
            subject=f"{old}..{new}".lower(),
        )


def held_data(situation: Situation) -> Iterator[Finding]:
    nvcf, start = situation.settings.nvcf, situation.product_before("control")
    if not nvcf or not nvcf.hold or not (situation.live or start):
        return
    installed = situation._facts.plane("nvcf").held or start
    if not versions.same(nvcf.hold.version, installed or ""):
        yield Finding(
            id="held-data",
            key="nvcf.hold.version",
            found=f"found {nvcf.hold.version}, and Cassandra, OpenBao and NATS are {installed or 'not installed'}",
            allowed="the version that they have",
            next_step="correct it, or remove nvcf.hold",
        )
    else:
        yield Finding(
            id="held-data",
            severity="warning",
            key="nvcf.hold",
            found=f"the services of {nvcf.version} run on the Cassandra, OpenBao and NATS of {installed}, "
            "which NVIDIA has not tested",
            allowed="this for as long as it takes to mend the upgrade",
            next_step=f"gpuctl upgrade nvcf --to {installed}",
        )


GUARDS = (skipped_step, plane_order, manual_step, old_pins, nats_drain, openbao_bridge, held_data)
