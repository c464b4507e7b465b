"""Status, verify, drift, backups, upgrades and promotion, with the real engine, provider and API server."""

import time

import pytest

from gpu_platform.cluster import client, kinds
from gpu_platform.settings import parsing
from tests.support import leaks

pytestmark = pytest.mark.tools
GPU, CERTS = "gpu-operator/gpu-operator", "cert-manager/cert-manager"
CHECKS = {
    *("cert-manager-webhook", "cluster-policy", "gpus", "nim-log", "nim-metrics", "nim-webhook"),
    *("openbao", "routes", "nvcf-api", "nvca-backend", "nvca-pull-secrets"),
}
EVERYTHING = {
    "nimOperator.admissionController.enabled": True,
    "pullSecrets": [{"name": "pull", "login": {"host": "nvcr.io", "username": "u", "password": {"secretRef": "key"}}}],
}
SERVICE = {
    "apiVersion": kinds.NIM_SERVICE.api_version,
    "kind": "NIMService",
    "metadata": {"name": "llm", "namespace": "models", "labels": {"team": "a"}, "annotations": {"note": "é: 1.20"}},
    "spec": {"authSecret": "ngc", "image": {"repository": "nvcr.io/nim/llm", "tag": "1.20"}, "replicas": 2},
}


def outcomes(site, outcome, *arguments, **options):
    return {
        check["check"]
        for check in site.report("verify", *arguments, **options)["checks"]
        if check["outcome"] == outcome
    }


def verify_drift_and_restore(site):
    assert outcomes(site, "passed", "--wait", 20) == CHECKS | {"releases"}
    assert site.report("drift") == {"drift": []}

    site.cluster.call("POST", kinds.NAMESPACE.path(), {"metadata": {"name": "models"}})
    site.cluster.call("POST", kinds.NIM_SERVICE.path("models"), SERVICE)
    # The operator rewrites the spec when it adds its finalizer.
    site.run("kubectl", "wait", "nimservice/llm", "-n", "models", "--for=jsonpath={.metadata.finalizers[0]}")
    original = site.cluster.get(kinds.NIM_SERVICE, "llm", "models")
    running = site.report("status", "--all")["fleet"]["dev"]
    assert (running["drivers"], running["nimImages"]) == ({"nvidia": {"580.126.20": 1}}, ["nvcr.io/nim/llm:1.20"])
    assert running["components"]["nvcf"]["deployed"] == running["components"]["nvcf"]["desired"]
    unseal = site.cluster.get(kinds.SECRET, "openbao-server-unseal", "vault-system")["data"]
    backup = site.report("backup")
    assert "NOT in it" in site.transcript
    site.run("kubectl", "delete", "crd", "nimservices.apps.nvidia.com", "--timeout=60s")
    site.cluster.delete(kinds.SECRET, "openbao-server-unseal", "vault-system")
    assert "Declined" in site.gpuctl("restore", backup["file"], status=1)
    site.gpuctl("restore", backup["file"], "--yes")
    restored = site.cluster.get(kinds.NIM_SERVICE, "llm", "models")
    assert restored["spec"] == original["spec"]
    assert {key: restored["metadata"][key] for key in SERVICE["metadata"]} == SERVICE["metadata"]
    assert site.cluster.get(kinds.SECRET, "openbao-server-unseal", "vault-system")["data"] == unseal
    site.cluster.patch(kinds.NIM_SERVICE, SERVICE, {"spec": {"replicas": 5}})
    assert not site.report("restore", backup["file"], "--yes")["applied"]
    site.gpuctl("restore", backup["file"], "--yes", "--overwrite")
    assert site.cluster.get(kinds.NIM_SERVICE, "llm", "models")["spec"] == original["spec"]
    site.gpuctl("restore", backup["file"], "--values-to", site.root.parent / "values")
    assert "serviceRolePassword" in (site.root.parent / "values/cassandra-system/cassandra.json").read_text()
    assert not leaks.find(site, ["marker-0f-a-key", unseal["unseal_key"]])

    site.run("kubectl", "scale", "deployment/gpu-operator", "-n", "gpu-operator", "--replicas=3")
    site.run(
        "kubectl", "patch", "clusterpolicy/cluster-policy", "--type=merge", '-p={"spec":{"driver":{"version":"1"}}}'
    )
    site.cluster.delete(kinds.SERVICE, "cert-manager", "cert-manager")
    found = {(each["object"], each["deleted"]) for each in site.report("drift", status=1)["drift"]}
    assert found == {
        ("Deployment gpu-operator", False),
        ("ClusterPolicy cluster-policy", False),
        ("Service cert-manager", True),
    }
    site.gpuctl("drift", "--repair", "--yes")
    assert site.report("drift") == {"drift": []}


@pytest.mark.slow
def test_verify_drift_and_restore(site):
    site.set_secret("key", "marker-0f-a-key")
    site.configure(EVERYTHING | {"nvcf.environment.observability.profile": "disabled"})
    site.up()
    verify_drift_and_restore(site)

    site.inject(unhealthy=sorted(CHECKS), slow_pods={"nvcf/reval": 600})
    site.run("kubectl", "delete", "pods", "-n", "nvcf", "-l", "app=reval")
    everything_fails = lambda: outcomes(site, "failed", status=1) == CHECKS | {"releases"}  # noqa: E731
    assert client.wait(everything_fails, seconds=20, failure=lambda: site.gpuctl("verify", status=1))
    (reval,) = (row for row in site.report("status")["stacks"]["dev"] if not row["healthy"])
    assert reval["problems"] == ["Deployment nvcf/reval: 0 of 1 pods ready"]
    site.configure({"nvcf.environment.adminIssuerProxy.enabled": False})
    assert outcomes(site, "unchecked", status=1) == {"nvcf-api"}


