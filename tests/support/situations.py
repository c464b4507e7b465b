"""Situations for guards, built from settings."""

import dataclasses

from gpu_platform.cluster import observed
from gpu_platform.diffs import fields, releases
from gpu_platform.guards import situation, verdict
from tests.support import configs

BASE = configs.PLATFORM | {"nvcf": configs.PLATFORM["nvcf"] | {"environment": {"highAvailability": {"mode": "none"}}}}


def of(settings=None, earlier=None, kubernetes=None, **rest):
    start = None if earlier is None else configs.plan(earlier, BASE)
    return dataclasses.replace(situation.between(start, configs.plan(settings, BASE), kubernetes), **rest)


def on_cluster(settings=None, earlier=None, evidence=(), known=None, **cluster):
    by_id = {each.diff.release: each for each in evidence}
    return of(settings, earlier, live=observed.Cluster(**cluster), evidence=by_id, known=known or {})


def evidence(release, after, before=None, crds=(), **diff):
    before, after = ({f"{item['kind']} a": item} if item else {} for item in (before, after))
    changes = {name: list(fields.compare(before[name], after[name])) for name in before.keys() & after.keys()}
    return releases.Evidence(
        releases.Diff(release=release, action="upgrade", chart="c", **diff), before, after, changes, crds
    )


def found(guard, now):
    return [finding for finding in verdict.judge(now) if finding.id == guard]


def severity(guard, now):
    """The worst that this guard says, or None."""
    return min((finding.severity for finding in found(guard, now)), default=None)
