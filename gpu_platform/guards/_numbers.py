"""Numbers that would not arrive as they were given."""

from collections.abc import Iterator

from ..data import trees
from ..problems.findings import Finding
from ..settings import fields
from .situation import Situation


def inexact(situation: Situation) -> Iterator[Finding]:
    """Prevent a very large number from reaching the cluster with its last digits changed.

    The settings refuse one that is written as a number, but a bundle or a typed setting can make one from text.
    """
    made = [(f"{release.key}.values", release.name, release.values) for release in situation.plan.releases]
    made += [(workload.key, workload.id, workload.manifest) for workload in situation.plan.workloads]
    for key, name, tree in made:
        for path, leaf in trees.leaves(tree):
            if fields._is_inexact(leaf):
                yield Finding(
                    id="config",
                    key=f"{key}.{trees.spell(path)}",
                    found=f"{name} would get the number {leaf}, which Pulumi and Helm round",
                    allowed=fields._EXACT,
                    next_step="Lower the setting that it comes from, or set this key to the number in quotes.",
                )


GUARDS = (inexact,)