@pytest.mark.real
def test_verify_drift_and_restore_on_the_real_stack(new_site, real_charts, real_bundles):
    site = new_site("site", "--charts", real_charts, "--bundle", real_bundles)
    site.use_real_bundle()
    site.set_secret("key", "marker-0f-a-key")
    site.configure(EVERYTHING)
    site.up()
    verify_drift_and_restore(site)


def test_upgrade_walks_the_path_goes_back_on_failure_and_resumes(site):
    site.keep_only("certManager")
    site.configure({"certManager.version": "v1.19.6"})
    site.up()
    (available,) = site.report("outdated")["components"]
    assert available["path"] == ["v1.20.3", "v1.21.1"]
    assert available["notes"]["v1.21.1"].endswith("release-notes-1.21/")

    command = ("upgrade", "cert-manager", "--to", "v1.21.1")
    # The file asks for the last version, as Renovate would have it.
    site.configure({"certManager.version": "v1.21.1"})
    written = site.report(*command, "--write-only", "--yes")["written"]
    assert written == {"file": "Pulumi.dev.yaml", "component": "certManager", "step": "v1.20.3"}
    assert (parsing.read_raw(site.file)["certManager"]["version"], site.revisions()) == ("v1.20.3", {CERTS: 1})
    site.configure({"certManager.version": "v1.19.6"})

    # The second step's preview is declined, as if the run had been cut off there.
    site.gpuctl(*command, stdin="y\nn\n", status=1)
    assert site.records()[CERTS].version == "v1.20.3"
    assert len(list((site.root / ".backups").iterdir())) == 1

    site.configure({"certManager.timeout": 3})
    site.inject(slow_pods={"cert-manager/": 600})
    assert "is back at v1.20.3" in site.gpuctl(*command, "--yes", "--rollback-on-failure", "--no-backup", status=1)
    assert parsing.read_raw(site.file)["certManager"]["version"] == site.records()[CERTS].version == "v1.20.3"
    site.inject()
    site.configure({"certManager.timeout": None})
    assert site.report(*command, "--yes", "--no-backup")["steps"] == ["v1.21.1"]
    assert site.records()[CERTS].version == "v1.21.1"


def staging_to_prod(new_site, *arguments):
    site, prod = new_site("staging", *arguments), new_site("prod")
    site.keep_only("gpuOperator")
    site.configure({"cluster.kubeconfig": str(site.sandbox.kubeconfig)})
    staging_file, prod_file = site.file, site.root / "Pulumi.prod.yaml"
    prod_file.write_bytes(staging_file.read_bytes())
    site.file = prod_file
    site.configure({"cluster.kubeconfig": str(prod.sandbox.kubeconfig), "promotion.soak": "1h"})
    site.pulumi("stack", "init", "prod", "--no-select")
    site.up("--stack", "prod")
    site.file = staging_file
    site.up()
    before, untouched = prod.records()[GPU], prod_file.read_bytes()
    promote = ("promote", "--from", "dev", "--to", "prod", "--yes")

    site.configure({"gpuOperator.timeout": 3, "gpuOperator.values.operator.logging.level": "debug"})
    site.inject(slow_pods={"gpu-operator/": 600})
    site.gpuctl("upgrade", "gpuOperator", "--to", "v26.7.0", "--yes", "--no-backup", status=1)
    assert "its last update, 2, is failed" in site.gpuctl(*promote, status=1)
    site.inject()
    site.configure({"gpuOperator.timeout": None})
    site.gpuctl("upgrade", "gpuOperator", "--to", "v26.7.0", "--yes", "--no-backup")
    site.inject(unhealthy=["gpus"])
    time.sleep(1.5)
    assert "no GPU is allocatable" in site.gpuctl(*promote, status=1)
    site.inject()
    site.gpuctl("verify", "--wait", 10)
    assert "promotion.soak" in site.gpuctl(*promote, status=1)
    assert prod_file.read_bytes() == untouched

    # An edit that staging has not deployed is not promoted.
    site.configure({"gpuOperator.driver.version": "595.91.07"})
    site.file = prod_file
    site.configure({"promotion.soak": "1s"})
    site.gpuctl(*promote, "--write-only")
    written = parsing.read_raw(prod_file)
    assert written["gpuOperator"] == {"version": "v26.7.0", "driver": {"version": "580.126.20"}}
    assert list(written["chartDigests"]) == ["gpu-operator@v26.7.0"]
    assert "gpuOperator v26.3.3 -> v26.7.0" in site.gpuctl("status", "--all")
    site.configure({"chartDigests": {"gpu-operator@v26.7.0": "sha256:" + "0" * 64}})
    assert "which is what was promoted" in site.pulumi("preview", "--stack", "prod", fails=True)

    site.gpuctl(*promote)
    assert prod.records()[GPU].version == "v26.7.0"
    site.gpuctl("rollback", "--stack", "prod", "--yes")
    assert prod.records()[GPU].manifest == before.manifest
    assert len(list((site.root / ".backups").glob("prod-*"))) == 2
    assert "prod was rolled back from 26.7.0" in site.gpuctl(*promote, status=1)


@pytest.mark.slow
def test_staging_to_prod(new_site):
    staging_to_prod(new_site)


@pytest.mark.real
def test_staging_to_prod_on_the_real_chart(new_site, real_charts):
    staging_to_prod(new_site, "--charts", real_charts)
