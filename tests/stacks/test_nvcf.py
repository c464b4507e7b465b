"""The whole platform, with the real engine, provider and API server, and stand-ins for NVCF's services."""

import json
import re

import pytest

from gpu_platform.charts import rendering, trimming
from gpu_platform.cluster import client, kinds
from gpu_platform.data import documents, trees
from gpu_platform.plans import whole
from gpu_platform.runs import workspace
from gpu_platform.settings import parsing
from gpuctl.sandbox import certificates
from gpuctl.sandbox.standins import registrar
from tests.support import configs, leaks, sites

pytestmark = pytest.mark.tools
KEY = "marker-0f-a-registry-key"
LOGIN = {"host": "nvcr.io", "username": "$oauthtoken", "password": {"secretRef": "ngc"}}
REGISTRY = LOGIN | {"artifactTypes": ["CONTAINER", "HELM"]}
LOGINS = {"pullSecrets": [{"name": "pull", "login": LOGIN}], "nvcf.functionRegistries": [REGISTRY]}
LEAN = {"nvcf.environment.observability.profile": "disabled"}


def service(site):
    return registrar.Registrar(site.sandbox.registrations).state()


def secrets_of(site):
    cassandra = site.records()["cassandra-system/cassandra"].values["cassandra"]
    return [KEY, registrar.TOKEN_PREFIX, cassandra["serviceRolePassword"], cassandra["dbUser"]["password"]]


def agent_of(site):
    """What the NVCA operator's chart made of its values."""
    backend = site.cluster.get(kinds.CONFIG_MAP, "nvcfbackend-self-managed", "nvca-operator")
    return documents.load(backend["data"]["cluster-dto.yaml"])


def line_of(output, name, event):
    return re.search(rf" {re.escape(name)} {event}", output).start()


def test_the_whole_platform_then_one_setting_and_back(site):
    site.set_secret("ngc", KEY)
    site.configure(LOGINS)
    site.commit()
    site.pulumi("preview", "--diff")
    assert not site.records()
    assert not service(site)["calls"]

    output = site.gpuctl("sandbox", "up", "--deploy")
    assert re.search(r"nvca-operator/nvca-operator +helm-nvca-operator +1\.37\.1 +1 +deployed", output)
    assert not site.run("git", "status", "--porcelain")
    for first, then in (
        ("monitoring/prometheus-operator-crds", "monitoring/victoria-metrics"),
        ("vault-system/openbao-server", "api-keys/api-keys"),
        ("nvcf/notary-service", "nvcf/api"),
        ("nvcf/upgrade-receipt", "registration"),
    ):
        assert line_of(output, first, "created") < line_of(output, then, "creating")
    (cluster_id,) = service(site)["clusters"]
    records = site.records()
    assert records["nvca-operator/nvca-operator"].values["clusterID"] == site.outputs()["clusterId"] == cluster_id
    assert agent_of(site)["region"] == "us-east-1"
    assert records["cert-manager/cert-manager"].chart == "cert-manager"
    assert "POST sis.gateway.sandbox.invalid/v1/accounts/nvcf-default/clusters" in service(site)["calls"]
    password = records["cassandra-system/cassandra"].values["cassandra"]["serviceRolePassword"]
    assert password.isalnum()
    assert records["vault-system/openbao-server"].values["openbao"]["migrations"]["env"][0]["value"] == password

    revisions, calls = site.revisions(), service(site)["calls"]
    site.up("--expect-no-changes")
    site.configure({"nvcf.environment.rateLimiter.replicaCount": 2})
    site.up("--diff")
    assert site.upgraded_since(revisions) == {"nvcf/ratelimiter"}
    site.gpuctl("rollback", "--yes")
    assert site.upgraded_since(revisions) == {"nvcf/ratelimiter"}
    assert site.records()["nvcf/ratelimiter"].manifest == records["nvcf/ratelimiter"].manifest
    assert service(site)["calls"] == calls

    assert "protected" in site.pulumi("destroy", "--yes", fails=True)
    assert not leaks.find(site, secrets_of(site))


