"""NIM workloads that could not run, because their spec or the cluster lacks what they need."""

import collections
import dataclasses
from collections.abc import Iterator

from ...data import late
from ...problems.findings import Finding
from ..situation import Situation
from . import features, placement, secrets, sharing, storage
from .scene import Scene

_CHECKS = (*storage.CHECKS, *placement.CHECKS, *sharing.CHECKS, *secrets.CHECKS, *features.CHECKS)


def unmet_needs(situation: Situation) -> Iterator[Finding]:
    """One finding for each lack, however many workloads have it. One that is deployed as it is refuses nothing."""
    if not situation.plan.workloads:
        return
    scene = Scene(situation)
    keys = collections.defaultdict(list)
    for demand, finding in (pair for check in _CHECKS for pair in check(scene)):
        if finding.severity == "warning" or (demand and scene.keeps(demand)):
            finding = dataclasses.replace(finding, severity="warning", subject=None)
        keys[dataclasses.replace(finding, key="")].append(finding.key)
    for finding, (first, *others) in ((finding, dict.fromkeys(each)) for finding, each in keys.items()):
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        also = f". The same holds for {', '.join(others[:3])}{more}" if others else ""
        yield dataclasses.replace(finding, key=first, found=finding.found + also).scrubbed(late.describe)


GUARDS = (unmet_needs,)
