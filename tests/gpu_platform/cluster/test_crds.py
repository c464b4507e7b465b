import gzip

import pytest

from gpu_platform import documents
from gpu_platform.cluster import crds


def crd(fields, noted=None):
    schema = {"openAPIV3Schema": {"properties": {name: {} for name in fields}}}
    notes = {crds.VERSION_NOTE: noted} if noted else {}
    return {"metadata": {"annotations": notes}, "spec": {"versions": [{"name": "v1", "schema": schema}]}}


@pytest.mark.parametrize(
    ("live", "upgrade", "replaced"),
    [
        pytest.param(None, False, True, id="absent"),
        pytest.param(crd("abc", "1.0.0"), True, True, id="ours, older"),
        pytest.param(crd("a", "3.0.0"), True, False, id="ours, newer"),
        pytest.param(crd("a"), True, True, id="a leftover with fewer fields"),
        pytest.param(crd("abc"), True, False, id="a leftover with more fields"),
        pytest.param(crd("a", "1.0.0"), False, False, id="upgradeCRD is off"),
    ],
)
def test_crds_only_move_forward(live, upgrade, replaced):
    assert crds.should_replace(live, crd("ab"), "2.0.0", upgrade=upgrade) == replaced


@pytest.mark.parametrize(
    ("pattern", "older", "newer"),
    [("gpu-operator/{}/clusterpolicies", "v26.3.3", "v26.7.0"), ("nim-operator/{}/nimservices", "v3.0.2", "v3.1.2")],
)
def test_real_leftovers_are_told_apart_by_their_fields(reference, pattern, older, newer):
    old, new = (
        documents.load_manifests(gzip.decompress((reference / f"crds/{pattern.format(v)}.yaml.gz").read_bytes()))[0]
        for v in (older, newer)
    )
    assert crds.should_replace(old, new, newer, upgrade=True)
    assert not crds.should_replace(new, old, older, upgrade=True)
