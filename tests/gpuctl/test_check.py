import json

import pytest

from gpu_platform.data import documents
from tests.support import configs


@pytest.fixture
def check(tmp_path, gpuctl):
    def run(config, earlier=None, *arguments):
        for name, content in {"new.yaml": config, "old.yaml": earlier}.items():
            (tmp_path / name).write_text(json.dumps({"config": content}))
        start = ["--from", tmp_path / "old.yaml"] if earlier else []
        status, out, _ = gpuctl("check", "--config", tmp_path / "new.yaml", *start, *arguments, "--json")
        return status, {(found["id"], found["severity"], found["key"]) for found in json.loads(out)["findings"]}

    return run


def test_a_good_config_has_no_finding(check):
    assert check(configs.OPERATORS, None, "--kubernetes", "1.34") == (0, set())


def test_an_invalid_config_is_a_finding(check):
    assert check({"certManager": {"version": 1.2}}) == (1, {("config", "error", "certManager.version")})


def test_a_secret_in_the_clear_is_a_finding(check):
    _, found = check({"secrets": {"a": {"secure": "v1:x"}, "b": "plain"}}, None, "--kubernetes", "1.34")
    assert found == {("config", "error", "secrets.b")}


def test_what_cannot_be_checked_is_a_warning_and_the_rest_still_runs(check):
    status, found = check(configs.PLATFORM, configs.PLATFORM | {"certManager": {"version": "v1.18.6"}})
    assert status == 1
    assert found == {
        ("unchecked", "warning", "--kubernetes"),
        ("bundle-unavailable", "warning", "nvcf.bundle"),
        ("bundle-unavailable", "warning", "nvca.bundle"),
        ("upgrade-path", "error", "certManager.version"),
    }


@pytest.mark.tools
def test_a_key_that_changes_nothing(check, stand_in_bundles):
    config = configs.with_bundle(stand_in_bundles)
    config["nvcf"]["environment"] = {"global": {"storageClas": "a", "storageClass": "a"}, "api": {"anything": 1}}
    status, found = check(config)
    assert (status, {key for guard, _, key in found if guard == "no-effect"}) == (
        0,
        {"nvcf.environment.global.storageClas"},
    )


@pytest.mark.real
def test_nvidias_eks_example_on_the_real_bundle(check, real_bundles, reference):
    environment = documents.read_mapping(reference / "nvcf/0.8.0/control-eks-example/environment.yaml")
    status, found = check({"nvcf": {"bundle": str(real_bundles / "nvcf-0.8.0"), "environment": environment}})
    idle = {key.removeprefix("nvcf.environment.") for guard, _, key in found if guard == "no-effect"}
    assert status == 0
    assert {key for key in idle if not key.startswith("fakeGpuOperator.")} == {
        f"ingress.gatewayApi.gateways.{name}.listenerName" for name in ("shared", "grpc")
    }
    assert len(idle) == 5
