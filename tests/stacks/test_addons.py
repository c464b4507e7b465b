"""Add-ons under the real engine, provider and API server."""

import re
import textwrap

import pytest
import yaml

from gpu_platform.cluster import client, kinds, namespaces
from gpu_platform.settings import parsing
from tests.support import sites

pytestmark = pytest.mark.tools

PAGE = (sites.CHECKOUT / "docs/addons.md").read_text()
CREATE, INSTALL, UPGRADE, ROLL_BACK = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
AGENT, NEIGHBOURS = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
WIDGETS = "widgets.example.com"
WIDGET = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "mine"}}
CLAIM = {
    "apiVersion": "v1",
    "kind": "PersistentVolumeClaim",
    "metadata": {"name": "data"},
    "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
}
# Grafana has such ports, and a chart's `extraEnv` often repeats a variable.
PORTS = [{"name": each.lower(), "containerPort": 53, "protocol": each} for each in ("TCP", "UDP")]
CONTAINER = {"name": "dns", "image": "dns:1", "ports": PORTS, "env": [{"name": "A", "value": each} for each in "12"]}
REPEATS = [
    {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "dns"}}
    | {"template": {"spec": {"containers": [CONTAINER]}}},
    {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "dns"}}
    | {"spec": {"type": "NodePort", "ports": [{"name": p.lower(), "port": 53, "protocol": p} for p in ("TCP", "UDP")]}},
]
ROLE = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
# As Kueue's are. Kubernetes works out the rules of the first anew while Helm deletes them all.
GATHERED = [
    ROLE | {"metadata": {"name": "role-5"}, "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"a": "b"}}]}},
    *(
        ROLE
        | {"metadata": {"name": f"role-{n}-member", "labels": {"a": "b"}}}
        | {"rules": [{"apiGroups": ["example.com"], "resources": [f"kind{n}"], "verbs": ["get"]}]}
        for n in range(10)
    ),
]


def paste(site, example):
    site.file.write_text(site.file.read_text() + textwrap.indent(example, "  "))


def shell(site, commands):
    return site.run("sh", "-ec", commands)


def widgets(*fields):
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in fields}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    spec = {"group": "example.com", "scope": "Cluster", "names": {"kind": "Widget", "plural": "widgets"}}
    metadata = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return yaml.safe_dump({**metadata, "metadata": {"name": WIDGETS}, "spec": spec | {"versions": [version]}})


def image(site):
    deployment = site.cluster.get(kinds.DEPLOYMENT, "agent", "tools")
    return deployment["spec"]["template"]["spec"]["containers"][0]["image"], deployment["spec"]["replicas"]


def refusals(site):
    return {found["id"]: found for found in site.report("diff", status=1)["findings"] if found["severity"] == "error"}


def test_a_chart_installs_upgrades_and_rolls_back_as_the_page_says(site):
    site.keep_only("certManager")
    shell(site, CREATE)
    paste(site, AGENT)
    assert re.search(r"addons.agent +releases +passed", shell(site, INSTALL))
    records = site.records()
    assert records["tools/agent"].started >= records["cert-manager/cert-manager"].started
    assert image(site) == ("nginx:1.16.0", 2)

    said = shell(site, UPGRADE)
    assert "addons.agent 0.1.0: path -> 0.2.0" in said
    assert "image nginx:1.16.0 -> 1.27.0" in said
    assert image(site) == ("nginx:1.27.0", 2)

    shell(site, ROLL_BACK)
    assert image(site) == ("nginx:1.16.0", 2)
    assert site.revisions() == {"tools/agent": 3, "cert-manager/cert-manager": 1}
    assert parsing.read_raw(site.file)["addons"]["agent"]["version"] == "0.1.0"

    site.run("kubectl", "scale", "deployment/agent", "--namespace=tools", "--replicas=5")
    assert "tools/agent: Deployment agent" in site.gpuctl("drift", status=1)


