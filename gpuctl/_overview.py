"""Every stack of a project at a glance, for `gpuctl status --all`.

Starting Pulumi is most of the cost, so a stack that has a ledger takes one call to it. Stacks are read side by side.
"""

import concurrent.futures
import dataclasses

from gpu_platform._ledger import exports, model, storage
from gpu_platform.data import trees
from gpu_platform.operations import _running, status
from gpu_platform.plans import memo, whole
from gpu_platform.problems import errors
from gpu_platform.reviews import observation
from gpu_platform.rollouts import _driver
from gpu_platform.runs import workspace
from gpu_platform.settings import _table

from . import stack
from .history import _people, _rollbacks, updates

_AT_ONCE = 8
# Enough of a history to find its last good update, and to tell a rollback.
_RECENT_UPDATES = 10


@dataclasses.dataclass(frozen=True)
class Component:
    deployed: str | None
    desired: str | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Summary:
    releases: list[status.Row]
    # By config key. NVCF's many releases are one component.
    components: dict[str, Component]
    # By `nvidia` or a driver's config key: each version, with its number of nodes where that is known.
    drivers: dict[str, dict[str, int | None]]
    nim_images: list[str]
    last_update: updates.Update | None
    is_rollback: bool
    ran_by: str | None

    def versions(self) -> dict[str, list[str]]:
        """Everything that can lag behind another stack."""
        found = {key: [each.deployed] for key, each in self.components.items() if each.deployed}
        found |= {f"{vendor} driver": list(versions) for vendor, versions in self.drivers.items()}
        for image in self.nim_images:
            repository, _, tag = image.rpartition(":")
            found.setdefault(repository, []).append(tag)
        return found


def read() -> dict[str, Summary | errors.PlatformError]:
    """By name, each stack's summary, or why it cannot be read."""
    stacks = stack._listed()
    # Pydantic builds these on first use, which is not safe from several threads.
    for deferred in (model.Ledger, model.Facts, model.Claim, exports.Outputs, exports.Release):
        deferred.model_rebuild()
    # An ESC environment sets variables of this process, so those stacks are read one by one, after the others.
    plain = [each for each in stacks if not _has_environment(each)]
    with concurrent.futures.ThreadPoolExecutor(_AT_ONCE) as pool:
        found = {each.name: _attempt(each) for each in plain[:1]}
        found |= dict(zip((each.name for each in plain[1:]), pool.map(_attempt, plain[1:]), strict=True))
    return {each.name: found[each.name] if each.name in found else _attempt(each) for each in stacks}


def _has_environment(target: stack.Stack) -> bool:
    try:
        return target._has_environment
    except errors.PlatformError:
        return False  # reading the stack reports its file


def _attempt(target: stack.Stack) -> Summary | errors.PlatformError:
    try:
        return _summary(target)
    except errors.PlatformError as error:
        return error
    except OSError as error:
        return errors.PlatformError(str(error))


def _summary(target: stack.Stack) -> Summary:
    space = target._reading_workspace()
    plan = whole.plan(space.settings, target.root)
    if target._is_new or _keeps_ledger(space):
        space._outputs = dict  # they would add nothing to the ledger
    held = observation.holdings(space, plan, space._outputs())
    own = [name for name, each in held.own.items() if each.deployed]
    rows = status.rows(space, plan, sorted({*own, *held.memory.listed}))

    recent = [] if target._is_new else updates._parsed(target.history(1, _RECENT_UPDATES))
    last, facts = updates._last_change(recent), held.memory.own.facts
    charts = {each.chart: each for each in held.own.values()}
    drivers = _standalone_drivers(updates.last_good_config(recent) if last and last.kind == "update" else None)
    operator = charts.get(_table.charts()["gpuOperator"].chart)
    if operator and (nvidia := _running.nvidia_drivers(space.cluster, operator.namespace)):
        drivers = {"nvidia": dict(nvidia), **drivers}
    has_nim = facts.nim or held.memory.own.attempted.nim or _table.charts()["nimOperator"].chart in charts
    return Summary(
        releases=rows,
        components=_components(plan, rows, facts),
        drivers=drivers,
        nim_images=_running.nim_images(space.cluster) if has_nim else [],
        last_update=last,
        is_rollback=bool(last and last.number in _rollbacks.find(recent)),
        ran_by=_people.read(target, [last], space).names.get(last.number) if last else None,
    )


def _keeps_ledger(space: workspace.Workspace) -> bool:
    ledger = storage.read(space.cluster, space._owner)
    return bool(ledger and ledger.config)


def _components(plan: whole.Plan, rows: list[status.Row], facts: model.Facts) -> dict[str, Component]:
    by_id = {row.release: row for row in rows}
    found = {}
    for key, part in plan.parts.items():
        if key in _table.planes():
            found[key] = Component(facts.plane(key).version, memo.declared_version(plan, key))
        elif part.releases:
            row = by_id[part.releases[0].id]
            found[key] = Component(row.deployed, row.desired)
    return found


def _standalone_drivers(config: trees.Tree | None) -> dict[str, dict[str, int | None]]:
    """Only their vendors' APIs know what nodes run, so these are the versions of the last good update."""
    versions = {key: trees.get(config, [key, "version"]) for key in _driver.standalone()}
    return {key: {str(version): None} for key, version in versions.items() if version}
