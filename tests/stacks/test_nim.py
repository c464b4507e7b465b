"""NIM workloads, with the real engine, provider and API server, and a simulated operator."""

import re

import pytest

from gpu_platform.cluster import kinds
from tests.support import leaks

pytestmark = pytest.mark.tools
KEY, SPACE = "marker-0f-an-ngc-key", "nim-service"
NIM = {
    "apiKey": {"secretRef": "ngc"},
    "parallel": 1,
    "caches": {"llama": {"image": "nvcr.io/nim/meta/llama:1.8", "size": "50Gi"}},
    "services": {
        "chat": {"image": "nvcr.io/nim/meta/llama:1.8", "cache": "llama", "replicas": 2, "env": {"LEVEL": "INFO"}},
        "solo": {"image": "nvcr.io/nim/solo:1.20"},
    },
    "pipelines": {"rag": {"services": {"embed": {"image": "nvcr.io/nim/embed:1", "autoscale": {"maxReplicas": 3}}}}},
}


def images(site):
    return {each["metadata"]["name"]: each["spec"]["image"]["tag"] for each in site.cluster.items(kinds.NIM_SERVICE)}


def workloads(site):
    site.keep_only("gpuOperator", "nimOperator")
    site.set_secret("ngc", KEY)
    site.configure({"nim": NIM})
    output = site.pulumi("up", "--yes")
    order = ["Crds nim-operator/nim-operator", "Release nim-operator/nim-operator", "NimReadiness NIMCache/"]
    order += [
        f"NimReadiness {name}" for name in (f"NIMService/{SPACE}/chat", f"NIMService/{SPACE}/solo", "NIMPipeline/")
    ]
    assert sorted(order, key=lambda name: re.search(rf"{name}\S* created", output).start()) == order
    (budget,) = site.cluster.items(kinds.BUDGET)
    assert (budget["metadata"]["name"], budget["status"]["disruptionsAllowed"]) == ("chat", 1)
    assert "embed completes" in site.gpuctl("verify", "--only", "nim", "--completion")
    site.inject(unhealthy=["nim-ready"])
    assert "/v1/health/ready answered 503" in site.gpuctl("verify", "--only", "nim", status=1)

    good = site.file.read_bytes()
    site.configure({"nim.caches.llama": None, "nim.services.solo.spec.priorityClassName": "high"})
    assert site.errors() == {"protected", "nim-spec"}

    # The status stays Ready all along, so only the Deployment can tell.
    site.file.write_bytes(good)
    site.configure(
        {f"nim.services.{name}.image": "nvcr.io/nim/new:2" for name in ("chat", "solo")} | {"nim.timeout": 3}
    )
    site.inject(unpullable=["new:2"])
    output = site.up(fails=True)
    assert "NIMService chat: of 2 pods" in output
    assert "[nim-downtime] nim.services.solo" in output
    assert images(site) == {"chat": "2", "solo": "1.20", "embed": "1"}

    # A field that only the new operator has, in the same update as that operator.
    site.inject()
    site.configure(
        {"nim.timeout": None, "nimOperator.version": "3.1.2", "nim.services.solo.spec.priorityClassName": "high"}
    )
    site.configure({"nim.protect": False})
    site.pulumi("up", "--yes")
    assert site.cluster.get(kinds.NIM_SERVICE, "solo", SPACE)["spec"]["priorityClassName"] == "high"
    site.up("--refresh", "--expect-no-changes")
    assert not leaks.find(site, [KEY])

    site.configure({"nim": None, "nimOperator": None})
    output = site.up()
    assert output.index(f"{SPACE}/llama deleted") < output.index("Release nim-operator/nim-operator deleting")


def test_workloads_through_a_bad_image_and_an_operator_upgrade(site):
    workloads(site)


@pytest.mark.real
def test_workloads_on_the_real_crds(new_site, real_charts):
    workloads(new_site("site", "--charts", real_charts))
