"""NVIDIA's upgrade runbooks: no step may be skipped, and each has its preconditions."""

from collections.abc import Iterator

from .. import catalog
from .._ledger import model as ledger
from ..data import trees, versions
from ..nvcf import products, runbooks
from ..problems import _wording
from ..problems.findings import Finding
from .situation import Situation


def _current_step(situation: Situation) -> tuple[runbooks.Runbook, runbooks.Step] | None:
    """Return the runbook and the step that this update amounts to. A plain change of version is the last step."""
    nvcf = situation.settings.nvcf
    runbook = runbooks.find(situation.product_before("control"), situation.product_after("control"))
    steps = runbook.through(nvcf.step or runbooks.FINISH) if runbook and nvcf else ()
    return (runbook, steps[-1]) if runbook and steps else None


def _reached(runbook: runbooks.Runbook, control: ledger.Plane) -> list[str]:
    """Return the names of the steps that a control plane's outputs say it has taken."""
    if versions.parse(control.version or "0") >= runbook.goal:
        return runbook.names
    last = control.upgrade.step if control.upgrade and control.upgrade.to == runbook.goal else None
    return [step.name for step in runbook.through(last)]


def _in_force(situation: Situation, runbook: runbooks.Runbook, step: runbooks.Step) -> bool:
    """Tell whether the releases show that a step was taken. An update with --target records one that was not."""
    for release in situation.plan.parts["nvcf"].releases:
        was = situation.was(release.role)
        if was and runbook.has_moved(release, step.name) and was.version != release.chart.version:
            return False
    moved_on = _mode(situation, before=True) == "versioned" and bool(step.environment)
    return not (step.replaces_openbao and situation.live and situation.live.openbao.outdated and not moved_on)


def _mode(situation: Situation, *, before: bool) -> str | None:
    """Return the mode of OpenBao's JWT plugin, before or after this update."""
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
    """Prevent a skipped step of NVIDIA's runbook, whose order protects NVCF's data and running functions."""
    nvcf, start = situation.settings.nvcf, situation.product_before("control")
    if nvcf and nvcf.previous and (situation.live or start):
        named = runbooks.find(nvcf.previous.version, nvcf.version)
        if named and not ((current := _current_step(situation)) and current[0].steps == named.steps):
            yield Finding(
                id="nvcf-runbook",
                key="nvcf.previous.version",
                found=f"the config upgrades from {nvcf.previous.version}, "
                f"and the control plane is {start or 'not installed'}",
                next_step=f"Set nvcf.previous.version to the installed version, or {named.command(runbooks.FINISH)}.",
            )
            return
    if not (current := _current_step(situation)):
        return
    runbook, step = current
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
    """Prevent one NVCF plane from being upgraded out of turn, which can stop functions from being deployed."""
    start = situation.product_before("compute")
    control = situation._remote or situation._facts.nvcf
    if control and (runbook := runbooks.find(start, situation.product_after("compute"))):
        done = _reached(runbook, control)
        if missing := [step.name for step in runbook.before(runbooks.COMPUTE) if step.name not in done]:
            yield Finding(
                id="plane-order",
                key="nvca.version",
                found=f"the compute plane would go to {runbook.goal} before the control plane's step `{missing[0]}`",
                allowed=f"one update for each of NVIDIA's steps: {' -> '.join(runbook.names)}",
                next_step=f"Keep nvca.version at {start} for now. "
                f"`gpuctl upgrade nvcf --to {runbook.goal}` moves both planes in the right order.",
                subject=f"nvca:{start}..{runbook.goal}",
            )
    if not (current := _current_step(situation)) or not _follows_compute(*current):
        return
    runbook, step = current
    planes = dict(situation.gpu_stacks)
    if situation.settings.nvca:
        planes["this stack"] = start
    if behind := [name for name, version in planes.items() if version and versions.parse(version) < runbook.goal]:
        yield Finding(
            id="plane-order",
            key="nvcf.step",
            found=f"the step `{step.name}` comes after the compute plane's upgrade, "
            f"and that plane is not at {runbook.goal} in {', '.join(behind)}",
            allowed=f"one update for each of NVIDIA's steps: {' -> '.join(runbook.names)}",
            next_step=f"First deploy nvca.version {runbook.goal} in {', '.join(behind)}.",
            subject=f"nvcf:{runbook.start}..{runbook.goal}",
        )