def test_an_adopted_chart_gets_its_crds_upgraded_and_its_data_guarded(site):
    """It has the name of one of NVCF's releases, and none of that one's guards may take an interest."""
    site.keep_only()
    site.run("helm", "create", "cassandra")
    chart = site.root / "cassandra"
    (chart / "crds").mkdir()
    (chart / "templates/more.yaml").write_text(yaml.safe_dump_all([CLAIM, *REPEATS, *GATHERED]))
    for version, fields in {"0.1.0": ["size"], "0.2.0": ["size", "colour"]}.items():
        (chart / "crds/widgets.yaml").write_text(widgets(*fields))
        site.run("helm", "package", chart, f"--version={version}", "--destination=charts")
    token = "podAnnotations.token=hunter2-hunter2"
    site.run(
        "helm", "install", "cassandra", "charts/cassandra-0.1.0.tgz", "-n", "db", "--create-namespace", "--set", token
    )

    site.configure({"addons.cassandra.folder": "charts", "verify.afterUpdate": True})
    site.gpuctl("adopt", "--yes")
    adopted = parsing.read_raw(site.file)["addons"]["cassandra"]
    assert adopted.pop("values") == {"podAnnotations": {"token": {"secretRef": "cassandra-token"}}}
    assert adopted == {"folder": "charts", "version": "0.1.0", "namespace": "db"}
    assert "addons.cassandra" in site.up()

    site.gpuctl("upgrade", "cassandra", "--to", "0.2.0", "--yes", "--no-backup")
    assert "colour" in str(site.cluster.get(kinds.CRD, WIDGETS)["spec"])
    assert site.records()["db/cassandra"].values["podAnnotations"] == {"token": "hunter2-hunter2"}

    edit = '[{"op": "replace", "path": "/spec/ports/1/targetPort", "value": 54}]'
    site.run("kubectl", "patch", "service/dns", "--namespace=db", "--type=json", "--patch", edit)
    assert [each["object"] for each in site.report("drift", status=1)["drift"]] == ["Service dns"]
    site.gpuctl("drift", "--repair", "--yes")
    assert [port["targetPort"] for port in site.cluster.get(kinds.SERVICE, "dns", "db")["spec"]["ports"]] == [53, 53]

    site.pulumi("stack", "init", "prod", "--no-select")
    prod = site.root / "Pulumi.prod.yaml"
    wanted = {"gpu-platform:addons": {"cassandra": {"folder": "charts", "version": "0.1.0"}}}
    prod.write_text(yaml.safe_dump(yaml.safe_load(prod.read_text()) | {"config": wanted}))
    site.gpuctl("promote", "--from", "dev", "--to", "prod", "--write-only", "--yes")
    assert parsing.read_raw(prod)["addons"] == {"cassandra": {"folder": "charts", "version": "0.2.0"}}
    assert list(parsing.read_raw(prod)["chartDigests"]) == ["cassandra@0.2.0"]

    site.run("kubectl", "create", "--filename=-", stdin=yaml.safe_dump(WIDGET))
    site.configure({"addons": None})
    refused = refusals(site)
    assert {name: found["key"] for name, found in refused.items()} == dict.fromkeys(
        ["operator-in-use", "data-loss"], "addons.cassandra"
    )
    assert "Widget mine" in refused["operator-in-use"]["message"]
    assert "hunter2-hunter2" not in site.transcript + site.file.read_text()

    output = site.pulumi("destroy", "--yes", "--skip-preview")
    assert output.index("Aggregation db/cassandra deleted") < output.index("Release db/cassandra deleting")
    assert "role-5" not in site.run("kubectl", "get", "clusterroles")


@pytest.mark.real
def test_the_known_neighbours_install_from_their_real_charts(new_site, real_charts):
    site = new_site("site", "--charts", real_charts)
    site.keep_only()
    site.configure({"gpuOperator": {"version": "v26.3.3", "driver": {"version": "580.126.20"}}})
    site.configure({"nimOperator.version": "3.1.2"})
    paste(site, NEIGHBOURS)
    assert site.report("diff")["findings"] == []
    site.up()
    records = site.records()
    assert {record.status for record in records.values()} == {"deployed"}
    assert {record.name for record in records.values()} >= set(yaml.safe_load(NEIGHBOURS)["gpu-platform:addons"])
    for first in ("lws-system/lws", "dra-driver-nvidia-gpu/dra-driver-nvidia-gpu"):
        assert records[first].started < records["nim-operator/nim-operator"].started
    assert namespaces.labels_of(site.cluster, "monitoring")["pod-security.kubernetes.io/enforce"] == "privileged"

    site.up("--expect-no-changes")
    assert set(site.revisions().values()) == {1}
    site.gpuctl("verify", "--only", "addons")
    site.gpuctl("drift")
    listed = site.gpuctl("images")
    assert "ghcr.io/kai-scheduler/kai-scheduler/binder:v0.17.0" in listed
    assert "quay.io/prometheus-operator/prometheus-config-reloader:" in listed

    # What their own charts have made is no reason to keep them.
    site.configure({"addons": None})
    site.up()
    assert site.revisions().keys() == {"gpu-operator/gpu-operator", "nim-operator/nim-operator"}


@pytest.mark.real
def test_the_older_charts_install_and_lws_keeps_its_crd_on_the_way_up(new_site, real_charts):
    """Its CRD moved from the templates to crds/, and a plain `helm upgrade` deletes it."""
    site = new_site("site", "--charts", real_charts)
    site.keep_only()
    site.configure({"addons": {"lws": {"version": "0.7.0"}, "nvidia-dra-driver-gpu": {"version": "25.12.0"}}})
    site.up()
    site.up("--expect-no-changes")
    name = "leaderworkersets.leaderworkerset.x-k8s.io"
    uid = site.cluster.get(kinds.CRD, name)["metadata"]["uid"]
    site.configure({"addons.lws.version": "0.10.0"})
    shell(site, re.search(r"kubectl annotate .*=keep", refusals(site)["data-loss"]["message"])[0])
    site.up()
    site.gpuctl("rollback", "--yes", "--no-backup")
    assert site.records()["lws-system/lws"].version == "v0.7.0"
    assert site.cluster.get(kinds.CRD, name)["metadata"]["uid"] == uid


@pytest.mark.real
@pytest.mark.operators
def test_nvidias_nim_operator_finds_an_add_on_of_its_own_update(operated_site):
    site = operated_site
    site.keep_only()
    site.configure({"gpuOperator": {"version": "v26.3.3", "driver": {"version": "580.126.20"}}})
    site.configure({"nimOperator.version": "3.1.2", "addons.lws.version": "0.10.0"})
    site.up()

    def log():
        return "".join(file.read_text() for file in site.sandbox.folder.rglob("*nim-operator*.log"))

    client.wait(
        lambda: "LeaderWorkerSet" in log(), seconds=60, failure=lambda: f"it watches no LeaderWorkerSet: {log()}"
    )
    assert "ComputeDomain" not in log()
    site.configure({"addons.dra-driver-nvidia-gpu.version": "0.4.0"})
    shell(site, re.search(r"kubectl rollout restart \S+ -n [\w-]+", site.up())[0])
    client.wait(lambda: "ComputeDomain" in log(), seconds=60, failure=lambda: f"it watches no ComputeDomain: {log()}")
