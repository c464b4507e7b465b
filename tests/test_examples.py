import json
import re

import pytest

from gpu_platform.cluster import kinds
from gpu_platform.data import documents
from gpu_platform.settings import parsing
from gpuctl.sandbox import certificates
from gpuctl.sandbox.simulator import cloud
from tests.support import configs, sites

pytestmark = pytest.mark.tools
EXAMPLES = sites.CHECKOUT / "examples"
STACKS = sorted(EXAMPLES.glob("stacks/*.yaml"))


def findings_of(config, kubernetes, gpuctl, tmp_path):
    (tmp_path / "stack.yaml").write_text(json.dumps({"config": config}))
    _, out, _ = gpuctl("check", "--config", tmp_path / "stack.yaml", "--kubernetes", kubernetes, "--json")
    return json.loads(out)["findings"]


def with_planes(file, **settings):
    config = parsing.read_raw(file)
    return config | {key: config[key] | settings for key in ("nvcf", "nvca") if key in config}


@pytest.mark.parametrize("file", STACKS, ids=lambda file: file.name)
def test_an_example_stack_fits_the_clouds_versions(file, stand_in_bundles, gpuctl, tmp_path):
    config = with_planes(file, bundle=str(stand_in_bundles))
    for kubernetes in ("1.35", "1.36"):
        assert not findings_of(config, kubernetes, gpuctl, tmp_path)
    assert {finding["severity"] for finding in findings_of(config, "1.37", gpuctl, tmp_path)} <= {"warning"}


def test_the_documented_key_gives_workers_the_callback_proxys_ca(stand_in_bundles, gpuctl, tmp_path):
    config = with_planes(EXAMPLES / "stacks/Pulumi.staging.yaml", bundle=str(stand_in_bundles))
    proxy = {"enabled": True, "workerDomain": "workers.example.com"}
    config = configs.edited(config, {"nvcf.environment.workerCallbackProxy": proxy, "certManager.version": "v1.20.3"})
    (warning,) = findings_of(config, "1.35", gpuctl, tmp_path)
    assert warning["id"] == "worker-trust"
    assert f"--path {warning['key']} " in (sites.CHECKOUT / "docs/nvcf.md").read_text()
    assert not findings_of(configs.edited(config, {warning["key"]: "a CA"}), "1.35", gpuctl, tmp_path)


@pytest.mark.real
def test_the_first_days_settings_on_the_real_bundle(real_bundles, gpuctl, tmp_path):
    config = with_planes(EXAMPLES / "stacks/Pulumi.staging.yaml", bundle=str(real_bundles), version="0.8.0")
    pki = {"enabled": True, "allowedDomains": "cluster.local", "dnsNames": ["a.cluster.local"], "image": {"tag": "1"}}
    config = configs.edited(config, {"nvcf.environment.addons.llm": {"enabled": True, "pki": pki}})
    guards = {"account-registries", "issuer-discovery", "managed-issuer", "storage-class", "worker-trust"}
    careless = {
        "nvcf.functionRegistries": config["nvcf"]["functionRegistries"][:1],
        "nvcf.environment.openbao": None,
        "nvcf.environment.victoriaMetrics": None,
    }
    assert guards <= {found["id"] for found in findings_of(configs.edited(config, careless), "1.35", gpuctl, tmp_path)}

    certificates.write(tmp_path)
    mended = {"certManager.version": "v1.20.3", "nvca.trustBundle": (tmp_path / "ca.crt").read_text()}
    found = findings_of(configs.edited(config, mended), "1.35", gpuctl, tmp_path)
    assert not [finding for finding in found if finding["id"] in guards or finding["severity"] == "error"]
    values = {release.name: release.values for release in configs.plan(mended, config).releases}
    assert values["victoria-metrics"]["server"]["persistentVolume"]["storageClassName"] == "gp3"
    agent = documents.load(values["nvca-operator"]["agentConfig"]["mergeConfig"])
    assert agent["workload"]["transportTLS"]["trustBundlePem"] == mended["nvca.trustBundle"]


@pytest.mark.real
@pytest.mark.parametrize("file", STACKS, ids=lambda file: file.name)
def test_an_example_stack_passes_on_the_real_bundle(file, real_bundles, gpuctl, tmp_path):
    found = findings_of(with_planes(file, bundle=str(real_bundles), version="0.8.0"), "1.35", gpuctl, tmp_path)
    assert not [finding for finding in found if finding["severity"] == "error"]


