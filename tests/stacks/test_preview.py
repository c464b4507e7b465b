"""Diffs and guards in plain Pulumi, with the real engine, provider and API server."""

import json

import pytest

from gpu_platform.cluster import client, kinds
from gpu_platform.data import documents
from gpuctl.sandbox import layout
from tests.support import sites

pytestmark = pytest.mark.tools
GPU = "gpu-operator/gpu-operator"


def objects(record):
    return {f"{o['kind']} {o['metadata']['name']}": o for o in documents.load_manifests(record.manifest)}


def pods(site):
    return {
        pod["metadata"]["uid"]: pod
        for pod in site.cluster.items(kinds.POD)
        if not pod["metadata"].get("deletionTimestamp") and not sites.is_operand(pod)
    }


def written(site):
    """The version of everything that an update might write."""
    watched = (kinds.NAMESPACE, kinds.CRD, kinds.SECRET, kinds.DEPLOYMENT)
    return {
        (k.plural, o["metadata"]["uid"], o["metadata"].get("generation"), str(o["metadata"].get("labels")))
        for k in watched
        for o in site.cluster.items(k, metadata_only=True)
    }


def assert_diff_comes_true(site):
    """Apply the pending update, and compare what Helm did with what was announced."""
    announced = {diff["release"]: diff for diff in site.report("diff")["releases"]}
    before, revisions, earlier_pods = site.records(), site.revisions(), pods(site)
    site.up()
    assert site.upgraded_since(revisions) == announced.keys()
    after = site.records()
    for name, diff in announced.items():
        old, new = objects(before[name]), objects(after[name])
        assert {n for n in diff["added"] if not n.startswith("CustomResourceDefinition")} == new.keys() - old.keys()
        assert set(diff["removed"]) == old.keys() - new.keys()
        changed = {changed["name"] for changed in diff["changed"]} | set(diff["relabelled"])
        assert changed == {n for n in old.keys() & new.keys() if old[n] != new[n]}
        assert len(diff["hooks"]) == sum(
            h["kind"] == "Job" and bool(h["last_run"].get("phase")) for h in after[name].hooks
        )
    owners = [pod["metadata"]["ownerReferences"][0] for uid, pod in pods(site).items() if uid not in earlier_pods]
    restarted = {
        o["name"].rpartition("-")[0] if o["kind"] == "ReplicaSet" else o["name"] for o in owners if o["kind"] != "Job"
    }
    assert restarted == {name.split()[1] for diff in announced.values() for name in diff["restarts"]}
    return announced


def test_a_refusal_writes_nothing_and_a_diff_comes_true(site):
    site.keep_only(*sites.OPERATORS)
    site.configure({"gpuOperator.version": "v25.10.1"})
    assert "install gpu-operator v25.10.1: 2 CustomResourceDefinition" in site.up()
    service = {
        "apiVersion": "apps.nvidia.com/v1alpha1",
        "kind": "NIMService",
        "metadata": {"name": "llm", "namespace": "default"},
    }
    site.cluster.apply(client.Kind("apps.nvidia.com/v1alpha1", "nimservices"), service)

    state, good = written(site), site.file.read_bytes()
    site.configure({"gpuOperator.version": "v26.7.0", "nimOperator": None, "certManager.replicas": 2})
    site.configure({"gateway.version": "v1.5.4", "certManager.values.webhook.nodeSelector.pool": "none"})
    output = site.up(fails=True)
    for words in ("v25.10.1 -> v26.3.3 -> v26.7.0", "NIMService default/llm", "no node has pool=none"):
        assert words in output
    assert "unhandled" not in output
    assert written(site) == state

    site.file.write_bytes(good)
    site.configure({"gpuOperator.version": "v26.7.0", "allow": ["upgrade-path:gpuOperator:v25.10.1..v26.7.0"]})
    site.configure({"nimOperator.admissionController.enabled": True, "gpuOperator.values.drivr.version": "1"})
    said = json.loads(site.pulumi("preview", "--json", stdout_only=True))["diagnostics"]
    (on_release,) = (entry["message"] for entry in said if entry.get("urn", "").endswith(f"Release::{GPU}"))
    assert "image nvcr.io/nvidia/gpu-operator:v25.10.1 -> v26.7.0" in on_release
    assert "fields added" in on_release
    assert "spec.hostPaths.kubeletRootDir" in site.gpuctl("diff", "--all")
    assert any("[no-effect] gpuOperator.values.drivr.version" in entry["message"] for entry in said)
    comment = site.gpuctl("diff", "--format", "markdown")
    assert f"### `{GPU}`" in comment
    assert "**Consents and waivers:** `upgrade-path:gpuOperator:v25.10.1..v26.7.0`" in comment
    assert written(site) == state
    assert len(assert_diff_comes_true(site)) == 2


