"""A new user's first day: a project from `gpuctl init`, and charts from a repository or a registry."""

import os
import pathlib
import subprocess
import sys

import pytest

from gpu_platform.charts import folders, rendering
from gpu_platform.cluster import client
from gpu_platform.data import documents
from gpu_platform.plans import whole
from gpu_platform.runs import workspace
from gpu_platform.settings import parsing
from gpuctl.sandbox import layout
from tests.support import servers, sites

pytestmark = pytest.mark.tools
GPU, OLD, NEW = "gpu-operator/gpu-operator", "v25.10.0", "v26.3.1"
PASSWORD = "marker-0f-a-login"


class NewProject(sites.Site):
    """What `gpuctl init` writes, used with the programs in `installation` and nothing of the checkout."""

    def __init__(self, root, installation):
        self.root, self.file, self.transcript = root, root / "Pulumi.staging.yaml", ""
        self.sandbox = layout.Sandbox(root / ".sandbox")
        self.env = {"PATH": os.pathsep.join([str(installation / "bin"), self.sandbox.environment()["PATH"]])}
        subprocess.run([installation / "bin/gpuctl", "init", root], check=True, timeout=120)


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")

    def uv(*arguments):
        subprocess.run([pathlib.Path(sys.prefix, "uv/bin/uv"), *arguments], cwd=folder, check=True, timeout=400)

    uv("build", "--wheel", sites.CHECKOUT, "--out-dir", folder)
    uv("venv", "--python", sys.executable, "env")
    locked = ["--constraint", sites.CHECKOUT / "requirements.txt", "--compile-bytecode"]
    uv("pip", "install", "--python", "env", *locked, *folder.glob("*.whl"))
    return folder / "env"


def install_upgrade_and_roll_back(folder, installation, scheme, archives):
    site = NewProject(folder / "platform", installation)
    with servers.running(servers.ChartServer(), folder) as server:
        for version in (OLD, NEW):
            server.publish("gpu-operator", version, archives.get(version))
        site.env["SSL_CERT_FILE"] = str(server.ca)
        try:
            site.gpuctl("sandbox", "up")
            site.pulumi("stack", "init", "staging")
            settings = {
                "cluster.context": layout.CONTEXT,
                "charts.repository": f"{scheme}://{server.host}/charts",
                "gpuOperator.version": OLD,
                "gpuOperator.driver.version": "580.105.08",
            }
            if scheme == "oci":
                server.login, server.tokens = f"me:{PASSWORD}", True
                site.set_secret("registry", PASSWORD)
                login = {"host": server.host, "username": "me", "password.secretRef": "registry"}
                settings |= {f"logins[0].{key}": value for key, value in login.items()}
            site.pulumi(
                "config", "set-all", "--path", *(f"--plaintext={key}={value}" for key, value in settings.items())
            )
            site.up()
            installed = site.records()[GPU]
            assert (installed.version, running_version(site)) == (OLD, OLD)

            (available,) = site.report("outdated")["components"]
            assert NEW in available["newer"]
            assert not available["unchecked"]
            site.pulumi("config", "set", "--path", "gpuOperator.version", NEW)
            site.up()
            assert (site.records()[GPU].version, running_version(site)) == (NEW, NEW)

            site.gpuctl("rollback", "--yes")
            back = site.records()[GPU]
            assert (back.revision, back.status, back.manifest) == (3, "deployed", installed.manifest)
            assert running_version(site) == OLD
            assert PASSWORD not in site.transcript + site.pulumi("stack", "export")
        finally:
            site.gpuctl("sandbox", "down")


def running_version(site):
    deployments = site.cluster.items(client.Kind("apps/v1", "deployments"), "gpu-operator")
    (operator,) = (found for found in deployments if found["metadata"]["name"] == "gpu-operator")
    return operator["spec"]["template"]["spec"]["containers"][0]["image"].rpartition(":")[2]


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["https", "oci"])
def test_a_stand_in_goes_up_and_back(tmp_path, scheme):
    install_upgrade_and_roll_back(tmp_path, pathlib.Path(sys.prefix), scheme, {})


@pytest.mark.real
@pytest.mark.parametrize("scheme", ["https", "oci"])
def test_nvidias_archives_go_up_and_back(tmp_path, from_wheel, real_charts, scheme):
    archives = {version: (real_charts / f"gpu-operator-{version}.tgz").read_bytes() for version in (OLD, NEW)}
    install_upgrade_and_roll_back(tmp_path, from_wheel, scheme, archives)


@pytest.mark.real
@pytest.mark.parametrize("platform", ["generic", "gke"])
def test_each_gpu_operator_archive_renders_with_our_values(tmp_path, real_charts, platform):
    found = [chart.version for _, chart in folders.charts_in(real_charts) if chart.name == "gpu-operator"]
    assert found
    for version in found:
        config = {
            "cluster": {"context": "test", "platform": platform},
            "charts": {"folder": str(real_charts)},
            "mirror": "mirror.invalid",
            "gpuOperator": {"version": version, "driver": {"version": "550.163.01"}},
        }
        space = workspace.Workspace(parsing.parse(config), project=tmp_path)
        space.kubernetes = "1.33.0"
        (prepared,) = space.prepare(whole.plan(space.settings, tmp_path).releases)
        setting = rendering.Setting(kubernetes=space.kubernetes)
        objects = documents.load_manifests(rendering.render(prepared.release, prepared.chart, prepared.values, setting))
        (policy,) = (each for each in objects if each["kind"] == "ClusterPolicy")
        assert policy["spec"]["driver"]["version"] == "550.163.01", version
        assert {image.split("/")[0] for image in prepared.survey["images"]} == {"mirror.invalid"}, version
