"""NIM workloads that could not run, because their spec or the cluster lacks what they need."""

import collections
import dataclasses
from collections.abc import Iterator

from ...data import late
from ...problems import _wording
from ...problems.findings import Finding
from ..situation import Situation
from . import features, placement, secrets, sharing, storage
from .scene import Scene

_CHECKS = (*storage.CHECKS, *placement.CHECKS, *sharing.CHECKS, *secrets.CHECKS, *features.CHECKS)


def unmet_needs(situation: Situation) -> Iterator[Finding]:
    """Prevent NIM workloads that would never run, because they lack storage, a node, a Secret or an API.

    Workloads with the same lack share one finding. A workload that is deployed and stays as it is only gets a warning.
    """
    if not situation.plan.workloads:
        return
    scene = Scene(situation)
    keys = collections.defaultdict(list)
    for check in _CHECKS:
        for demand, finding in check(scene):
            if finding.severity == "warning" or (demand and scene.keeps(demand)):
                finding = dataclasses.replace(finding, severity="warning", subject=None)
            keys[dataclasses.replace(finding, key="")].append(finding.key)
    for finding, sharing_keys in keys.items():
        first, *others = dict.fromkeys(sharing_keys)
        also = f". The same holds for {_wording.listed(others, 3)}" if others else ""
        yield dataclasses.replace(finding, key=first, found=finding.found + also).scrubbed(late.describe)


GUARDS = (unmet_needs,)