def _follows_compute(runbook: runbooks.Runbook, step: runbooks.Step) -> bool:
    return runbook.through(step.name)[-2:][0].name == runbooks.COMPUTE


def manual_step(situation: Situation) -> Iterator[Finding]:
    """Prevent an upgrade step that needs work by hand from running before someone has taken that work on."""
    nvcf, current = situation.settings.nvcf, _current_step(situation)
    if not nvcf or "nvcf" not in situation.plan.parts:
        return
    names = []
    if current:
        cassandra = situation.was("cassandra")
        applies = {
            "replication": True,
            "grow-cassandra": cassandra and str(trees.get(cassandra.values, "cassandra.replicaCount")) == "1",
        }
        if trees.get(nvcf.environment, "highAvailability.mode") != "none":
            names += [name for name in current[1].manual if applies[name]]
        if _follows_compute(*current) and not (situation.settings.nvca or nvcf.gpu_stacks):
            names.append("gpu-clusters")
    if situation.live and situation.was("openbao-server") and runbooks.replaces_openbao(nvcf):
        if situation.live.openbao.members == 1:
            names.append("single-openbao")
        elif not situation.live.openbao.has_root_token:
            names.append("openbao-token")
    for name in names:
        facts = catalog.runbooks().manual[name]
        yield Finding(
            id="manual-step",
            key="nvcf.step" if current else "nvcf.replaceOpenBaoPods",
            found=facts.found,
            next_step=f"Do this procedure yourself, and add the waiver to `allow`. {facts.procedure}",
            subject=f"{name}@{situation.product_after('control')}",
        )


def old_pins(situation: Situation) -> Iterator[Finding]:
    """Prevent a pinned chart, and warn of a pinned image, that would stay behind while the rest of NVCF upgrades."""
    nvcf, current = situation.settings.nvcf, _current_step(situation)
    if not nvcf or not current:
        return
    goal = current[0].goal
    product = catalog.nvcf().products.get(goal)
    shipped = product.control if product else {}
    for name, override in nvcf.releases.items():
        newer = shipped.get(name, products.UNKNOWN)
        if override.version and newer != products.UNKNOWN and versions.parse(override.version) < versions.parse(newer):
            yield Finding(
                id="old-pin",
                key=f"nvcf.releases.{name}.version",
                found=f"this pin would keep {name} at {override.version}, while the rest moves to NVCF {goal}",
                next_step=f"Remove nvcf.releases.{name}.version, or raise it to {newer} or newer.",
                subject=f"{name}:{override.version}@{goal}",
            )
    overrides = {name: {"values": override.values} for name, override in nvcf.releases.items()}
    pinned = {"environment": nvcf.environment, "releases": overrides}
    if tags := [trees.spell(path) for path, tag in trees.leaves(pinned) if tag and path[-2:] == ("image", "tag")]:
        yield Finding(
            id="old-pin",
            severity="warning",
            key=f"nvcf.{tags[0]}",
            found=f"the config pins {_wording.counted(len(tags), 'image tag')}, "
            f"and a pin wins over the image of NVCF {goal}: {_wording.listed(tags)}",
            next_step=f"Remove each pin that is not meant for NVCF {goal}.",
        )


def _drains(situation: Situation) -> bool:
    """Tell whether this step needs NATS to be empty. Once NATS has been upgraded, nothing is left to lose."""
    current, was, nats = _current_step(situation), situation.was("nats"), situation.wanted.get("nats")
    if not (current and was and nats and current[1].drain):
        return False
    runbook, step = current
    has_moved = step.name == runbooks.FINISH or runbook.has_moved(nats, step.name)
    return not has_moved or was.version != nats.chart.version


