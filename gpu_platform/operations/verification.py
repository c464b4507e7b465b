"""Running the checks that a stack calls for. What could not be checked never counts as passed."""

import dataclasses
import functools
import time
from collections.abc import Callable, Iterator
from typing import Literal

from ..data import trees
from ..plans import whole
from ..problems import errors
from ..rollouts import backends
from ..runs import workspace
from ..settings import _table
from . import _own_checks, checks, status


@dataclasses.dataclass(frozen=True)
class Result:
    component: str
    check: str
    outcome: Literal["passed", "failed", "unchecked"]
    detail: str


def verify(
    space: workspace.Workspace, *, only: str | None = None, seconds: float = 0, completion: bool = False
) -> list[Result]:
    """Run the stack's checks and return their results. Failed checks are retried for up to `seconds`."""
    plan = whole.plan(space.settings, space.project)
    deadline = time.monotonic() + seconds
    while True:
        space.forget_histories()
        # A cluster that cannot be read is one error, and not a failure of every check.
        space.read_histories(release.name for release in plan.releases)
        results = [
            _run(*check)
            for check in _checks(space, plan, completion)
            if not only or trees._is_within(check[0], only) or (only, check[0]) == ("nimOperator", "nim")
        ]
        if time.monotonic() >= deadline or all(result.outcome != "failed" for result in results):
            return results
        time.sleep(2)


def _run(component: str, name: str, check: Callable[[], str]) -> Result:
    try:
        return Result(component, name, "passed", check())
    except checks.UncheckedError as error:
        return Result(component, name, "unchecked", str(error))
    except (checks.FailedError, errors.PlatformError) as error:
        lacks_rights = isinstance(error, errors.ClusterError) and error.status in (401, 403)
        return Result(component, name, "unchecked" if lacks_rights else "failed", str(error))


def _mismatch(row: status.Row) -> str:
    installed = f"{row.status} at {row.deployed}" if row.deployed else "not installed"
    if not row.deployed and row.status != "absent":
        installed += f" (Helm's status is {row.status})"
    return f"{installed}; the config asks for {row.desired}"


def _checks(
    space: workspace.Workspace, plan: whole.Plan, completion: bool
) -> Iterator[tuple[str, str, Callable[[], str]]]:
    settings, run = plan.settings, checks.Checks(space, plan)
    rows = functools.cache(lambda: {row.release: row for row in status.rows(space, plan, ())})

    def deployed(key: str) -> str:
        for row in (rows()[release.id] for release in plan.parts[key].releases):
            if not row.healthy or not row.current:
                raise checks.FailedError(f"{row.release}: {'; '.join(row.problems) or _mismatch(row)}")
        if not plan.parts[key].complete:
            raise checks.UncheckedError("its bundle is not available, so its releases are not all known")
        return f"{len(plan.parts[key].releases)} deployed and ready"

    for key, part in plan.parts.items():
        if part.releases or not part.complete:
            yield key, "releases", functools.partial(deployed, key)
    drivers = backends.configured(settings)
    for row, args in settings._components():
        own = _table.load(row.checks)(_own_checks.Run(space, plan, run, completion)) if row.checks else ()
        yield from ((row.key, name, check) for name, check in own)
        if row.key in drivers:
            yield row.key, "drivers", functools.partial(run.drivers, args)