@pytest.mark.slow
def test_nvcfs_data_is_guarded_and_generated_keys_are_no_change(site):
    site.keep_only("gateway", "nvcf")
    site.configure(
        {"nvcf.environment.observability.profile": "disabled", "nvcf.environment.global.storageClass": "gp3"}
    )
    assert "no storage class gp3" in site.up(fails=True)
    site.configure({"nvcf.environment.global": None})
    site.up()

    good = site.file.read_bytes()
    site.set_secret("new", "another1")
    site.configure(
        {"nvcf.cassandra.servicePassword": {"secretRef": "new"}, "nvcf.environment.global.storageSize": "20Gi"}
    )
    site.configure({"gateway.name": "other"})
    refused = {f["id"] for f in site.report("diff", status=1)["findings"] if f["severity"] == "error"}
    assert refused == {"credential-ignored", "storage-change", "protected", "gateway-replacement"}
    assert "another1" not in site.transcript

    site.file.write_bytes(good)
    site.configure({"nvcf.environment.nats.note": "a", "nvcf.environment.openbao.note": "a"})
    announced = assert_diff_comes_true(site)
    assert announced["vault-system/openbao-server"]["stale"] == ["StatefulSet openbao-server"]


@pytest.mark.slow
def test_it_is_our_cluster_and_our_release(new_site):
    site, other = new_site("one"), new_site("other")
    site.keep_only("certManager")
    site.run(
        "helm",
        "install",
        "cert-manager",
        site.sandbox.charts / "cert-manager-v1.20.2.tgz",
        "-n",
        "cert-manager",
        "--create-namespace",
    )
    assert "gpuctl adopt --stack dev" in site.up(fails=True)
    site.run("helm", "uninstall", "cert-manager", "-n", "cert-manager", "--wait")
    site.up()

    site.env["KUBECONFIG"] = str(other.sandbox.kubeconfig)
    assert "[wrong-cluster]" in site.up(fails=True)
    assert not other.records()
    token = other.run("kubectl", "create", "token", "default").strip()
    other.run("kubectl", "config", "set-credentials", layout.CONTEXT, f"--token={token}")
    assert "may not list secrets" in site.up(fails=True)
    other.gpuctl("sandbox", "down", "--keep-data")
    assert "[unreachable]" in site.up(fails=True)

    site.env.clear()
    site.set_secret("kubeconfig", site.sandbox.kubeconfig.read_text())
    site.configure({"cluster.kubeconfig": {"secretRef": "kubeconfig"}, "certManager.replicas": 2})
    site.env["KUBECONFIG"] = str(other.sandbox.kubeconfig)
    site.up("--diff")
    assert site.revisions() == {"cert-manager/cert-manager": 2}
    admin = (site.sandbox.folder / "tokens.csv").read_text().split(",")[0]
    assert admin not in site.transcript + site.pulumi("stack", "export")


@pytest.mark.real
def test_the_real_charts_diffs_come_true(new_site, real_charts):
    site = new_site("site", "--charts", real_charts)
    site.keep_only(*sites.OPERATORS)
    site.up()
    site.configure({"gpuOperator.version": "v26.7.0", "nimOperator.version": "3.1.2"})
    assert len(site.gpuctl("diff").splitlines()) < 100
    assert len(assert_diff_comes_true(site)) == 2
    site.configure({"certManager.values.replicaCont": 2})
    assert "[render] certManager.values" in site.pulumi("preview", fails=True)
