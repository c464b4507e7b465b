"""A team's surroundings, with the real engine, provider and API server. Pulumi Cloud and ESC are a stand-in."""

import concurrent.futures
import json
import re
import time

import pytest

from gpu_platform.cluster import client, kinds
from gpu_platform.data import documents, trees
from gpu_platform.problems import errors
from gpuctl.sandbox import layout, lifecycle, processes
from tests.support import api_servers, configs, leaks, proxies, pulumi_cloud, servers

pytestmark = [pytest.mark.tools, pytest.mark.slow]
CERTS = "cert-manager/cert-manager"
NOTE = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "note", "namespace": "default"}}


def entries(site):
    """The sandbox's cluster and user."""
    document = documents.read_mapping(site.sandbox.kubeconfig)
    return document["clusters"][0]["cluster"], document["users"][0]["user"]


def kubeconfig(cluster, user):
    named = {"cluster": cluster, "user": user, "context": {"cluster": layout.CONTEXT, "user": layout.CONTEXT}}
    lists = {f"{kind}s": [{"name": layout.CONTEXT, kind: entry}] for kind, entry in named.items()}
    return json.dumps({"apiVersion": "v1", "kind": "Config", **lists})


def share(site, config):
    document = documents.read_mapping(site.root / "Pulumi.yaml") | {"config": config}
    (site.root / "Pulumi.yaml").write_text(json.dumps(document))


def test_a_stack_of_another_organization_with_its_config_and_kubeconfig_in_esc(site):
    dev = documents.read_mapping(site.file)["config"]
    base = {
        "pulumiConfig": {key: dev[key] for key in ("gpu-platform:cluster", "gpu-platform:certManager")} | {"gpu-platform:charts": {"folder": {"env": "FLEET_CHARTS"}}},
        "files": {"KUBECONFIG": {"fn::secret": site.sandbox.kubeconfig.read_text()}},
        "environmentVariables": {"FLEET_CHARTS": str(site.sandbox.charts)},
    }  # fmt: skip
    with servers.running(pulumi_cloud.Cloud()) as cloud:
        cloud.environments["acme/fleet/base"] = base
        site.env = cloud.variables | {"KUBECONFIG": str(site.root / "none")}
        for name in ("prod", "staging"):
            site.pulumi("stack", "init", f"{pulumi_cloud.USER}/{name}")
            site.pulumi("stack", "init", f"acme/{name}")
        site.file = site.root / "Pulumi.staging.yaml"
        site.file.write_text(own := "# Staging.\nenvironment: [fleet/base]\n")
        site.up()
        assert [row["deployed"] for row in trees.get(site.report("status"), "stacks", {}).get("acme/staging")] == [
            "v1.20.2"
        ]

        # A shared component comes in. Its stack cannot take it out again.
        share(
            site,
            {"gpuOperator": {"value": dev["gpu-platform:gpuOperator"]}, "verify": {"value": {"afterUpdate": True}}},
        )
        site.up()
        refusal = site.gpuctl("rollback", "--yes", status=1)
        assert ("gpuOperator: comes from Pulumi.yaml" in refusal, "Done" in refusal) == (True, False), refusal
        assert (site.file.read_text(), len(site.records())) == (own, 2)

        site.pulumi("config", "set", "--path", "gpuOperator.version", "v26.3.3")
        site.pulumi("config", "set", "kubernetes:context", "other")
        refusal = site.up(fails=True)
        assert "[hidden-default] gpuOperator: " in refusal
        assert "[provider-config] kubernetes:context: " in refusal
        site.file.write_text(own)

        base["pulumiConfig"]["gpu-platform:certManager"] = {"version": "v1.20.3"}
        site.up()
        assert "Done. Commit Pulumi.staging.yaml" in site.gpuctl("rollback", "--yes")
        assert site.file.read_text() == f"{own}config:\n  gpu-platform:certManager:\n    version: v1.20.2\n"
        assert site.records()[CERTS].version == "v1.20.2"

        (prod := site.root / "Pulumi.prod.yaml").write_text("environment: [fleet/base]\n")
        base["pulumiConfig"]["gpu-platform:certManager"] = {"version": "v1.19.2"}
        site.gpuctl(
            "promote", "--from", "acme/staging", "--to", "acme/prod", "--write-only", "--allow-unchecked", "--yes"
        )
        written = documents.read_mapping(prod)["config"]
        assert written.pop("gpu-platform:chartDigests").keys() == {"cert-manager@v1.20.2", "gpu-operator@v26.3.3"}
        assert written == {"gpu-platform:certManager": {"version": "v1.20.2"}}

        cloud.hidden = {"acme/gpu-platform/prod"}
        site.env["PULUMI_CI_SYSTEM"] = "Pulumi Deployments"
        site.configure({"nvca": dev["gpu-platform:nvca"] | {"controlPlane": "prod"}})
        refusal = site.pulumi("preview", fails=True)
        assert "the stack prod does not exist, or this deployment may not read it" in refusal
        assert "may read only its own stack" in refusal
    assert entries(site)[1]["token"] not in site.transcript


