"""docs/first-cluster.md as written, on simulated EKS nodes, and `verify.images` against a registry on loopback."""

import json
import re

import pytest

from gpu_platform.cluster import kinds
from gpuctl.sandbox import layout
from gpuctl.sandbox.simulator import nodes
from tests.support import gpu_nodes, leaks, servers, sites

PAGE = (sites.CHECKOUT / "docs/first-cluster.md").read_text()
SETUP, DEPLOY = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
STACK_FILE, VERIFY = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
PASSWORD = "marker-0f-a-password"


@pytest.mark.parametrize("kubernetes", ["1.35", "1.36"])
def test_the_example_fits_the_versions_that_eks_offers(kubernetes, gpuctl, tmp_path):
    (file := tmp_path / "Pulumi.staging.yaml").write_text(STACK_FILE)
    _, out, _ = gpuctl("check", "--config", file, "--kubernetes", kubernetes, "--json")
    assert json.loads(out) == {"findings": []}


def set_system(site, name, os_image):
    status = {"status": {"nodeInfo": {"osImage": os_image}}}
    site.cluster.patch(kinds.NODE, {"metadata": {"name": name}}, status, "status")
    # A new cluster has no labels from node feature discovery, which would win over the kubelet's word.
    labels = (f"feature.node.kubernetes.io/system-os_release.{part}-" for part in ("ID", "VERSION_ID"))
    site.run("kubectl", "label", "node", name, *labels)


def deploy_the_example(site, stack_file):
    site.run("kubectl", "config", "set-context", "staging", "--cluster", layout.CONTEXT, "--user", layout.CONTEXT)
    for name in nodes.GPUS:
        set_system(site, name, gpu_nodes.AMAZON)
    # Installing the package is the subject of test_shipping.py.
    site.run("bash", "-ec", SETUP[SETUP.index("gpuctl init") :])
    site.root /= "platform"
    site.file = site.root / "Pulumi.staging.yaml"
    charts = "  gpu-platform:charts: {folder: {env: GPU_PLATFORM_SANDBOX_CHARTS}}\n"
    example = site.file.read_text() + stack_file + charts

    # With the operator's own driver it is refused, and the commands in the refusal lead to the example.
    site.file.write_text(example)
    site.configure({"gpuOperator.driver": None, "gpuOperator.values": None})
    refusal = site.up(fails=True)
    assert f"no driver image for {gpu_nodes.AMAZON}, the system of gpu-node-1" in refusal
    assert not site.records()
    site.run("bash", "-ec", "\n".join(dict.fromkeys(re.findall(r"pulumi config set .*", refusal))))
    advised = site.report("releases")

    site.file.write_text(example)
    assert site.report("releases") == advised
    site.env["PULUMI_SKIP_CONFIRMATIONS"] = "true"
    assert "warning: [" not in site.run("bash", "-ec", DEPLOY)
    values = site.records()[gpu_nodes.RELEASE].values
    assert (values["driver"]["enabled"], values["toolkit"]["enabled"]) == (False, False)


@pytest.mark.tools
def test_the_page_s_commands_deploy_its_example(site):
    deploy_the_example(site, STACK_FILE)


@pytest.mark.real
def test_the_example_on_real_charts(new_site, real_charts):
    at_hand = STACK_FILE.replace("v26.7.3", "v26.7.0").replace("3.1.4", "3.1.2")
    deploy_the_example(new_site("site", "--charts", real_charts), at_hand)


def verify_images(site, tmp_path):
    with servers.running(servers.ChartServer(), tmp_path) as mirror:
        mirror.login, mirror.tokens = f"robot:{PASSWORD}", True
        site.env["SSL_CERT_FILE"] = str(mirror.ca)
        site.keep_only("gpuOperator")
        site.set_secret("mirror", PASSWORD)
        login = {"host": mirror.host, "username": "robot", "password": {"secretRef": "mirror"}}
        site.configure({"mirror": mirror.host, "pullSecrets": [{"name": "pull", "login": login}]})
        assert site.report("diff")["findings"] == [], "an image outside the mirror would be asked for elsewhere"
        site.file.write_text(f"{site.file.read_text()}  {VERIFY}")
        # What `gpuctl images` says to copy is enough, until a node with another system joins.
        mirror.hold(*(each["mirror"] for each in site.report("images")["artifacts"] if each["kind"] == "image"))
        nodes.register(site.cluster, "gpu-node-2", gpu_nodes.ON_EC2, {})
        set_system(site, "gpu-node-2", gpu_nodes.UBUNTU)
        driver = f"{mirror.host}/nvidia/driver:580.126.20-ubuntu24.04"
        assert set(re.findall(r"image-missing:(\S+)", site.up(fails=True))) == {driver}
        assert not site.records()

        mirror.hold(driver)
        assert "[image-" not in site.up()
        mirror.requests.clear()
        assert site.report("diff")["sections"] == []
        assert not mirror.requests

        site.configure({"gpuOperator.driver.version": "595.91.07"})
        assert site.errors() == {"image-missing"}
        asked = {path.rpartition("/")[2] for path in mirror.requests if "/manifests/" in path}
        assert asked == {"595.91.07-ubuntu22.04", "595.91.07-ubuntu24.04"}
        mirror.down = True
        assert "image-unchecked" in {finding["id"] for finding in site.report("diff")["findings"]}
        assert not leaks.find(site, [PASSWORD])


@pytest.mark.tools
@pytest.mark.slow
def test_verify_images(site, tmp_path):
    verify_images(site, tmp_path)


@pytest.mark.real
def test_verify_images_on_nvidia_s_chart(new_site, real_charts, tmp_path):
    verify_images(new_site("site", "--charts", real_charts), tmp_path)
