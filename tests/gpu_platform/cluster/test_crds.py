import gzip

import pytest

from gpu_platform.cluster import _crd_decisions, crds
from gpu_platform.data import documents, trees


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


def route(bundle, channel="experimental", *, kind="HTTPRoute", fields="ab", manager="kubectl", marks=None):
    group = "gateway.networking.k8s.io"
    metadata = {
        "name": f"{kind.lower()}s.{group}",
        "annotations": {f"{group}/bundle-version": bundle, f"{group}/channel": channel, **(marks or {})},
        "managedFields": [
            {"manager": manager, "fieldsV1": {"f:spec": {"f:versions": {}}}},
            {"manager": "kube-apiserver", "fieldsV1": {"f:status": {}}},
        ],
    }
    spec = {"group": group, "names": {"kind": kind}}
    return trees.merge(crd(fields), {"kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})


def decide(live, *shipped):
    return _crd_decisions.decide(shipped, {live["metadata"]["name"]: live}.get, "2.0.0", upgrade=True)


@pytest.mark.parametrize(
    ("live", "kept", "rest_is_made"),
    [
        pytest.param(route("v1.2.1", fields="abc"), None, True, id="older, with more fields"),
        pytest.param(route("v1.2.1", marks={crds.VERSION_NOTE: "3.0.0"}), None, True, id="older, over ours"),
        pytest.param(route("v1.2.1", manager="helm"), None, True, id="from a chart's crds folder"),
        pytest.param(route("v1.4.0", fields="a"), "newer (1.4.0)", True, id="newer, with fewer fields"),
        pytest.param(route("v1.4.0", marks={crds.VERSION_NOTE: "1.0.0"}), "newer", True, id="newer, over ours"),
        pytest.param(route("v1.2.1", "standard"), "the standard channel", True, id="another channel"),
        pytest.param(route("v1.2.1", marks={"components.gke.io/component-name": "gateway-api-crds"}), "GKE", False, id="GKE"),
        pytest.param(route("v1.2.1", manager="ingress-operator"), "ingress-operator", False, id="OpenShift"),
        pytest.param(route("v1.2.1", marks={"meta.helm.sh/release-name": "mesh"}), "release mesh", False, id="a release"),
    ],
)  # fmt: skip
def test_the_gateway_api_goes_by_its_version_channel_and_manager(live, kept, rest_is_made):
    policy = {"kind": "ValidatingAdmissionPolicy", "metadata": route("v1.3.0")["metadata"]}
    own, other = trees.merge(crd("a"), {"kind": "CustomResourceDefinition", "metadata": {"name": "own"}}), {"kind": "X"}
    shipped = [route("v1.3.0"), route("v1.3.0", kind="TCPRoute"), own, policy, other]
    present, missing, unrelated = decisions = decide(live, *shipped)
    assert kept in present.kept if kept else not present.kept
    assert (not missing.kept, unrelated.kept) == (rest_is_made, None)
    assert _crd_decisions.companions(shipped, decisions) == ([other] if kept else [policy, other])


def test_only_a_crd_that_is_written_can_lose_a_stored_version():
    stored = {"status": {"storedVersions": ["v1alpha2", "v1"]}, "spec": {"versions": [{"name": "v1alpha2"}, {"name": "v1"}]}}  # fmt: skip
    assert decide(trees.merge(route("v1.0.0"), stored), route("v1.3.0"))[0].lost_versions == ["v1alpha2"]
    assert decide(trees.merge(route("v1.4.0"), stored), route("v1.3.0"))[0].lost_versions == []