def test_a_whole_update_through_a_proxy_with_a_plugin_and_as_another_user(site):
    """Registration goes by port-forward."""
    cluster, user = entries(site)
    site.run("kubectl", "create", "clusterrolebinding", "team", "--clusterrole=cluster-admin", "--group=team")
    login = api_servers.plugin(site.root, f"status['token'] = {user['token']!r}", command=str(site.root / "plugin"))
    with servers.running(proxies.Proxy()) as proxy:
        text = kubeconfig(cluster | {"proxy-url": proxy.url("http")}, login | {"as": "ada", "as-groups": ["team"]})
        (file := site.root / "kubeconfig").write_text(text)
        site.env["KUBECONFIG"] = str(file)
        site.keep_only("certManager", "gpuOperator", "gateway", "nvcf", "nvca")
        site.configure(configs.SMALL)
        site.up()
        assert set(proxy.tunnels) == {"http 127.0.0.1"}

        file.write_text(text := text.replace(proxy.url("http"), proxy.url("socks5")))
        proxy.tunnels.clear()
        assert "Problems: 0." in site.gpuctl("doctor")
        assert {each["outcome"] for each in site.report("verify", "--only", "nvcf")["checks"]} == {"passed"}
        assert set(proxy.tunnels) == {"socks 127.0.0.1"}

        file.write_text(text.replace('["team"]', '["nobody"]'))
        assert "may not list secrets" in site.pulumi("preview", fails=True)
    assert not leaks.stored(site, [user["token"], proxies.PASSWORD])


def test_a_wait_through_socks_and_a_restart_of_the_real_api_server(site):
    cluster, user = entries(site)
    with servers.running(proxies.Proxy()) as proxy:
        far = client.Client(
            client.Access(layout.CONTEXT, kubeconfig(cluster | {"proxy-url": proxy.url("socks5")}, user))
        )
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            far.call("GET", "/version")
            waiting = pool.submit(
                client.wait, lambda: far.get(kinds.CONFIG_MAP, "note", "default"), seconds=120, failure=str
            )
            processes.stop(site.sandbox, "kube-apiserver", 0)
            lifecycle.up(site.sandbox)
            site.cluster.apply(kinds.CONFIG_MAP, NOTE)
            assert waiting.result(timeout=130)["metadata"]["name"] == "note"


def test_a_stored_token_that_has_expired_and_a_plan_over_a_vanished_release(site):
    cluster, _ = entries(site)
    site.keep_only("certManager")
    site.run("kubectl", "create", "clusterrolebinding", "ci", "--clusterrole=cluster-admin", "--group=system:serviceaccounts:default")  # fmt: skip

    def log_in(number):
        """The token before is revoked, as surely as if it had expired."""
        site.run("kubectl", "create", "serviceaccount", f"ci-{number}")
        path = f"/api/v1/namespaces/default/serviceaccounts/ci-{number}/token"
        token = site.cluster.call("POST", path, {})["status"]["token"]
        site.set_secret("kubeconfig", kubeconfig(cluster, {"token": token}))
        site.run("kubectl", "delete", "serviceaccount", f"ci-{number - 1}", "--ignore-not-found")
        if tokens:
            old = client.Client(client.Access(layout.CONTEXT, kubeconfig(cluster, {"token": tokens[-1]})))
            client.wait(lambda: is_refused(old), seconds=30, failure=lambda: "the old token still works")
        tokens.append(token)

    tokens = []
    log_in(1)
    site.configure({"cluster.kubeconfig": {"secretRef": "kubeconfig"}, "manifests.note": NOTE})
    assert "[expiring-kubeconfig]" in site.up()

    site.run("helm", "uninstall", "cert-manager", "-n", "cert-manager", "--wait")
    site.pulumi("refresh", "--yes", "--skip-preview")
    site.env["PULUMI_EXPERIMENTAL"] = "true"
    site.pulumi("preview", "--save-plan=plan.json")
    time.sleep(1)
    site.up("--plan=plan.json")
    assert site.records()[CERTS].status == "deployed"

    log_in(2)
    site.configure({"manifests": None})
    site.up()
    assert not site.cluster.get(kinds.CONFIG_MAP, "note", "default")

    log_in(3)
    site.gpuctl("destroy", "--yes", "--no-backup")
    assert not site.records()
    assert not leaks.stored(site, tokens)


def is_refused(cluster):
    try:
        cluster.call("GET", "/api")
    except errors.ClusterError as error:
        return error.status == 401
    return False


def test_a_config_of_almost_a_mebibyte_with_the_relay(site):
    site.keep_only("certManager")
    notes = {
        f"note-{n}": NOTE | {"metadata": {"name": f"note-{n}"}, "data": {"text": str(n) * 250_000}} for n in range(4)
    }
    site.configure({"manifests": notes, "certManager.values.podAnnotations.key": {"secretRef": "key"}})
    site.set_secret("key", "a-secret-marker")
    refusal = site.gpuctl("check", "--kubernetes", "1.34", status=1)
    assert "argument list too long" in site.up(fails=True)
    site.run(*re.search(r"Run `(gpuctl init .*?)`", refusal)[1].split(), "--thin")
    site.gpuctl("check", "--kubernetes", "1.34")
    (temporary := site.root / "tmp").mkdir()
    site.env["TMPDIR"] = str(temporary)
    site.up()
    assert site.cluster.get(kinds.CONFIG_MAP, "note-3", "default")["data"] == notes["note-3"]["data"]
    assert not list(temporary.glob(".gpu-platform-*"))

    site.configure({"manifests.note-3.data.text": "short"})
    site.up()
    site.gpuctl("rollback", "--yes", "--no-backup")
    assert site.cluster.get(kinds.CONFIG_MAP, "note-3", "default")["data"] == notes["note-3"]["data"]
    assert not leaks.stored(site, ["a-secret-marker"])
