"""Taking over what real Helm and Helmfile installed."""

import json
import re
import shlex

import pytest

from gpu_platform.cluster import kinds
from gpu_platform.data import trees
from gpu_platform.settings import parsing
from tests.support import helmfiles, leaks, servers, sites

pytestmark = pytest.mark.tools
MARKERS = [helmfiles.PASSWORD, helmfiles.KEY, "marker-0f-a-token"]


def install_operators(site):
    """As the vendors' guides do: a generated name, CRDs by kubectl, and an operator with no Helm record."""
    charts = site.sandbox.charts
    values = "--set=operator.upgradeCRD=true,toolkit.apiToken=marker-0f-a-token"
    site.run(
        "helm",
        "install",
        "--generate-name",
        charts / "gpu-operator-v26.3.3.tgz",
        "-n",
        "gpus",
        "--create-namespace",
        values,
    )
    rendered = site.run(
        "helm",
        "template",
        "nim-operator",
        charts / "k8s-nim-operator-3.0.2.tgz",
        "--include-crds",
        "--no-hooks",
        stdout_only=True,
    )
    site.run("kubectl", "create", "-f", "-", stdin=rendered)
    site.transcript = ""


def adopts(site, copy, *options):
    install_operators(site)
    helmfiles.gateway_quickstart(site)
    copy.edit_release("ratelimiter", {"rateLimiter": {"replicaCount": 2}})
    copy.run("sync")
    copy.run("sync", "--skip-deps", stack=copy.compute)  # or it would add NGC's repository
    site.run("kubectl", "wait", "--for=condition=Available", "deployments", "--all", "-A", "--timeout=60s")
    pods, before = site.pods(), site.records()
    assert "gpuctl adopt --stack dev" in site.pulumi("preview", fails=True)

    site.keep_only()
    site.configure(
        {"nvcf.bundle.env": "GPU_PLATFORM_SANDBOX_BUNDLES", "nvca.bundle.env": "GPU_PLATFORM_SANDBOX_BUNDLES"}
    )
    command = ["adopt", "--environment", copy.environment_file, "--secrets", copy.secrets_file, *options]
    command += ["--nvca-environment", copy.compute_file, "--registration", copy.registration_file]
    untouched = site.file.read_bytes()
    assert "Declined" in site.gpuctl(*command, stdin="n\n", status=1)
    assert site.file.read_bytes() == untouched
    assert set(site.report(*command, "--yes")["releases"]) == before.keys()
    assert site.records() == before
    config = parsing.read_raw(site.file)
    assert config["nvcf"]["releases"]["ratelimiter"] == {"values": {"rateLimiter": {"replicaCount": 2}}}
    assert config["nvcf"]["cassandra"]["servicePassword"] == {"secretRef": "cassandraServicePassword"}
    assert config["gpuOperator"]["releaseName"].startswith("gpu-operator-")
    assert config["gpuOperator"]["driver"]["version"]
    assert config["nimOperator"] == {"external": True}

    site.pulumi("refresh", "--yes", "--skip-preview")
    assert not leaks.find(site, MARKERS)
    site.pulumi("up", "--yes", "--diff")
    assert site.pods() == pods
    assert site.revisions() == dict.fromkeys(before, 2)
    site.pulumi("preview", "--refresh", "--expect-no-changes")
    assert site.outputs()["clusterId"] == helmfiles.REGISTRATION["clusterID"]
    assert site.records()["cassandra-system/cassandra"].values["cassandra"]["serviceRolePassword"] == helmfiles.PASSWORD
    assert not leaks.find(site, MARKERS)
    return config


@pytest.mark.slow
def test_a_helmfile_install_with_edits(site, tmp_path):
    site.configure({"certManager": None, "nvcf.version": "1.0.4", "nvca.version": "1.0.4"})
    with helmfiles.working_copy(site, tmp_path / "copy", "1.0.4") as copy:
        copy.configure({"observability.profile": "disabled"})
        copy.edit("version: 1.6.2", "version: 1.6.1")
        config = adopts(site, copy)
    assert (config["nvcf"]["version"], config["nvcf"]["releases"]["invocation-service"]) == (
        "1.0.4",
        {"version": "1.6.1"},
    )


