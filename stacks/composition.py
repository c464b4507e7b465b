"""The components of a plan that the caller has reviewed itself."""

from typing import Any

from components import _composition, _outputs
from components import target as targets
from gpu_platform.data import trees
from gpu_platform.plans import whole


def compose(target: targets.Target, plan: whole.Plan, remote: trees.Tree | None) -> dict[str, Any]:
    """Returns the stack's outputs. `remote` is the `controlPlane` output of the stack in `nvca.controlPlane`."""
    target._accept(plan, target.workspace.decide(plan.releases), remote)
    _composition.compose(target)
    return _outputs.of(target, target._made, plan, None) | {"clusterUid": target.workspace.cluster_uid}
