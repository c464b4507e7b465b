"""One round of the checks that an update calls for."""

import dataclasses
import functools
from collections.abc import Callable, Sequence

from ..cluster import kinds
from ..data import trees
from ..operations import checks, verification
from ..plans import whole
from ..rollouts import backends, model, nvidia
from ..runs import workspace
from . import debts, midway

Check = Callable[[], str]


@dataclasses.dataclass(frozen=True)
class Round:
    results: list[verification.Result]
    # By component and check, why it is left for a later update.
    left: dict[tuple[str, str], str]

    def having(self, outcome: str) -> list[verification.Result]:
        return [result for result in self.results if result.outcome == outcome]


def run(space: workspace.Workspace, plan: whole.Plan, due: debts.Scope) -> Round:
    space.forget_histories()
    made = Round([], {})
    for name, check in chosen(space, plan, due).items():
        try:
            made.results.append(verification._run(*name, check))
        except midway.LeftError as reason:
            made.left[name] = str(reason)
    return made


def chosen(space: workspace.Workspace, plan: whole.Plan, due: debts.Scope) -> dict[tuple[str, str], Check]:
    """Return the checks that are due, by component and name. Nothing is read until a check is called."""
    found = {
        (key, name): check
        for key, name, check in verification._checks(space, plan, completion=False)
        if key in due and (key != "nim" or name in due[key])
    }
    if (reached := midway.reached(plan, due.get("nvcf", ()))) is not plan:
        theirs = {(key, name): check for key, name, check in verification._checks(space, reached, completion=False)}
        found |= {name: _not_reached for name in found if name[0] == "nvcf" and name not in theirs}
        if ("nvcf", "releases") in found.keys() & theirs.keys():
            found["nvcf", "releases"] = theirs["nvcf", "releases"]
    paced, window = backends.configured(plan.settings), frozenset(plan.settings.consent.nodes)

    @functools.cache
    def nodes(key: str) -> Sequence[model.Node]:
        return backends.of(paced[key], space).nodes()

    def drivers(key: str) -> str:
        return midway.drivers(nodes(key), window)

    def held() -> list[str]:
        return midway.held_back(nodes("gpuOperator"), window, backends.version(paced["gpuOperator"]))

    found |= {(key, "drivers"): functools.partial(drivers, key) for key in paced if key in due}
    if ("gpuOperator", "pools") in found and "gpuOperator" in paced:
        # Between two windows, `drivers` answers for the pools' nodes too.
        del found["gpuOperator", "pools"]
    if policy := found.get(("gpuOperator", "cluster-policy")):
        excuse = held if "gpuOperator" in paced else None
        found["gpuOperator", "cluster-policy"] = functools.partial(_cluster_policy, space, policy, excuse)
    return found


def _not_reached() -> str:
    raise midway.LeftError("the runbook moves its release in a later step")


def _cluster_policy(space: workspace.Workspace, check: Check, held: Callable[[], list[str]] | None) -> str:
    """Check the ClusterPolicy, allowing for held nodes. It is `notReady` while any node has an older driver pod."""
    try:
        return check()
    except checks.FailedError:
        if all(trees.get(each, "status.state") != "notReady" for each in space.cluster.items(kinds.CLUSTER_POLICY)):
            raise
        if held and (names := held()):
            raise midway.LeftError(f"the ClusterPolicy is notReady while {len(names)} nodes are held back") from None
        # Pulumi deletes after the checks, so an update that ends the pacing has not lifted its holds yet.
        if not held and any(space.cluster.items(kinds.NODE, metadata_only=True, labelSelector=f"{nvidia.SKIP}=true")):
            raise checks.UncheckedError(f"the ClusterPolicy is notReady while {nvidia.SKIP} holds nodes") from None
        raise
