import json

import httpx
import pytest

from gpu_platform.charts import content, mirroring
from gpu_platform.images import extraction, references, registry

DIGEST = "@sha256:" + "0" * 64


@pytest.mark.parametrize(
    ("text", "full"),
    [
        ("busybox", "docker.io/library/busybox"),
        ("alpine/k8s:1.36.1", "docker.io/alpine/k8s:1.36.1"),
        (f"localhost:5000/a/b:1{DIGEST}", f"localhost:5000/a/b:1{DIGEST}"),
        ("https://example.com/a:1", "None"),
    ],
)
def test_references(text, full):
    assert str(references.parse(text)) == full


def test_images_are_found_wherever_an_operator_is_told_of_them():
    container = {
        "image": "a.io/pod:1",
        "args": ["--solver-image=a.io/flag:1", "--taint=nvidia.com/gpu:NoSchedule"],
        "env": [{"name": "AGENT_IMAGE", "value": "some/variable:1"}, {"name": "URL", "value": "a.io/path:80"}],
    }
    operand = {"repository": "a.io", "version": "1"}
    objects = [
        {"kind": "Job", "spec": {"containers": [container]}},
        {
            "kind": "ClusterPolicy",
            "spec": {"driver": operand | {"image": "d"}, "x": operand | {"image": "off", "enabled": False}},
        },
        {"kind": "ConfigMap", "data": {"NVCF_HOST": "a.io", "app.yaml": "sidecars: {go: '${nvcf.host}/sidecar:1'}"}},
    ]
    assert extraction.named(objects) == [
        "a.io/d:1-{os}",
        "a.io/flag:1",
        "a.io/pod:1",
        "a.io/sidecar:1",
        "docker.io/some/variable:1",
    ]


@pytest.mark.parametrize(
    ("defaults", "image", "override"),
    [
        (
            {"image": {"repository": "nats"}, "name": "nats"},
            "docker.io/library/nats:2",
            {"image": {"repository": "m.io/t/library/nats"}},
        ),
        ({"registry": "", "repository": "vm/vm"}, "docker.io/vm/vm:1", {"registry": "m.io/t"}),
        (
            {"global": {"registry": "ghcr.io/kai/kai"}},
            "ghcr.io/kai/kai/binder:1",
            {"global": {"registry": "m.io/t/kai/kai"}},
        ),
        (
            {"extra": [{"name": "a", "image": "alpine/k8s:1"}]},
            "docker.io/alpine/k8s:1",
            {"extra": [{"name": "a", "image": "m.io/t/alpine/k8s:1"}]},
        ),
        ({"registryHostname": "nvcr.io", "go": "${host}/a:1"}, "nvcr.io/a:1", {}),
    ],
)
def test_each_way_that_charts_spell_an_image_is_redirected(defaults, image, override):
    chart = content.Content({"Chart.yaml": b"name: c", "values.yaml": json.dumps(defaults).encode()})
    assert mirroring.redirect("c", chart, {}, [image], "m.io/t") == override


@pytest.mark.parametrize(
    ("realm", "state"), [("https://m.invalid/token", "present"), ("http://m.invalid/token", "unchecked")]
)
def test_a_registry_that_hands_out_tokens(realm, state):
    def answer(request):
        if request.url.path == "/token":
            assert (request.url.scheme, request.headers["Authorization"][:5]) == ("https", "Basic")
            return httpx.Response(200, json={"token": "t"})
        challenge = {"WWW-Authenticate": f'Bearer realm="{realm}",scope="repository:a:pull"'}
        return httpx.Response(200 if request.headers["Authorization"] == "Bearer t" else 401, headers=challenge)

    with httpx.Client(transport=httpx.MockTransport(answer)) as client:
        assert registry.has(client, "m.invalid/a:1", {"m.invalid": ("u", "p")})[0] == state


def test_an_nvidiadrivers_tag_gets_the_nodes_system():
    spec = {"repository": "nvcr.io/nvidia", "image": "driver", "version": "595.91.07"}
    assert extraction.named([{"kind": "NVIDIADriver", "spec": spec}]) == ["nvcr.io/nvidia/driver:595.91.07-{os}"]


def test_images_that_kai_and_the_prometheus_operator_are_told_to_launch():
    config = {"kind": "Config", "spec": {"podImage": {"repository": "a.io/kai", "name": "binder", "tag": "v1"}}}
    operator = {"kind": "Deployment", "spec": {"args": ["--prometheus-config-reloader=a.io/reloader:v2"]}}
    assert extraction.named([config, operator]) == ["a.io/kai/binder:v1", "a.io/reloader:v2"]
