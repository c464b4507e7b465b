import dataclasses
import types

import pytest

from gpu_platform.cluster import helm_records, observed
from gpu_platform.data import documents, late
from gpu_platform.diffs import releases
from gpu_platform.images import registry
from gpu_platform.reviews import _image_check
from gpu_platform.tools import programs
from tests.support import configs, records
from tests.support.gpu_nodes import AMAZON, DRIVER, RELEASE, UBUNTU, node, policy, update

HOOK = "{kind: Job, metadata: {name: j}, spec: {template: {spec: {containers: [{image: 'nvcr.io/kubectl:1'}]}}}}"
NIM = {
    "apiKey": {"secretRef": "ngc"},
    "caches": {"llama": {"image": "nvcr.io/nim/llama:1.8", "size": "50Gi"}},
    "services": {"chat": {"image": "nvcr.io/nim/chat:2"}},
    "pipelines": {"rag": {"services": {"embed": {"image": "nvcr.io/nim/embed:1"}}}},
}


def deployment(*images):
    return {"kind": "Deployment", "spec": {"template": {"spec": {"containers": [{"image": each} for each in images]}}}}


def deployed(**fields):
    record = records.record(**fields)
    return helm_records.History(record, record)


def test_an_install_brings_the_driver_for_each_gpu_node_s_system():
    nodes = [node(UBUNTU), node("Ubuntu 22.04.5 LTS"), node(AMAZON, {})]
    for_machines = policy({"vfioManager": DRIVER | {"image": "vfio"}, "driver.manager": DRIVER | {"image": "manager"}})
    assert _image_check.new_images(update(nodes, [for_machines, deployment("nvcr.io/operator:1")]), {}) == {
        "nvcr.io/operator:1": "gpuOperator",
        "nvcr.io/nvidia/manager:580.126.20": "gpuOperator",
        "nvcr.io/nvidia/driver:580.126.20-ubuntu22.04": "gpuOperator.driver.version",
        "nvcr.io/nvidia/driver:580.126.20-ubuntu24.04": "gpuOperator.driver.version",
    }


def test_an_upgrade_brings_only_what_the_deployed_revision_lacks():
    before = [policy(), deployment("nvcr.io/operator:1", "nvcr.io/sidecar:1")]
    after = [policy(), deployment("nvcr.io/operator:2", "nvcr.io/sidecar:1"), documents.load(HOOK)]
    history = deployed(hooks=({"manifest": HOOK},))
    assert list(_image_check.new_images(update([node(UBUNTU)], after, before), {RELEASE: history})) == [
        "nvcr.io/operator:2"
    ]


def test_envoy_s_proxy_is_named_by_no_object():
    name = configs.release("eg", base=configs.PLATFORM).id
    evidence = releases.Evidence(releases.Diff(release=name, action="upgrade", chart="c"), {}, {})
    now = dataclasses.replace(update([]), evidence={name: evidence})
    assert list(_image_check.new_images(now, {})) == ["docker.io/envoyproxy/envoy:distroless-v1.35.6"]
    assert not _image_check.new_images(now, {name: deployed(version="v1.5.4")})


def test_nim_images_are_new_until_a_live_resource_names_them():
    now = update([], settings={"nim": NIM})
    assert _image_check.new_images(now, {}) == {
        "nvcr.io/nim/llama:1.8": "nim.caches.llama",
        "nvcr.io/nim/chat:2": "nim.services.chat",
        "nvcr.io/nim/embed:1": "nim.pipelines.rag",
    }
    live = observed.Nim([observed.resource(each.kind, each.manifest) for each in now.plan.workloads])
    newer = update([], settings={"nim": NIM, "nim.services.chat.image": "nvcr.io/nim/chat:3"}, nim=live)
    assert list(_image_check.new_images(newer, {})) == ["nvcr.io/nim/chat:3"]


def test_the_nim_key_logs_in_and_a_system_is_never_guessed(monkeypatch):
    asked = {}

    def ask(images, logins):
        asked.update(images=images, logins=logins)
        return dict.fromkeys(images, ("present", ""))

    monkeypatch.setattr(registry, "ask", ask)
    now = update([node("")], settings={"nim": NIM, "verify.images": True})
    now = dataclasses.replace(now, known={late.Token("secret", "ngc"): "a-key"})
    (finding,) = _image_check.findings(types.SimpleNamespace(histories={}), now)
    assert (finding.id, finding.severity) == ("image-unchecked", "warning")
    assert "does not tell its system's version" in finding.found
    assert asked["logins"] == {"nvcr.io": ("$oauthtoken", "a-key")}
    assert all("/nim/" in image for image in asked["images"])


def test_each_missing_image_is_refused_and_a_silent_registry_is_one_warning():
    answers = {"a.io/x:1": ("missing", ""), "a.io/y:1": ("present", "")}
    answers |= dict.fromkeys(["b.io/x:1", "b.io/y:1"], ("unchecked", "b.io: no answer"))
    missing, unchecked = _image_check.judge(dict.fromkeys(answers, "certManager"), answers, None)
    assert (missing.key, missing.token) == ("certManager", "image-missing:a.io/x:1")
    assert (unchecked.severity, unchecked.found) == (
        "warning",
        "b.io/x:1 and 1 more could not be checked: b.io: no answer",
    )


@pytest.mark.real
def test_what_nvidia_s_chart_brings(real_charts):
    rendered = programs.run("helm", ["template", real_charts / "gpu-operator-v26.7.0.tgz"])
    new = _image_check.new_images(update([node(UBUNTU)], documents.load_manifests(rendered)), {})
    assert {image.rpartition("/")[2] for image in new} == {
        *("gpu-operator:v26.7.0", "node-feature-discovery:v0.19.0", "driver:595.91.07-ubuntu24.04"),
        *("k8s-driver-manager:v0.12.0", "container-toolkit:v1.20.0", "k8s-device-plugin:v0.20.0"),
        *("dcgm-exporter:4.6.0-4.8.3-distroless", "k8s-mig-manager:v0.15.0"),
    }
