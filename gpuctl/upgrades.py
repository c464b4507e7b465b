"""The updates that take a component to a version. Each is worked out from what is deployed, so a walk resumes."""

import dataclasses
from collections.abc import Iterator, Sequence

from gpu_platform import catalog
from gpu_platform.catalog import upgrade_paths
from gpu_platform.data import trees, versions
from gpu_platform.nvcf import products, runbooks
from gpu_platform.problems import errors
from gpu_platform.settings import _by_component, _table

from . import stack
from .history import updates

# History shows no secret, and the others only tell guards what to let through.
_NOT_SHIPPED = ("secrets", "allow", "verify", "promotion", "consent.volumesBackedUp", "consent.callersPaused")


@dataclasses.dataclass(frozen=True)
class Move:
    stack: stack.Stack
    key: str
    # The version, with the step if it is not the last one.
    label: str
    config: trees.Tree


@dataclasses.dataclass(frozen=True)
class Bundle:
    """The bundle of the version to reach, for when the configured bundle holds a single version."""

    location: str
    sha256: str | None = None


def deployed(chosen: stack.Stack, key: str) -> str:
    if facts := _table.charts().get(key):
        records = chosen.records(chosen.workspace()).values()
        version = next((record.version for record in records if record.chart == facts.chart), None)
    elif _table.is_addon(key):
        space = chosen.workspace()
        keys = space.settings._addon_keys()
        version = next((each.version for name, each in chosen.records(space).items() if keys.get(name) == key), None)
    else:
        version = chosen._memo().plane(key).version if key in products.KEYS.values() else None
    if not version:
        raise errors.PlatformError(f"This stack has not deployed {key}. Set {key}.version and run `pulumi up`.")
    return str(version)


def _running(target: stack.Stack, config: trees.Tree) -> dict[str, str]:
    """The version of each component that has a path to walk. `config` says where the cluster is."""
    records = [record for record in target.records(target.workspace(config)).values() if record.status == "deployed"]
    by_chart = {record.chart: record.version for record in records}
    found = {key: by_chart.get(facts.chart) for key, facts in _table.charts().items()}
    if planes := config.keys() & set(_table.planes()):
        memo = target._memo()
        found |= {key: memo.plane(key).version for key in sorted(planes, reverse=True)}
    return {key: str(version) for key, version in found.items() if version}


def _pending(in_force: trees.Tree, config: trees.Tree, key: str) -> list[updates.Edit]:
    """The edits in a stack file that an upgrade of `key` would ship along."""
    own = (*_NOT_SHIPPED, *(f"{key}.{name}" for name in ("version", "step", "previous")))
    return [
        edit for edit in updates.edits(in_force, config) if not any(trees._is_within(edit.key, name) for name in own)
    ]


def path(key: str, start: str, goal: str) -> list[str]:
    steps = upgrade_paths.steps(key, start, goal)
    if unknown := [step for step in steps if step.endswith(".x")]:
        raise errors.PlatformError(
            f"The path leads through {unknown[0]}, which the catalog lacks. Upgrade to a version of that line first."
        )
    return steps


def moves(chosen: stack.Stack, key: str, start: str, stops: list[str], bundle: Bundle | None) -> Iterator[Move]:
    """Yield the moves lazily, since each starts from the stack files as the move before left them."""
    if key == "nvcf":
        # A walk may have been cut off between the control plane and its last step.
        yield from _compute_planes(chosen, start, None if stops else bundle)
    for last, stop in zip([start, *stops], stops, strict=False):
        if key == "nvcf" and (runbook := runbooks.find(last, stop)):
            yield from _runbook(chosen, runbook, bundle)
        else:
            yield _plain(chosen, key, stop, bundle)


def _unverified_move(target: stack.Stack, key: str, past: Sequence[updates.Update]) -> list[Move]:
    """Return the last step again if it was deployed and then failed its checks, so that no upgrade skips past it."""
    last = next((update for update in reversed(past) if update.kind == "update"), None)
    if not last or last.good or not trees.get(last.config, "verify.afterUpdate"):
        return []
    failed = target._unverified()
    if not (key in failed or (failed and last.message.startswith("Upgrade "))):
        return []
    config = target._config.raw()
    version, step = (trees.get(config, f"{key}.{name}") for name in ("version", "step"))
    if (version, step) != tuple(trees.get(last.config, f"{key}.{name}") for name in ("version", "step")):
        return []
    return [Move(target, key, f"{version} ({step})" if step else str(version), config)]