def needs_queues(situation: Situation) -> bool:
    """Tell whether this update restarts NATS, so that its queues must be read for `nats_drain`."""
    nats = situation.wanted.get("nats")
    evidence = situation.evidence.get(nats.id) if nats else None
    return _drains(situation) or bool(evidence and "StatefulSet nats" in evidence.diff.restarts)


def nats_drain(situation: Situation) -> Iterator[Finding]:
    """Prevent a restart of NATS from losing the requests and tasks in its queues."""
    start, staged = situation.product_before("control"), _drains(situation)
    if staged and start and not versions.same(situation.settings.consent.callers_paused or "", start):
        yield Finding(
            id="nats-drain",
            # Like the backup, it belongs just before the update.
            severity="error" if situation.live else "warning",
            key="consent.callersPaused",
            found="NATS will restart and lose its queued work, and nobody has confirmed that callers are stopped",
            next_step="Stop new requests and tasks, and wait until the running tasks have ended. "
            f"Then run: pulumi config set --path consent.callersPaused {start}",
        )
    if not situation.live or not (queues := situation.live.queues) or not (was := situation.was("nats")):
        return
    waiting = [f"{count} in {name}" for name, count in queues.messages.items() if count]
    if waiting or queues.doubt:
        yield Finding(
            id="nats-drain",
            severity="error" if waiting or staged else "warning",
            key="nvcf.releases.nats",
            found=f"a restart of NATS would lose messages: {_wording.listed(waiting)}"
            if waiting
            else f"NATS will restart, and is not known to be drained: {str(queues.doubt).rstrip('.')}",
            next_step="Keep callers stopped until every memory stream on every NATS server is empty. "
            "Port 8222 of each server shows its streams at /jsz?streams=true.",
            subject=f"{was.id}@{was.revision}",
        )


def openbao_bridge(situation: Situation) -> Iterator[Finding]:
    """Prevent a change of OpenBao's JWT plugin mode after which its mounts could not load the plugin."""
    was = situation.was("openbao-server")
    if not situation.live or not was or not was.deployed or "openbao-server" not in situation.wanted:
        return
    old, new = _mode(situation, before=True), _mode(situation, before=False)
    jumps, undoes = new == "versioned" and old not in ("bridge", new), old == "versioned" and new != old
    if jumps or undoes:
        yield Finding(
            id="openbao-bridge",
            key=f"nvcf.environment.{runbooks.MODE}",
            found=f"the mode goes from {old or 'unset'} to {new or 'unset'}, "
            "after which OpenBao's JWT mounts may not load their plugin",
            allowed="first unset, then bridge with every pod replaced, then versioned for good",
            next_step="Take the runbook's step `bridge` first."
            if jumps
            else f"Set nvcf.environment.{runbooks.MODE} to versioned.",
            subject=f"{old}..{new}".lower(),
        )


def held_data(situation: Situation) -> Iterator[Finding]:
    """Prevent a hold that would change the version of NVCF's data stores, and warn that any hold is untested."""
    nvcf, start = situation.settings.nvcf, situation.product_before("control")
    if not nvcf or not nvcf.hold or not (situation.live or start):
        return
    installed = situation._facts.plane("nvcf").held or start
    if not versions.same(nvcf.hold.version, installed or ""):
        yield Finding(
            id="held-data",
            key="nvcf.hold.version",
            found=f"the hold is at {nvcf.hold.version}, "
            f"and Cassandra, OpenBao and NATS are {installed or 'not installed'}",
            next_step="Set nvcf.hold.version to the version that they have, or remove nvcf.hold.",
        )
    else:
        yield Finding(
            id="held-data",
            severity="warning",
            key="nvcf.hold",
            found=f"the services of {nvcf.version} run on the Cassandra, OpenBao and NATS of {installed}, "
            "which NVIDIA has not tested",
            next_step=f"Once the upgrade's fault is fixed, run: gpuctl upgrade nvcf --to {installed}",
        )


GUARDS = (skipped_step, plane_order, manual_step, old_pins, nats_drain, openbao_bridge, held_data)
