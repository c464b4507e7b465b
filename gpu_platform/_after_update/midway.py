"""States that are unfinished on purpose: a rollout between two windows, and a runbook between two steps."""

import dataclasses
from collections.abc import Collection, Sequence

from ..nvcf import runbooks
from ..operations import checks
from ..plans import whole
from ..problems import _wording
from ..rollouts import model


class LeftError(Exception):
    """A later update must make this check. It has neither passed nor failed."""


def drivers(nodes: Sequence[model.Node], window: Collection[str]) -> str:
    """Run the `drivers` check on only the nodes of the window."""
    judged = [node for node in nodes if node.name in window or node.owed]
    if sick := [node for node in judged if node.state in ("failed", "working")]:
        raise checks.FailedError(_listed(sick))
    # After a whole update, the only such nodes are idle ones, which a rollout skips.
    if unreached := [node for node in judged if node.state != "done"]:
        raise checks.UncheckedError(f"in the window, {_listed(unreached)}")
    if not (rest := [node for node in nodes if node.state != "done"]):
        return f"{len(nodes)} nodes done"
    later = f"{len(rest)} of {len(nodes)} nodes are left for a later window"
    if not judged:
        raise LeftError(later)
    return f"the window's {len(judged)} nodes are done; {later}"


def held_back(nodes: Sequence[model.Node], window: Collection[str], target: str) -> list[str]:
    """Return the nodes that stay on another driver. A node that is only starting its driver is not among them."""
    return [
        node.name
        for node in nodes
        if node.state == "pending"
        or (node.state == "failed" and node.name not in window)
        or (node.state == "idle" and node.version not in (None, target))
    ]


def reached(plan: whole.Plan, changed: Collection[str]) -> whole.Plan:
    """Return the plan with only those NVCF releases that the runbook has moved so far, or that are in `changed`."""
    if not (taken := plan.settings.nvcf and runbooks.chosen(plan.settings.nvcf)):
        return plan
    (runbook, step), part = taken, plan.parts["nvcf"]
    releases = tuple(each for each in part.releases if each.id in changed or runbook.has_moved(each, step.name))
    return dataclasses.replace(plan, parts=plan.parts | {"nvcf": dataclasses.replace(part, releases=releases)})


def _listed(nodes: Sequence[model.Node]) -> str:
    return _wording.listed([checks._described(node) for node in nodes])
