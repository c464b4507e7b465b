"""The operators, with the real engine, provider and API server."""

import base64
import json

import pytest

from gpu_platform.cluster import client, crds, kinds
from gpu_platform.data import documents, schemas
from tests.support import servers, sites

pytestmark = pytest.mark.tools
GPU, NIM = "gpu-operator/gpu-operator", "nim-operator/nim-operator"
POLICIES, SERVICES = "clusterpolicies.nvidia.com", "nimservices.apps.nvidia.com"


def crd_fields(site, name):
    return schemas.fields(site.cluster.get(kinds.CRD, name)).keys()


def up_and_back(site, release, key, version, crd):
    """Upgrade one release with plain Pulumi, then roll it back."""
    before, revisions, fields = site.records()[release], site.revisions(), crd_fields(site, crd)
    site.pulumi("config", "set", "--path", f"{key}.version", version)
    site.pulumi("preview")
    assert not site.upgraded_since(revisions)
    site.up()
    assert site.upgraded_since(revisions) == {release}
    assert site.outputs()["releases"][release]["version"] == version
    newer = crd_fields(site, crd)
    assert newer > fields

    assert "Commit Pulumi.dev.yaml" in site.gpuctl("rollback", "--yes")
    assert site.upgraded_since(revisions) == {release}
    assert site.records()[release].manifest == before.manifest
    assert crd_fields(site, crd) == newer


def test_install_upgrade_roll_back_and_destroy_from_another_clone(site, tmp_path):
    site.keep_only(*sites.OPERATORS)
    site.commit()
    site.pulumi("preview")
    assert not site.records()
    site.up()
    assert set(site.revisions().values()) == {1}
    labels = site.cluster.get(kinds.NAMESPACE, "gpu-operator")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "privileged"

    up_and_back(site, GPU, "gpuOperator", "v26.7.0", POLICIES)
    newest, upgrade, _ = site.report("history")["updates"]
    assert (newest["number"], newest["result"], newest["author"]) == (3, "succeeded", "test")
    assert newest["commit"] == site.run("git", "rev-parse", "HEAD").strip()
    assert upgrade["changes"] == [{"key": "gpuOperator.version", "from": "v26.3.3", "to": "v26.7.0"}]

    clone = sites.Site(tmp_path / "clone", site.sandbox)
    clone.file.write_bytes(site.file.read_bytes())
    clone.gpuctl("sandbox", "env")
    clone.pulumi("refresh", "--yes", "--skip-preview")
    clone.pulumi("preview", "--expect-no-changes")
    installed = crds.installed(site.cluster).keys()
    (clone.root / ".charts").rename(tmp_path / "gone")
    clone.pulumi("destroy", "--yes", "--skip-preview")
    assert not site.records()
    assert crds.installed(site.cluster).keys() == installed


@pytest.mark.slow
def test_rollback_after_a_failure_and_when_declined_or_refused(site):
    site.keep_only("gpuOperator")
    site.configure({"gpuOperator.timeout": 5})
    site.up()
    good = site.records()[GPU]
    site.inject(slow_pods={"gpu-operator/": 600})
    site.configure({"gpuOperator.version": "v26.7.0"})
    site.up(fails=True)
    site.inject()
    site.pulumi("refresh", "--yes", "--skip-preview")

    edited = site.file.read_bytes()
    assert "Declined" in site.gpuctl("rollback", stdin="n\n", status=1)
    assert site.report("rollback", "--dry-run")["to"] == 1
    site.env["GPU_PLATFORM_SANDBOX_CHARTS"] = str(site.root / "stacks")
    assert "has no gpu-operator v26.3.3" in site.gpuctl("rollback", "--yes", status=1)
    assert site.file.read_bytes() == edited
    site.env.clear()

    site.gpuctl("rollback", "--only", "gpu-operator", stdin="y\n")
    assert (site.records()[GPU].status, site.records()[GPU].manifest) == ("deployed", good.manifest)
    site.up("--target", "**Namespace::gpu-operator")
    assert "--target" in site.gpuctl("rollback", "--to", "5", status=1)


