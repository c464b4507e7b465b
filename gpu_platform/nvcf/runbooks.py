"""The steps by which NVCF gets from one product version to the next."""

import dataclasses
from collections.abc import Sequence

from .. import catalog
from ..data import trees, versions
from ..desired import specs
from ..problems import errors
from ..settings import nvcf

COMPUTE, FINISH = "compute", "finish"
MODE = "openbao.jwtPluginLifecycle.mode"


@dataclasses.dataclass(frozen=True)
class Step:
    name: str
    releases: Sequence[str] = ()
    groups: Sequence[str] = ()
    environment: trees.Tree = dataclasses.field(default_factory=dict)
    drain: bool = False
    replaces_openbao: bool = False
    manual: Sequence[str] = ()


@dataclasses.dataclass(frozen=True)
class Runbook:
    start: str
    goal: str
    steps: Sequence[Step]

    @property
    def names(self) -> list[str]:
        return [step.name for step in self.steps]

    def through(self, name: str | None) -> Sequence[Step]:
        """Return the steps up to and including this one."""
        return self.steps[: self.names.index(name) + 1] if name in self.names else ()

    def before(self, name: str) -> list[Step]:
        """Return the control plane's steps that lead up to this one."""
        return [step for step in self.through(name)[:-1] if step.name != COMPUTE]

    def has_moved(self, release: specs.Release, name: str) -> bool:
        return any(release.name in step.releases or release.group in step.groups for step in self.through(name))

    def command(self, name: str) -> str:
        """Return what makes the next update take this step."""
        if name == FINISH:
            return "remove nvcf.step and nvcf.previous"
        settings = {"version": self.goal, "previous.version": self.start, "step": name}
        return "pulumi config set-all --path " + " ".join(f"--plaintext nvcf.{k}={v}" for k, v in settings.items())


def find(start: str | None, goal: str | None) -> Runbook | None:
    """A version that the catalog lacks takes the runbook of the listed one before it."""
    if not start or not goal:
        return None
    start, goal = start.removeprefix("v"), goal.removeprefix("v")
    for hop in reversed(catalog.runbooks().hops):
        first, last = versions.parse(hop.start), versions.parse(hop.goal)
        crosses = first <= versions.parse(start) < last <= versions.parse(goal)
        if crosses and versions.line(goal) == versions.line(hop.goal):
            return Runbook(start, goal, [Step(**step.model_dump()) for step in hop.steps])
    return None


def chosen(args: nvcf.Nvcf) -> tuple[Runbook, Step] | None:
    """Return the step that these settings name."""
    if not args.previous or not args.step:
        return None
    if not (runbook := find(args.previous.version, args.version)):
        raise errors.invalid(
            "nvcf.previous.version",
            found=f"there is no runbook from {args.previous.version} to {args.version}",
            allowed=", ".join(f"{hop.start} to {hop.goal}" for hop in catalog.runbooks().hops),
            next_step="Correct the version, or remove nvcf.step and nvcf.previous.",
        )
    names = [step.name for step in runbook.before(FINISH)]
    if args.step not in names:
        raise errors.invalid(
            "nvcf.step",
            found=f"the runbook has no step {args.step!r}",
            allowed=", ".join(names),
            next_step=errors.suggestion(args.step, names)
            or f"Choose one of those steps. To finish, {runbook.command(FINISH)}",
        )
    return runbook, runbook.through(args.step)[-1]


def replaces_openbao(args: nvcf.Nvcf) -> bool:
    taken = chosen(args)
    return args.replace_open_bao_pods or bool(taken and taken[1].replaces_openbao)


def stacks_to_read(args: nvcf.Nvcf | None) -> list[str]:
    """Only a step looks at GPU clusters, so no other update depends on their stacks."""
    return args.gpu_stacks if args and args.step else []
