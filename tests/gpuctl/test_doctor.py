import json

import pytest

from gpu_platform.files import cache
from gpuctl.sandbox import layout
from tests.support import servers

pytestmark = pytest.mark.tools


def problems(site, **options):
    checks = site.report("doctor", "--stack", "dev", **options)["checks"]
    assert all(each["next_step"] for each in checks if each["outcome"] != "passed")
    return {each["check"]: f"{each['outcome']}: {each['detail']} {each['next_step']}" for each in checks if each["outcome"] != "passed"}  # fmt: skip


def written(site):
    files = [*site.root.glob("*"), *(site.sandbox.folder / "backend").rglob("*")]
    return {path: path.is_file() and path.read_bytes() for path in files}


def test_all_problems_come_in_one_run_and_nothing_is_changed(site, tmp_path):
    site.keep_only("certManager", "gpuOperator")
    before = written(site)
    assert (problems(site), written(site), site.records(), site.ledger()) == ({}, before, {}, None)

    # This user has what every update needs, and not what this stack's charts and rollout need.
    resources = ["secrets", "namespaces", "configmaps", "leases", "deployments", "jobs", "customresourcedefinitions", "clusterroles"]  # fmt: skip
    rules = [{"apiGroups": ["*"], "resources": resources, "verbs": ["*"]}, {"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list"]}]  # fmt: skip
    site.run("kubectl", "create", "-f-", stdin=json.dumps({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "some"}, "rules": rules}))  # fmt: skip
    site.run("kubectl", "create", "clusterrolebinding", "some", "--clusterrole=some", "--user=ada")
    (kubeconfig := tmp_path / "kubeconfig").write_text(site.sandbox.kubeconfig.read_text())
    site.run("kubectl", f"--kubeconfig={kubeconfig}", "config", "set", f"users.{layout.CONTEXT}.act-as", "ada")
    with servers.running(servers.ChartServer(), tmp_path) as server:
        server.publish("k8s-nim-operator", "3.1.2")
        site.env = {"SSL_CERT_FILE": str(server.ca)}
        source = {"folder": str(site.sandbox.charts)}
        addon = {
            "chart": "k8s-nim-operator",
            "version": "3.1.2",
            "repository": f"https://{server.host}/charts",
            "namespace": "tools",
        }
        site.configure({"charts": None, "certManager": None, "gpuOperator": None, "addons.agent": addon})
        assert problems(site) == {}
        assert list((cache.root() / "charts").iterdir())

        server.login = "me:word"
        site.configure(
            {"addons.certs": {"chart": "cert-manager", "version": "v1.20.2", "namespace": "certs", **source}}
        )
        site.env |= {"PULUMI_CONFIG_PASSPHRASE": "wrong", "KUBECONFIG": str(kubeconfig)}
        (site.root / ".venv").unlink()
        found = problems(site, status=1)
    assert list(found) == ["python", "passphrase", "charts", "permissions"]
    assert "another passphrase than this stack's" in found["passphrase"]
    assert "answered 401. Add this host to `logins`" in found["charts"]
    assert "may not " in found["permissions"]
    assert "secrets" not in found["permissions"]

    site.gpuctl("sandbox", "down", "--keep-data")
    site.env = {"PULUMI_BACKEND_URL": (tmp_path / "absent").as_uri()}
    site.configure({"addons.agent": None})
    found = problems(site, status=1)
    assert {name: text.partition(":")[0] for name, text in found.items()} == {
        **dict.fromkeys(("python", "backend", "cluster"), "failed"),
        **dict.fromkeys(("stack", "passphrase", "permissions"), "unchecked"),
    }