@pytest.mark.real
@pytest.mark.parametrize("version", ["0.7.0", "0.8.0"])
def test_nvidias_base_files_pasted_whole_lack_only_a_repository(version, real_bundles, gpuctl, tmp_path):
    config = with_planes(EXAMPLES / "stacks/Pulumi.staging.yaml", bundle=str(real_bundles), version=version)
    config["cluster"]["platform"] = "generic"
    for key, stack in (("nvcf", "self-managed"), ("nvca", "nvcf-compute-plane")):
        config[key]["environment"] = documents.read_mapping(
            real_bundles / f"nvcf-{version}/{stack}/environments/base.yaml"
        )
    found = findings_of(config, "1.35", gpuctl, tmp_path)
    assert {finding["id"] for finding in found if finding["severity"] == "error"} == {"placeholder"}
    assert "no-effect" not in {finding["id"] for finding in found}


@pytest.mark.real
@pytest.mark.parametrize("version", ["0.7.0", "0.8.0"])
def test_nvidias_own_compute_environment_passes(version, real_bundles, gpuctl, tmp_path):
    file = real_bundles / f"nvcf-{version}/nvcf-compute-plane/testdata/environments/local.yaml"
    config = with_planes(EXAMPLES / "stacks/Pulumi.staging.yaml", bundle=str(real_bundles), version=version)
    config["nvca"]["environment"] = documents.read_mapping(file)
    assert not [found for found in findings_of(config, "1.35", gpuctl, tmp_path) if found["severity"] == "error"]


def move_into_sandbox(site, name):
    """The example, with the sandbox's cluster, charts and bundle, and the storage class that it names."""
    dev = parsing.read_raw(site.file)
    config = with_planes(EXAMPLES / f"stacks/Pulumi.{name}.yaml", bundle=dev["nvcf"]["bundle"])
    config["cluster"] |= {"context": dev["cluster"]["context"], "kubeconfig": str(site.sandbox.kubeconfig)}
    config.pop("deployments", None)
    site.keep_only()
    site.configure(config)
    site.set_secret("ngcApiKey", "a-key")
    gp3 = {"metadata": {"name": "gp3"}, "provisioner": "sandbox.invalid/volumes"}
    site.cluster.call("POST", kinds.STORAGE_CLASS.path(), gp3)
    # As on EKS, no class is the default.
    site.cluster.delete(kinds.STORAGE_CLASS, cloud.STORAGE_CLASS)


@pytest.mark.slow
def test_staging_installs(site):
    move_into_sandbox(site, "staging")
    site.up()
    assert {record.status for record in site.records().values()} == {"deployed"}
    assert {claim["spec"]["storageClassName"] for claim in site.cluster.items(kinds.VOLUME_CLAIM)} == {"gp3"}
    assert site.cluster.get(kinds.NVCF_BACKEND, "staging", "nvca-operator")["status"]["agentStatus"] == "Healthy"


@pytest.mark.slow
def test_production_installs_on_two_clusters(new_site):
    control, gpu = new_site("control"), new_site("gpu")
    move_into_sandbox(control, "prod-control")
    control.up()
    assert {"cert-manager/nvcf-pki", "nvcf/worker-callback-proxy"} <= control.records().keys()

    move_into_sandbox(gpu, "prod-gpu-east")
    gpu.configure({"nvca.controlPlane": "dev", "secrets": None})
    gpu.file = gpu.file.rename(gpu.root / "Pulumi.gpu.yaml")
    gpu.env = {"PULUMI_BACKEND_URL": control.environment["PULUMI_BACKEND_URL"]}
    gpu.pulumi("stack", "init", "gpu")
    gpu.set_secret("ngcApiKey", "a-key")
    assert "passed     control plane: dev can be reached" in gpu.gpuctl("doctor")
    assert not re.findall(r"\[(split-endpoints|worker-trust|smb-driver)\]", gpu.up())
    assert gpu.cluster.get(kinds.NVCF_BACKEND, "gpu-east", "nvca-operator")["status"]["agentStatus"] == "Healthy"


def test_the_example_fleet_shares_its_defaults_and_has_an_order(gpuctl, monkeypatch):
    monkeypatch.chdir(EXAMPLES / "fleet")
    names = [each["name"] for each in json.loads(gpuctl("stacks", "--json")[1])["stacks"]]
    assert names == ["staging", "prod-east", "prod-west"]
    for name, replicas in zip(names, (1, 2, 2), strict=True):
        assert json.loads(gpuctl("check", "--stack", name, "--kubernetes", "1.36", "--json")[1]) == {"findings": []}
        certs, gpu, _ = json.loads(gpuctl("releases", "--stack", name, "--json")[1])["releases"]
        assert (certs["values"]["replicaCount"], gpu["values"]["driver"]["version"]) == (replicas, "595.91.07")
