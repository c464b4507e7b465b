"""For each release: the version in the config, the version that is deployed, and whether it is healthy."""

import collections
import dataclasses
from collections.abc import Collection

from .._ledger import memory
from ..cluster import client, conditions, kinds, observed
from ..data import versions
from ..plans import whole
from ..runs import workspace


@dataclasses.dataclass(frozen=True, kw_only=True)
class Row:
    release: str
    desired: str | None
    deployed: str | None
    # The status that Helm gives its latest revision.
    status: str
    problems: tuple[str, ...]
    # A latest revision that someone's own Helm made. It is among the problems too.
    changed_by_hand: str | None = None

    @property
    def healthy(self) -> bool:
        return self.status == "deployed" and not self.problems

    @property
    def current(self) -> bool:
        return bool(self.desired and self.deployed and versions.same(self.desired, self.deployed))


def rows(space: workspace.Workspace, plan: whole.Plan, listed: Collection[str]) -> list[Row]:
    """One row for each planned release, and for each in `listed`, which the config may have dropped since."""
    desired = {release.id: release.chart.version for release in plan.releases}
    names = list(dict.fromkeys([*desired, *listed]))
    space.read_histories(name.partition("/")[2] for name in names)
    problems = _unready(space.cluster, {name.partition("/")[0] for name in names})
    by_hand = _by_hand(space, names)
    found = []
    for name in names:
        history = space.histories.get(name)
        problems[name] += [f"someone's own Helm made {by_hand[name]}"] if name in by_hand else []
        found.append(
            Row(
                release=name,
                desired=desired.get(name),
                deployed=history.deployed.version if history and history.deployed else None,
                status=history.latest.status if history else "absent",
                problems=tuple(problems[name]),
                changed_by_hand=by_hand.get(name),
            )
        )
    return found


def _by_hand(space: workspace.Workspace, names: Collection[str]) -> dict[str, str]:
    suspects = [name for name in names if name in space.histories and not space.histories[name].latest.by_pulumi]
    past = space._recall() if suspects else None
    records = (past.changed_by_hand(name, space.histories) for name in suspects if past)
    return {record.id: memory.describe(record) for record in records if record}


def workloads(cluster: client.Client, namespaces: Collection[str]) -> list[observed.Resource]:
    found = []
    for namespace in sorted(namespaces):
        for name, kind in kinds.WORKLOADS.items():
            found += [observed.resource(name, item) for item in cluster.items(kind, namespace)]
    return found


def _unready(cluster: client.Client, namespaces: Collection[str]) -> dict[str | None, list[str]]:
    found = collections.defaultdict(list)
    for workload in workloads(cluster, namespaces):
        if reason := conditions.unready(workload.body):
            found[workload.release].append(f"{workload.name}: {reason}")
    return found