@pytest.mark.slow
def test_a_new_address_an_add_on_and_removal(site):
    site.keep_only("gateway", "nvcf", "nvca")
    site.configure(LEAN | {"nvca.environment.addons.kaiScheduler.enabled": True})
    site.up()
    revisions, passwords = site.revisions(), secrets_of(site)[2:]
    gateway = site.cluster.get(kinds.GATEWAY, "nvcf-gateway", "envoy-gateway")
    site.cluster.patch(kinds.GATEWAY, gateway, {"status": {"addresses": [{"value": "new.invalid"}]}}, "status")
    site.configure({"nvca.environment": None, "nvcf.protect": False})
    site.up("--refresh")
    assert site.upgraded_since(revisions) == {"envoy-gateway-system/ingress", "api-keys/admin-issuer-proxy"}
    assert revisions.keys() - site.revisions().keys() == {"kai-scheduler/kai-scheduler"}

    output = site.pulumi("destroy", "--yes", "--skip-preview")
    order = ["nvca-operator/nvca-operator", "registration", "sis/sis", "cassandra-system/cassandra"]
    assert sorted(order, key=lambda name: line_of(output, name, "deleted")) == order
    assert not service(site)["clusters"]
    assert not site.records()
    assert list(site.cluster.items(kinds.VOLUME_CLAIM, "cassandra-system"))
    assert site.cluster.get(kinds.SECRET, "openbao-server-unseal", "vault-system")

    assert "nvcf.cassandra.servicePassword" in site.up(fails=True)
    assert "cassandra-system/cassandra" not in site.records()
    assert not leaks.find(site, passwords)


@pytest.mark.slow
def test_the_first_day(site):
    site.keep_only("gateway", "nvcf", "nvca")
    site.set_secret("ngc", KEY)
    site.configure(configs.SMALL | {"nvcf.functionRegistries": [LOGIN], "nvcf.environment.openbao.bootstrapJob": True})
    site.cluster.delete(kinds.CSI_DRIVER, "smb.csi.k8s.io")
    site.configure({"allow": ["account-registries:CONTAINER"]})
    output = site.up(fails=True)
    assert "[account-registries]" in output
    assert "[smb-driver]" in output
    assert "HTTP 400: no registry credential for HELM" in site.gpuctl("diff", status=0)

    # OpenBao's chart refuses this mode as an install, and names a Job after the revision.
    bridge = {
        "nvcf.releases.openbao-server.values.openbao": {"jwtPluginLifecycle": {"mode": "bridge"}, "image": {"tag": "2"}}
    }
    site.configure(bridge | {"allow": ["openbao-bridge:versioned..bridge"], "nvcf.functionRegistries": [REGISTRY]})
    assert "/openbao:2" in site.gpuctl("images")
    (site.root / "root-ca.pem").write_text(pem := (site.sandbox.folder / "ca.crt").read_text())
    page = (sites.CHECKOUT / "docs/nvcf.md").read_text()
    site.run("sh", "-c", re.search(r"pulumi config set --path nvca.trustBundle.*", page)[0])
    assert "Job openbao-server-bootstrap-2" in site.up()
    agent = documents.load(
        site.cluster.get(kinds.CONFIG_MAP, "agent-config-merge", "nvca-operator")["data"]["config.yaml"]
    )
    assert agent["workload"]["transportTLS"]["trustBundlePem"] == pem


