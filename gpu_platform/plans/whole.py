"""The plan of a whole stack."""

import dataclasses
import pathlib

from ..data import trees
from ..desired import specs
from ..desired._manifests import Manifest
from ..nim import workloads as nim_workloads
from ..problems import errors, findings
from ..settings import _table, stack
from . import _addon_links


@dataclasses.dataclass(frozen=True)
class Plan:
    settings: stack.Stack
    # By config key.
    parts: dict[str, specs.Part]

    @property
    def releases(self) -> list[specs.Release]:
        return [release for part in self.parts.values() for release in part.releases]

    @property
    def workloads(self) -> tuple[nim_workloads.Workload, ...]:
        return self.parts["nim"].workloads if "nim" in self.parts else ()

    @property
    def nim_services(self) -> list[nim_workloads.Service]:
        return [service for workload in self.workloads for service in workload.services]

    @property
    def _manifests(self) -> list[Manifest]:
        return [manifest for part in self.parts.values() for manifest in part._manifests]

    def idle_keys(self) -> list[str]:
        """Environment keys that change nothing. Finding them may run Helmfile again."""
        return [f"{key}.environment.{trees.spell(path)}" for key, part in self.parts.items() for path in part.idle()]


def plan(settings: stack.Stack, project: pathlib.Path) -> Plan:
    """Raise RefusedError with the objections of all components."""
    made, objections = attempt(settings, project)
    if objections:
        raise errors.RefusedError(objections)
    return made


def attempt(settings: stack.Stack, project: pathlib.Path) -> tuple[Plan, list[findings.Finding]]:
    """Return the parts that can be planned, and why the others cannot."""
    parts = {}
    objections: list[findings.Finding] = []
    for row, args in settings._components():
        if not row.planner:
            continue
        more = [project] if row.has_bundle else [row.name] if _table.is_addon(row.key) else []
        try:
            parts[row.key] = _table.load(row.planner)(args, settings, *more)
        except errors.RefusedError as refusal:
            objections += refusal.findings
    parts, unlinked = _addon_links.linked(parts, settings)
    return Plan(settings, parts), [*objections, *unlinked]
