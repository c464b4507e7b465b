"""What the NVCA operator's chart is told, as its templates read it."""

import hashlib
import ssl

import pytest

from gpu_platform.data import documents
from gpuctl.sandbox import certificates
from tests.support import configs

ELSEWHERE = {"nvca.registration": {"clusterID": "a", "clusterGroupID": "b", "region": "eu-west-1"}}


@pytest.fixture
def values(stand_in_bundles):
    base = {"nvca": configs.with_bundle(stand_in_bundles)["nvca"]}
    return lambda settings: configs.release("nvca-operator", settings, base).values


@pytest.fixture
def keys(tmp_path):
    certificates.write(tmp_path)
    return {name: (tmp_path / name).read_text() for name in ("ca.crt", "server.crt", "server.key")}


@pytest.mark.tools
@pytest.mark.parametrize(
    ("settings", "region"),
    [
        ({"nvca.region": "US-EAST-2"}, "us-east-2"),
        # The chart's default, and another tool's file, stay as they are: neither is worth a new revision.
        ({"nvca.region": "us-west-1"}, None),
        (ELSEWHERE | {"nvca.region": None}, None),
        (ELSEWHERE | {"nvca.region": "eu-west-1"}, "eu-west-1"),
    ],
)
def test_the_region_reaches_the_agent(values, settings, region):
    assert values(settings)["selfManaged"].get("region") == region


@pytest.mark.tools
def test_a_trust_bundle_reaches_the_agent_with_its_fingerprint(values, keys):
    pem = keys["server.crt"] + keys["ca.crt"] + keys["ca.crt"]
    settings = {"nvca.trustBundle": pem, "nvca.environment.agentConfig.mergeConfig": "workload: {other: 1}"}
    workload = documents.load(values(settings)["agentConfig"]["mergeConfig"])["workload"]
    digests = sorted(
        hashlib.sha256(ssl.PEM_cert_to_DER_cert(keys[name])).hexdigest() for name in ("ca.crt", "server.crt")
    )
    fingerprint = hashlib.sha256("nvcf-trust-bundle-v1\n{}\n{}\n".format(*digests).encode()).hexdigest()
    trust = {"trustMode": "bundle", "trustBundlePem": pem, "trustBundleFingerprint": f"sha256:{fingerprint}"}
    assert workload == {"other": 1, "transportTLS": trust}


def test_a_trust_bundle_holds_certificates_alone(keys):
    for text in ("root-ca.pem", keys["ca.crt"] + keys["server.key"], keys["ca.crt"][:200]):
        finding = configs.refusal({"nvca.trustBundle": text}, configs.PLATFORM)
        assert finding.key == "nvca.trustBundle"
        assert "BEGIN" not in finding.message