@pytest.mark.slow
def test_a_private_repository_pull_secrets_and_leftover_crds(site, tmp_path):
    site.keep_only(*sites.OPERATORS)
    for archive in ("k8s-nim-operator-2.0.2.tgz", "gpu-operator-v26.7.0.tgz"):
        site.run("kubectl", "apply", "-f", servers.unpacked(site.sandbox.charts / archive, tmp_path) / "crds")
    site.set_secret("key", 'marker"1')
    with servers.running(servers.ChartServer(), tmp_path) as server:
        for name, version in {
            "cert-manager": "v1.20.2",
            "gpu-operator": "v26.3.3",
            "k8s-nim-operator": "3.0.2",
        }.items():
            server.publish(name, version)
        server.login = 'me:marker"1'
        login = {"host": server.host, "username": "me", "password": {"secretRef": "key"}}
        site.env["SSL_CERT_FILE"] = str(tmp_path / "ca.crt")
        site.configure(
            {
                "charts": None,
                "mirror": server.host,
                "cluster.platform": "gke",
                "logins": [login],
                "pullSecrets": [{"name": "mirror", "login": login}],
                "nimOperator.admissionController.enabled": True,
                "nimOperator.values.operator.note": {"secretRef": "key"},
            }
        )
        site.pulumi("preview", "--diff")
        site.up()
    site.up("--refresh", "--expect-no-changes")

    assert "v1alpha1.spec.multiNode" in crd_fields(site, SERVICES)
    assert "v1.spec.hostPaths.kubeletRootDir" in crd_fields(site, POLICIES)
    assert site.records()[NIM].values["operator"]["note"] == 'marker"1'
    assert len(list(site.cluster.items(client.Kind("v1", "resourcequotas")))) == 2
    stored = site.cluster.get(kinds.SECRET, "mirror", "nim-operator")["data"][".dockerconfigjson"]
    auth = json.loads(base64.b64decode(stored))["auths"][server.host]["auth"]
    assert base64.b64decode(auth) == b'me:marker"1'
    visible = site.transcript + site.pulumi("stack", "export")
    assert not [form for form in ("marker", auth, stored) if form in visible]


def test_the_current_context_is_never_used(site):
    site.configure({"cluster.context": "prod"})
    assert "found 'prod', which is not in" in site.up(fails=True)
    assert not site.records()


@pytest.mark.real
def test_the_real_charts_go_up_and_back(new_site, real_charts):
    site = new_site("site", "--charts", real_charts)
    assert {"cert-manager", "gpu-operator", "k8s-nim-operator"} <= set(site.sandbox.facts()["realCharts"])
    site.keep_only(*sites.OPERATORS)
    site.configure(
        {"mirror": "mirror.invalid", "pullSecrets": [{"name": "pull"}], "nimOperator.admissionController.enabled": True}
    )
    site.pulumi("preview")
    site.up()
    site.up("--expect-no-changes")
    for record in site.records().values():
        for found in documents.load_manifests(record.manifest):
            if found["kind"] in ("Deployment", "DaemonSet"):
                pod = found["spec"]["template"]["spec"]
                assert all(container["image"].startswith("mirror.invalid/") for container in pod["containers"])
                account = site.cluster.get(
                    client.Kind("v1", "serviceaccounts"), pod["serviceAccountName"], record.namespace
                )
                assert (pod.get("imagePullSecrets") or account["imagePullSecrets"]) == [{"name": "pull"}]
    up_and_back(site, GPU, "gpuOperator", "v26.7.0", POLICIES)
    up_and_back(site, NIM, "nimOperator", "3.1.2", SERVICES)
    site.pulumi("refresh", "--yes", "--skip-preview")
    site.pulumi("preview", "--expect-no-changes")
    site.pulumi("destroy", "--yes", "--skip-preview")
    assert not site.records()
