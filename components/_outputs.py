"""What a platform exports. Its next run reads that too."""

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pulumi

from gpu_platform.data import trees
from gpu_platform.nvcf import split
from gpu_platform.plans import memo, whole
from gpu_platform.settings import stack

from . import _bookkeeping
from . import target as targets

if TYPE_CHECKING:
    from . import component


def name_of(platform: str) -> str:
    """The one stack output of a platform whose settings are in the program."""
    return f"{stack.PROJECT}:{platform}"


def of(
    target: targets.Target,
    made: Mapping[str, Sequence["component.Component"]],
    plan: whole.Plan,
    books: _bookkeeping.Books | None,
) -> dict[str, Any]:
    every = list(itertools.chain.from_iterable(made.values()))
    outputs: dict[str, Any] = {}
    releases: dict[str, Any] = {}
    for each in every:
        outputs |= each._exports
        releases |= each.deployed
    # No output is exported ahead of what it describes.
    landed = pulumi.Output.all(*(each._landed() for each in every))
    outputs["memo"] = books.keep(target, made) if books else landed.apply(lambda _: memo.of(plan))
    if "nvcf" in plan.parts:
        described = _control_plane(target, plan)
        outputs["controlPlane"] = pulumi.Output.all(outputs["memo"], *(each.id for each in serving(target))).apply(
            lambda got: described | {name: trees.get(got[0], ["nvcf", name]) for name in ("version", "upgrade")}
        )
    return outputs | {"releases": releases}


def serving(target: targets.Target) -> tuple[pulumi.CustomResource, ...]:
    """All that must be there before NVCF's API answers."""
    made = [*target._made.get("gateway", ()), *target._made.get("nvcf", ())]
    return tuple(child for each in made for child in (*each.releases.values(), *each.resources))


def domain(target: targets.Target) -> pulumi.Input[str]:
    found: pulumi.Input[str] = target.resolve(
        trees.get(target._reviewed["nvcf"][1].environment, "global.domain", "localhost")
    )
    return found


def _control_plane(target: targets.Target, plan: whole.Plan) -> dict[str, Any]:
    """What a GPU cluster in another stack needs to know."""
    address = next((each._exports["gatewayAddress"] for each in target._made.get("gateway", ())), None)
    return {
        "splitGaps": split.gaps(plan.parts["nvcf"].environment),
        "domain": domain(target),
        "address": address or pulumi.Output.concat("sis.", domain(target)),
        "context": target.access.context,
        "kubeconfig": None if target.access.inline else target.access.kubeconfig,
    }