def _plain(target: stack.Stack, key: str, version: str, bundle: Bundle | None) -> Move:
    config = target._config.raw()
    moved = _at(trees.get(config, key) or {}, version, bundle)
    return Move(target, key, version, _by_component.replaced(config, key, moved))


def _at(settings: trees.Tree, version: str, bundle: Bundle | None) -> trees.Tree:
    moved = settings | {"version": version}
    if bundle:
        moved |= {"bundle": bundle.location, "bundleSha256": bundle.sha256}
    return {name: value for name, value in moved.items() if value is not None}


def _runbook(target: stack.Stack, runbook: runbooks.Runbook, bundle: Bundle | None) -> Iterator[Move]:
    progress = target._memo().plane("nvcf").upgrade
    done = runbook.through(progress.step) if progress and progress.to == runbook.goal else ()
    for step in runbook.steps[len(done) :]:
        if step.name == runbooks.COMPUTE:
            yield from _compute_planes(target, runbook.goal, bundle)
            continue
        config = target._config.raw()
        nvcf = _at(config["nvcf"], runbook.goal, bundle)
        if step.name == runbooks.FINISH:
            spent = {"step", "previous"}
            if trees.get(nvcf, "hold.version") == runbook.goal:
                spent.add("hold")
            nvcf = {name: value for name, value in nvcf.items() if name not in spent}
        else:
            in_force = trees.get(target.last_good_config(), "nvcf") or config["nvcf"]
            nvcf |= {"step": step.name, "previous": nvcf.get("previous") or _previous(in_force, nvcf, runbook.start)}
            if others := _gpu_stacks(target):
                nvcf["gpuStacks"] = others
        label = runbook.goal if step.name == runbooks.FINISH else f"{runbook.goal} ({step.name})"
        yield Move(target, "nvcf", label, config | {"nvcf": nvcf})


def _previous(in_force: trees.Tree, wanted: trees.Tree, version: str) -> trees.Tree:
    bundle = in_force.get("bundle")
    if bundle == wanted.get("bundle"):
        return {"version": version}
    bundle = bundle or catalog.nvcf().archive.format(version=version)
    return trees.nest({"version": version, "bundle": bundle, "bundleSha256": in_force.get("bundleSha256")})


def _gpu_stacks(target: stack.Stack) -> list[str]:
    """The GPU stacks: those that the config lists, and those of this project whose control plane is this stack."""
    found = list(trees.get(target._config.raw(), "nvcf.gpuStacks", []))
    for other in stack.every():
        named = trees.get(other._config.raw(), "nvca.controlPlane", "")
        if not named or stack._completed(named, other) != target._full_name:
            continue
        if other._full_name not in (stack._completed(name, target) for name in found):
            short = other.name.rpartition("/")[2]
            found.append(short if stack._completed(short, target) == other._full_name else other._full_name)
    return found


def _is_beside(other: stack.Stack, target: stack.Stack) -> bool:
    """Whether both stacks are of one project. Another project's may share its short name with a file of this one."""
    return other is target or other._full_name.split("/")[1:-1] == target._full_name.split("/")[1:-1]


def _compute_planes(target: stack.Stack, version: str, bundle: Bundle | None) -> Iterator[Move]:
    for each in (target, *(stack._named(name, target) for name in _gpu_stacks(target))):
        running = (each._memo() if each is target else each._exported_memo()).plane("nvca").version
        if running and runbooks.find(running, version) and versions.parse(running) < versions.parse(version):
            if not each.file.is_file() or not _is_beside(each, target):
                raise errors.PlatformError(
                    f"The stack {each.name} is next, and its file is not in this project. "
                    f"Run `gpuctl upgrade nvca --to {version}` in its own, then this again."
                )
            yield _plain(each, "nvca", version, bundle)
