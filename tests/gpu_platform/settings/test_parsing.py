import pytest

from gpu_platform.data import late, trees
from gpu_platform.problems import errors
from gpu_platform.settings import parsing
from tests.support import configs

LOGIN = {"host": "nvcr.io", "username": "$oauthtoken"}


@pytest.mark.parametrize(
    ("settings", "key", "words"),
    [
        ({"gpuOperater": {}}, "gpuOperater", "did you mean gpuOperator?"),
        ({"gpuOperator.driver.verison": "1"}, "gpuOperator.driver.verison", "did you mean version?"),
        ({"gpuOperator.upgrade_crd": True}, "gpuOperator.upgrade_crd", "did you mean upgradeCRD?"),
        ({"gpuOperator.mig": {}}, "gpuOperator.mig", "move it under `values`"),
        ({"certManager.version": 1.2}, "certManager.version", "write it in quotes"),
        ({"certManager.version": "^1.20"}, "certManager.version", "one exact version"),
        ({"certManager.version": {"secretRef": "v"}}, "certManager.version", "in the open"),
        ({"certManager.values.image.tag": 1.2}, "certManager.values.image.tag", "write it in quotes"),
        ({"gpuOperator": {"drivr": None}}, "gpuOperator.drivr", "did you mean driver?"),
        ({"cluster": {"context": None}}, "cluster.context", "is missing"),
        ({"certManager.values.d": "2024-01-01 00:00:00 +0000 UTC"}, "certManager.values.d", "unquoted date"),
        ({"certManager.values.p": {"secure": "v1:x"}}, "certManager.values.p", "secrets.NAME"),
        ({"certManager": ""}, "certManager", "is empty"),
        ({"cluster.platform": "eks2"}, "cluster.platform", "'eks', 'gke'"),
        ({"nimOperator.replicas": "many"}, "nimOperator.replicas", "a whole number"),
        ({"cluster.kubeconfig": "users:\n- user: {token: hunter2}"}, "cluster.kubeconfig", "secrets.NAME"),
        ({"mirror": "https://mirror.example"}, "mirror", "with no scheme"),
        ({"logins": [{**LOGIN, "password": "hunter2"}]}, "logins[0].password", "pulumi config set --secret"),
        ({"charts.repository": "https://me:hunter2@example.com"}, "charts.repository", "https:// or oci://"),
        (
            {"nimOperator.admissionController.tls.mode": "secret"},
            "nimOperator.admissionController.tls.secret",
            "secret.caBundle",
        ),
        (
            {"nimOperator.admissionController.tls.certManager.issuerType": "issuer"},
            "nimOperator.admissionController.tls.certManager.issuerName",
            "Set issuerName",
        ),
    ],
)
def test_a_mistake_is_named(settings, key, words):
    finding = configs.refusal(settings)
    assert finding.key == key
    assert words in finding.message
    assert "hunter2" not in finding.message


@pytest.mark.parametrize(
    "section",
    [
        {"gpuOperator": {"values": None}},
        {"gpuOperator": {"driver": {"enabled": None}, "namespace": None, "rollout": None}},
        {"gateway": {"loadBalancer": None}},
        {"nvcf": {"environment": None, "functionRegistries": None, "releases": {"nats": None}, "protect": None}},
        {"consent": {"nodes": None}},
    ],
)
def test_an_empty_section_means_none(section):
    given = trees.merge(configs.PLATFORM, section)
    planned = configs.plan({}, given)
    assert planned.releases == configs.plan({}, configs.PLATFORM).releases
    assert planned.settings.nvcf.protect


def test_all_mistakes_come_in_one_run():
    with pytest.raises(errors.RefusedError) as refused:
        parsing.parse({"certManager": {}, "nimOperator": {"version": 3.1}, "cluster": {}})
    assert {f.key for f in refused.value.findings} == {"certManager.version", "nimOperator.version", "cluster.context"}


def test_secret_refs_become_tokens_and_kubernetes_own_pass_through():
    native = {"secretRef": {"name": "env"}}
    values = configs.release("cert-manager", {"certManager.values.x": [{"secretRef": "k"}, native]}).values
    assert values["x"] == [late.secret("k"), native]


def test_a_missing_secret_is_named_with_its_command():
    settings = parsing.parse({"logins": [{**LOGIN, "password": {"secretRef": "ngc"}}]})
    (finding,) = parsing.check_secrets(settings, {"other": "x"})
    assert (finding.key, finding.next_step) == ("logins[0].password", "pulumi config set --secret --path secrets.ngc")
    assert not list(parsing.check_secrets(settings, {"ngc": "x"}))


def test_a_number_from_config_set_is_a_driver_branch():
    assert configs.release("gpu-operator", {"gpuOperator.driver.version": 580}).values["driver"]["version"] == "580"


def test_namespaces_of_keys():
    assert parsing.own_keys({"aws:region": "x", "mirror": "a", "gpu-platform:allow": []}) == {
        "mirror": "a",
        "allow": [],
    }
    with pytest.raises(errors.RefusedError, match="write gpu-platform:certManager"):
        parsing.own_keys({"gpu_platform:certManager": {}})
