"""The plan of a whole stack."""

import dataclasses
import functools
import pathlib
from collections.abc import Callable
from typing import Any

from .. import errors, findings
from ..settings import stack
from . import cert_manager, compute_plane, control_plane, gateway, gpu_operator, nim_operator, specs


@dataclasses.dataclass(frozen=True)
class Plan:
    settings: stack.Stack
    # By config key.
    parts: dict[str, specs.Part]

    @property
    def releases(self) -> list[specs.Release]:
        return [release for part in self.parts.values() for release in part.releases]


def plan(settings: stack.Stack, project: pathlib.Path) -> Plan:
    """Raise RefusedError with the objections of all components."""
    planners: dict[str, tuple[Any, Callable[[Any, stack.Stack], specs.Part]]] = {
        "certManager": (settings.cert_manager, cert_manager.plan),
        "gpuOperator": (settings.gpu_operator, gpu_operator.plan),
        "nimOperator": (settings.nim_operator, nim_operator.plan),
        "gateway": (settings.gateway, gateway.plan),
        "nvcf": (settings.nvcf, functools.partial(control_plane.plan, project=project)),
        "nvca": (settings.nvca, functools.partial(compute_plane.plan, project=project)),
    }
    parts = {}
    objections: list[findings.Finding] = []
    for key, (args, planner) in planners.items():
        try:
            if args:
                parts[key] = planner(args, settings)
        except errors.RefusedError as refusal:
            objections += refusal.findings
    if objections:
        raise errors.RefusedError(objections)
    return Plan(settings, parts)