@pytest.mark.real
def test_nvidias_real_stack_as_helmfile_installs_it(new_site, real_charts, real_bundles, tmp_path):
    site = new_site("site", "--charts", real_charts, "--bundle", real_bundles)
    site.use_real_bundle()
    site.configure({"certManager": None})
    with helmfiles.working_copy(site, tmp_path / "copy", "0.8.0") as copy:
        config = adopts(site, copy, "--nvcf-version", "0.8.0")
    assert config["nvcf"]["releases"].keys() == {"ratelimiter", "nats-auth-callout-service"}


@pytest.mark.slow
def test_cert_manager_with_crds_from_kubectl_joins_a_stack_in_use(site):
    site.keep_only("gpuOperator")
    site.up()
    without_crd = servers.unpacked(site.sandbox.charts / "cert-manager-v1.20.2.tgz", site.root.parent)
    site.run("kubectl", "create", "-f", without_crd / "templates/certificates.yaml")
    (without_crd / "templates/certificates.yaml").unlink()
    site.run("helm", "install", "certs", without_crd, "-n", "cert-manager", "--create-namespace", "--wait")
    pods = site.pods()
    assert site.report("adopt", "--yes")["releases"] == ["cert-manager/certs"]
    site.up()
    assert site.revisions() == {"gpu-operator/gpu-operator": 1, "cert-manager/certs": 2}
    assert site.pods() == pods


def adopts_into_a_new_stack(site, null):
    """By the page's commands, without the files that only NVCF needs. `null` is a default of the driver's."""
    charts = site.sandbox.charts
    for name, chart, namespace, values in (
        ("certs", "cert-manager-v1.20.2", "cert-manager", "installCRDs=true"),
        ("gpu-operator", "gpu-operator-v25.10.1", "gpu-operator", f"driver.{null}=null"),
    ):
        place = ["-n", namespace, "--create-namespace", "--wait"]
        site.run("helm", "install", name, charts / f"{chart}.tgz", f"--set={values}", *place)

    def driver():
        return site.cluster.get(kinds.CLUSTER_POLICY, "cluster-policy")["spec"]["driver"]

    before, pods = driver(), site.pods()
    assert not trees.get(before, null)
    page = re.search(r"```sh\n(.*?)```", (sites.CHECKOUT / "docs/adopt.md").read_text(), re.DOTALL)[1]
    init, adopt, up = (shlex.split(line) for line in page.replace("\\\n", "").splitlines())
    site.run("kubectl", "config", "set-context", "prod", *context_of(site))
    site.run(*init)
    site.pulumi("config", "set", "--path", "charts.folder", str(charts))
    said = site.run(*adopt[: adopt.index("--environment")], stdin="y\n")
    assert f"gpuOperator.values.driver.{null}: (unset) -> null" in said
    site.run(*up, "--yes", "--skip-preview")
    assert site.revisions() == {"cert-manager/certs": 2, "gpu-operator/gpu-operator": 2}
    assert (driver(), site.pods()) == (before, pods)

    # The null lasts through Pulumi's own edits of the file, and the default is back once it is gone.
    site.pulumi("config", "set", "--path", "gpuOperator.timeout", "600")
    site.pulumi("preview", "--expect-no-changes")
    site.pulumi("config", "rm", "--path", "gpuOperator.values")
    site.up()
    assert trees.get(driver(), null)
    site.gpuctl("rollback", "--yes", "--no-backup")
    assert driver() == before


def context_of(site):
    shown = site.run("kubectl", "config", "view", "-o", "jsonpath={.contexts[0].context}", stdout_only=True)
    return [f"--{key}={value}" for key, value in json.loads(shown).items()]


def test_a_new_stack_adopts_operators_and_their_nulls(site):
    adopts_into_a_new_stack(site, "manager.image")


@pytest.mark.real
def test_a_new_stack_adopts_the_vendors_operators(new_site, real_charts):
    adopts_into_a_new_stack(new_site("site", "--charts", real_charts), "startupProbe")
