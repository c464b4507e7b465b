"""NVCF's upgrade runbooks, with the real engine, provider and API server, and the stand-in bundle."""

import pytest

from gpu_platform.nvcf import openbao
from gpu_platform.settings import parsing
from tests.support import configs, leaks, sites

pytestmark = [pytest.mark.tools, pytest.mark.slow]
BAO, NATS, API = "vault-system/openbao-server", "nats-system/nats", "nvcf/api"
DATA = (BAO, NATS, "cassandra-system/cassandra")
UPGRADE = ("upgrade", "nvcf", "--to", "1.1.1", "--yes", "--no-backup")


def consent(site, version):
    site.configure({"consent": {"volumesBackedUp": version, "callersPaused": version}})


def versions(site):
    return {name: record.version for name, record in site.records().items()}


def with_gpu_stack(site):
    """The compute plane goes into a stack of its own, on the same cluster."""
    control = site.file
    site.file = site.root / "Pulumi.gpu.yaml"
    site.file.write_bytes(control.read_bytes())
    site.keep_only("nvca")
    site.configure({"nvca.controlPlane": "dev", "nvca.version": "1.0.1"})
    site.pulumi("stack", "init", "gpu", "--no-select")
    site.file = control
    site.keep_only("gateway", "nvcf")
    site.configure(configs.REACHABLE | configs.SMALL | {"nvcf.version": "1.0.1"})
    site.up()
    site.up("--stack", "gpu")


def test_from_1_0_1_to_1_1_1_across_stacks_killed_once_and_back(site):
    with_gpu_stack(site)
    cluster_id = site.records()["nvca-operator/nvca-operator"].values["clusterID"]
    volumes = site.volumes()

    # Plain Pulumi refuses the jump, and takes the step that its message names.
    site.configure({"nvcf.version": "1.0.4"})
    refusal = site.up(fails=True)
    assert "consent.volumesBackedUp 1.0.1" in refusal
    consent(site, "1.0.1")
    revisions = site.revisions()
    site.run("sh", "-c", refusal.partition("walks them; or: ")[2].splitlines()[0])
    site.up()
    assert site.upgraded_since(revisions) == {"envoy-gateway-system/ingress"}
    site.configure({"nvcf.step": "bridge", "nvcf.gpuStacks": ["gpu"]})
    site.inject(unhealthy=["nats-drain"])
    assert site.errors() == {"plane-order", "nats-drain"}
    site.configure({"nvcf.step": "ingress", "nvcf.gpuStacks": None})

    site.inject(unhealthy=["openbao-unseal"])
    site.kill_when(site.openbao_events, "gpuctl", *UPGRADE)
    assert site.openbao_events() == sites.ONE_AT_A_TIME[:1]
    assert versions(site)["nvca-operator/nvca-operator"] == "1.28.0"
    assert (versions(site)[BAO], versions(site)[NATS]) == ("0.32.9", "0.8.4")
    assert site.records()[BAO].values["openbao"]["jwtPluginLifecycle"]["mode"] == "bridge"

    site.inject()
    assert "consent.volumesBackedUp 1.0.4" in site.gpuctl(*UPGRADE, status=1)
    assert site.openbao_events() == sites.ONE_AT_A_TIME
    assert site.outputs()["memo"]["nvcf"]["version"] == "1.0.4"
    at_1_0_4, number = versions(site), site.report("history")["updates"][0]["number"]

    consent(site, "1.0.4")
    site.gpuctl(*UPGRADE)
    messages = [update["message"] for update in site.report("history")["updates"] if update["number"] > number]
    assert messages[::-1] == [f"Upgrade nvcf to 1.1.1{step}" for step in (" (dependencies)", " (services)", "")]
    assert not {"step", "previous"} & parsing.read_raw(site.file)["nvcf"].keys()
    operator = site.records()["nvca-operator/nvca-operator"]
    assert (versions(site)[API], operator.version, operator.values["clusterID"]) == ("1.35.0", "1.37.1", cluster_id)
    assert openbao.look(site.cluster).outdated == 0

    assert "--hold-data" in site.gpuctl("rollback", "--yes", status=1)
    consent(site, "1.1.1")
    revisions = site.revisions()
    assert "NVIDIA has not tested" in site.gpuctl("rollback", "--hold-data", "--yes", "--no-backup")
    assert not site.upgraded_since(revisions) & set(DATA)
    assert versions(site)[API] == at_1_0_4[API]
    assert site.volumes() == volumes
    assert not leaks.find(site, ["stand-in-root-token"])


def test_both_planes_in_one_stack_up_back_and_out_of_the_hold(site):
    def planes():
        memo = site.outputs()["memo"]
        return memo["nvcf"]["version"], memo["nvca"]["version"], memo["nvcf"].get("held")

    site.keep_only("gateway", "nvcf", "nvca")
    site.configure(configs.SMALL | {"nvcf.version": "1.0.4", "nvca.version": "1.0.4"})
    site.up()
    kept = site.outputs()["clusterId"], site.volumes()
    consent(site, "1.0.4")
    site.gpuctl(*UPGRADE)
    assert planes() == ("1.1.1", "1.1.1", None)
    upgraded, revisions = versions(site), site.revisions()

    consent(site, "1.1.1")
    site.gpuctl("rollback", "--hold-data", "--yes", "--no-backup")
    assert planes() == ("1.0.4", "1.0.4", "1.1.1")

    consent(site, "1.0.4")
    site.gpuctl(*UPGRADE)
    assert planes() == ("1.1.1", "1.1.1", None)
    assert versions(site) == upgraded
    assert not site.upgraded_since(revisions) & set(DATA)
    assert (site.outputs()["clusterId"], site.volumes()) == kept


@pytest.mark.real
def test_releases_from_two_real_bundles(real_bundles):
    settings = {"nvcf.version": "0.8.0", "nvcf.hold.version": "0.7.0", "nvca": None, "mirror": "mirror.invalid"}
    releases = {release.name: release for release in configs.plan(settings, configs.with_bundle(real_bundles)).releases}
    assert (releases["cassandra"].chart.version, releases["api"].chart.version) == ("0.17.0", "1.25.1")
    assert "dynamicSeedDiscovery" in releases["cassandra"].values["cassandra"]
