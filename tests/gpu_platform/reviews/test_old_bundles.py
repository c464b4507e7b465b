"""The values that today's config gives with the deployed NVCF version, from the real Helmfile."""

import pathlib

import pytest

from gpu_platform._ledger import model
from gpu_platform.reviews import _old_bundles
from tests.support import configs

pytestmark = pytest.mark.tools
EDIT = {"nvcf.environment.cassandra.replicaCount": 5, "nvca": None}


def values(base, deployed, settings):
    facts = model.Facts(nvcf=model.Plane(version=deployed))
    return _old_bundles.values(configs.plan(EDIT | settings, base), facts, pathlib.Path.cwd())


@pytest.mark.parametrize("runbook", [False, True])
def test_they_are_those_of_the_old_version_with_todays_edits(stand_in_bundles, runbook):
    base = configs.with_bundle(stand_in_bundles)
    older = configs.plan(EDIT | {"nvcf.version": "1.0.4"}, base).parts["nvcf"].releases
    midway = {"nvcf.step": "dependencies", "nvcf.previous.version": "1.0.4"} if runbook else {}
    assert values(base, "1.0.4", midway) == {release.id: release.values for release in older}


def test_there_are_none_where_the_version_stays_or_its_bundle_is_gone(stand_in_bundles):
    base = configs.with_bundle(stand_in_bundles)
    assert values(base, "1.1.1", {}) == {}
    assert values(base, "0.1.0", {}) == {}
