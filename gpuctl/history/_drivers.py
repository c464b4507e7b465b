"""The driver of an update that left the choice to the GPU Operator's chart."""

from gpu_platform.data import trees
from gpu_platform.plans import gpu_operator

from .. import stack
from . import _safety


def named(target: stack.Stack, wanted: trees.Tree, earlier: trees.Tree) -> trees.Tree:
    """Where `wanted` has today's driver only because a rollout needs an exact one, put in the one that ran then."""
    if _safety.driver(earlier) or not _safety.driver(wanted):
        return wanted
    space = target.workspace(wanted)
    assert space.settings.gpu_operator
    (prepared,) = space.prepare(gpu_operator.plan(space.settings.gpu_operator, space.settings).releases)
    default = trees.get(prepared.chart.content.defaults, "driver.version")
    return trees.merge(wanted, trees.nest({"gpuOperator.driver.version": default and str(default)}))