@pytest.mark.slow
def test_the_split_layout(new_site):
    control, gpu = new_site("control"), new_site("gpu")
    control.keep_only("gateway", "nvcf")
    control.configure(LEAN | {"cluster.kubeconfig": str(control.sandbox.kubeconfig)})
    control.configure({"nvcf.environment.global.domain": "nvcf.example.com"})
    gpu.keep_only("nvca")
    gpu.configure({"nvca.controlPlane": "dev", "nvca.healthTimeout": 2})
    gpu.file = gpu.file.rename(gpu.root / "Pulumi.gpu.yaml")
    gpu.env = {"PULUMI_BACKEND_URL": control.environment["PULUMI_BACKEND_URL"]}
    gpu.pulumi("stack", "init", "gpu")
    assert "has deployed no control plane" in gpu.pulumi("preview", fails=True)
    control.up()
    assert "[split-endpoints]" in gpu.pulumi("preview", fails=True)
    control.configure(configs.REACHABLE)
    control.up()

    gpu.inject(unhealthy=["nvca-backend"])
    assert "its agent is Unhealthy" in gpu.up(fails=True)
    gpu.inject()
    gpu.up()
    ((cluster_id, record),) = service(control)["clusters"].items()
    assert json.loads(record["jwks"]) == gpu.cluster.call("GET", "/openid/v1/jwks", headers={"Accept": "*/*"})
    assert list(gpu.records()) == ["nvca-operator/nvca-operator"]
    endpoints = gpu.records()["nvca-operator/nvca-operator"].values["selfManaged"]
    assert endpoints["icmsServiceURL"] == "http://gateway.sandbox.invalid"
    assert endpoints["icmsServiceHostHeaderOverride"] == "sis.nvcf.example.com"

    gpu.gpuctl("sandbox", "down", "--keep-data")
    certificates.write(gpu.sandbox.folder)
    gpu.gpuctl("sandbox", "up")
    gpu.pulumi("stack", "select", "gpu")
    calls = service(control)["calls"]
    gpu.pulumi("preview")
    assert service(control)["calls"] == calls
    gpu.up()
    assert service(control)["clusters"][cluster_id]["jwks"] != record["jwks"]
    assert gpu.revisions() == {"nvca-operator/nvca-operator": 1}

    gpu.pulumi("destroy", "--yes", "--skip-preview")
    assert not service(control)["clusters"]


@pytest.mark.real
def test_nvidias_real_stack(new_site, real_charts, real_bundles, monkeypatch):
    site = new_site("site", "--charts", real_charts, "--bundle", real_bundles)
    site.set_secret("ngc", KEY)
    site.use_real_bundle()
    site.configure(LOGINS | {"nvcf.functionRegistries": [LOGIN]})
    assert "[account-registries]" in site.pulumi("preview", fails=True)
    site.configure(LOGINS)
    site.pulumi("preview")
    site.up()
    assert len(site.records()) == 28
    assert agent_of(site)["region"] == "us-east-1"
    assert list(service(site)["clusters"]) == [site.outputs()["clusterId"]]
    assert list(site.cluster.items(client.Kind("gateway.networking.k8s.io/v1", "httproutes")))
    revisions = site.revisions()
    site.up("--refresh", "--expect-no-changes")
    site.configure({"nvcf.environment.rateLimiter.replicaCount": 2})
    site.up("--diff")
    assert site.upgraded_since(revisions) == {"nvcf/ratelimiter"}
    site.gpuctl("rollback", "--yes")
    secrets = secrets_of(site)

    for name, value in site.sandbox.environment().items():
        monkeypatch.setenv(name, value)
    add_ons = {"llm": {"enabled": True}, "vanityGateway": {"enabled": True, "image": {"tag": "1"}}}
    raw = trees.merge(parsing.read_raw(site.file), {"nvcf": {"environment": {"addons": add_ons}}})
    space = workspace.Workspace(parsing.parse(raw), project=site.root)
    for prepared in space.prepare(whole.plan(space.settings, site.root).releases):
        release, setting = prepared.release, rendering.Setting(kubernetes=space.kubernetes)

        def render(values, release=release, chart=prepared.chart, setting=setting):
            return rendering.render(release, chart, values, setting)

        assert trimming.render_alike(trees.merge(release.safeguard, release.values), prepared.values, render), (
            release.id
        )
        assert "cassandra" not in prepared.values or release.name == "cassandra"

    site.configure({"nvcf.protect": False})
    site.up()
    site.pulumi("destroy", "--yes", "--skip-preview")
    assert not site.records()
    assert site.cluster.get(kinds.CRD, "servicemonitors.monitoring.coreos.com")
    assert not leaks.find(site, secrets)
