"""`gpuctl images`, and the mirror, against a loopback registry."""

import json
import re

import pytest

from gpu_platform.charts import rendering
from gpu_platform.plans import whole
from gpu_platform.runs import workspace
from gpu_platform.settings import parsing
from gpuctl.sandbox.standins import charts
from tests.support import configs, servers

pytestmark = pytest.mark.tools


def listed(gpuctl, folder, config, *arguments, status=0):
    (folder / "stack.yaml").write_text(json.dumps({"config": config}))
    code, out, err = gpuctl("images", "--config", folder / "stack.yaml", "--json", *arguments)
    assert code == status, err
    return json.loads(out)["artifacts"]


def test_the_list_fills_a_mirror_and_check_finds_what_it_lacks(gpuctl, stand_in_bundles, tmp_path, monkeypatch):
    charts.write(tmp_path / "charts")
    with servers.running(servers.ChartServer(), tmp_path) as mirror:
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.crt"))
        mirror.publish_folder(tmp_path / "charts")
        config = configs.edited(configs.with_bundle(stand_in_bundles), configs.SMALL | {"mirror": mirror.host})
        found = {each["source"]: each["mirror"] for each in listed(gpuctl, tmp_path, config, "--os", "rhel9.4")}
        assert found["nvcr.io/nvidia/driver:580.126.20-rhel9.4"] == f"{mirror.host}/nvidia/driver:580.126.20-rhel9.4"
        assert found["quay.io/jetstack/charts/cert-manager:v1.20.3"] == f"{mirror.host}/charts/cert-manager:v1.20.3"
        assert "docker.io/envoyproxy/envoy:distroless-v1.35.6" in found

        *copied, forgotten = (target for target in found.values() if "/charts/" not in target)
        mirror.hold(*copied)
        checked = listed(gpuctl, tmp_path, config, "--os", "rhel9.4", "--check", status=1)
        assert [(each["mirror"], each["state"]) for each in checked if each["state"] != "present"] == [
            (forgotten, "missing")
        ]
        mirror.hold(forgotten)
        listed(gpuctl, tmp_path, config, "--os", "rhel9.4", "--check")


@pytest.mark.real
def test_with_a_mirror_the_real_charts_name_no_other_registry(gpuctl, real_charts, real_bundles, tmp_path):
    settings = {"mirror": "mirror.invalid/team", "charts.folder": str(real_charts), "certManager": None}
    settings |= {"nvcf.version": "0.8.0", "nvca.version": "0.8.0", "nvcf.environment.addons.llm.enabled": True}
    config = configs.edited(configs.with_bundle(real_bundles), settings)
    targets = {each["mirror"] for each in listed(gpuctl, tmp_path, config) if each["kind"] == "image"}

    space = workspace.Workspace(parsing.parse(config), project=tmp_path)
    space.kubernetes = "1.35.0"
    for prepared in space.prepare(whole.plan(space.settings, tmp_path).releases):
        assert {image.replace("{os}", "ubuntu22.04") for image in prepared.survey["images"]} <= targets
        # By plain text, so that it does not lean on our own way of finding images.
        text = rendering.render(
            prepared.release, prepared.chart, prepared.values, rendering.Setting(kubernetes="1.35.0")
        )
        lines = [line for line in text.splitlines() if not line.lstrip().startswith("#")]
        elsewhere = [line for line in lines if re.search(r"\b(nvcr|ghcr|quay|docker|gcr|registry\.k8s)\.io/", line)]
        pods = [
            line for line in lines if re.match(r"[ -]*image: *\S*[/:]", line) and "mirror.invalid/team/" not in line
        ]
        # The source of that chart reads its image from another key than the stack writes.
        assert not elsewhere + pods or prepared.release.name == "nats-auth-callout-service", prepared.release.id


@pytest.mark.parametrize("system", ["ubuntu22.04\n# echo run", "ubuntu22.04\n", "two words", "", "a'b"])
def test_a_system_that_is_no_part_of_a_tag_is_bad_usage(gpuctl, tmp_path, system):
    (tmp_path / "stack.yaml").write_text("config: {}")
    status, out, err = gpuctl("images", "--config", tmp_path / "stack.yaml", "--os", system)
    assert (status, out, "--os" in err) == (2, "", True)


@pytest.mark.parametrize("puller", ["nvcr.io/a:1\n# echo run", "# echo run"])
def test_no_setting_adds_a_line_for_the_shell(gpuctl, tmp_path, puller):
    model = {"image": "nvcr.io/a:1", "spec": {"source": {"ngc": {"modelPuller": puller}}}, "size": "1Gi"}
    config = {"nimOperator": {"external": True}, "nim": {"caches": {"a": model}}}
    (tmp_path / "stack.yaml").write_text(json.dumps({"config": config}))
    status, out, err = gpuctl("images", "--config", tmp_path / "stack.yaml")
    assert (status, out, "is not the address of a chart or an image" in err) == (1, "", True), err
