"""NIM workloads, with the real engine, provider and API server. No model is served.

The NIM Operator is simulated, and under `make test-operators` it is NVIDIA's own.
"""

import json
import re

import pytest

from gpu_platform.cluster import client, kinds
from gpu_platform.data import documents, trees
from gpuctl.sandbox.simulator import nodes
from tests.support import leaks, sites

pytestmark = pytest.mark.tools
PAGE = (sites.CHECKOUT / "docs/nim.md").read_text()
KEY, SPACE = "marker-0f-an-ngc-key", "nim-service"
EMPTY_DIR = {"storage": {"emptyDir": {"sizeLimit": "30Gi"}}}
OWN_VOLUME = {"storage": {"pvc": {"create": True, "size": "1Gi", "volumeAccessMode": "ReadWriteMany"}}}
ROLL_BACK = ("rollback", "--yes", "--no-backup")


def running(site):
    """What each service's Deployment and autoscaler have, in the terms of the config."""
    found = {}
    for deployment in site.cluster.items(kinds.DEPLOYMENT, SPACE):
        name, (container,) = deployment["metadata"]["name"], deployment["spec"]["template"]["spec"]["containers"]
        most = trees.get(site.cluster.get(kinds.AUTOSCALER, name, SPACE), "spec.maxReplicas")
        found[name] = {
            "image": container["image"],
            "gpus": int(trees.get(container, ["resources", "limits", "nvidia.com/gpu"], 0)),
            "env": {each["name"]: each["value"] for each in container.get("env", []) if each["name"] == "LEVEL"},
            **({"autoscale": {"maxReplicas": most}} if most else {"replicas": deployment["spec"]["replicas"]}),
        }
    return found


def tags(site):
    return {name: service["image"].rpartition(":")[2] for name, service in running(site).items()}


def workloads(site):
    site.keep_only("gpuOperator")
    (secret, commands), (example,) = (re.findall(rf"```{kind}\n(.*?)```", PAGE, re.DOTALL) for kind in ("sh", "yaml"))
    site.run("bash", "-ec", secret, stdin=KEY)
    site.configure({key.removeprefix("gpu-platform:"): value for key, value in documents.load(example).items()})
    output = site.run("bash", "-ec", commands)
    order = ["Crds nim-operator/nim-operator", "Release nim-operator/nim-operator", "NimReadiness NIMCache/"]
    order += [f"NimReadiness NIMService/{SPACE}/chat"]
    assert sorted(order, key=lambda name: re.search(rf"{name}\S* created", output).start()) == order
    assert "embed completes" in output
    (budget,) = site.cluster.items(kinds.BUDGET)
    assert (budget["metadata"]["name"], budget["status"]["disruptionsAllowed"]) == ("chat", 1)
    assert {check["outcome"] for check in site.report("verify")["checks"]} == {"passed"}
    site.inject(unhealthy=["nim-ready"])
    assert "/v1/health/ready answered 503" in site.gpuctl("verify", "--only", "nim", status=1)

    good = site.file.read_bytes()
    site.configure({"nim.caches.llama": None, "nim.services.chat.spec.priority": "high"})
    assert site.errors() == {"protected", "nim-spec"}

    # The first stops the second, and long before the hour is up.
    site.file.write_bytes(good)
    site.configure({"nim.parallel": 1, "nim.services.chat.image": "nvcr.io/nim/new:2", "nim.protect": False})
    site.configure({"nim.pipelines.rag.services.embed.image": "nvcr.io/nim/new:2"})
    site.inject(unpullable=["new:2"])
    output = site.up(fails=True)
    assert re.search(r"NIMService chat: pod chat-\S+: nvcr.io/nim/new:2 cannot be pulled", output)
    assert "[nim-downtime] nim.pipelines.rag.services.embed" in output
    assert tags(site) == {"chat": "2", "embed": "1.6"}
    assert "embed   failed   the operator has not taken up" in re.sub(" {3,}", "   ", site.gpuctl("verify", status=1))

    site.inject()
    site.up()
    assert tags(site) == {"chat": "2", "embed": "2"}
    site.up("--refresh", "--expect-no-changes")
    assert not leaks.find(site, [KEY])

    site.configure({"nim": None, "nimOperator": None})
    output = site.up()
    assert output.index(f"{SPACE}/llama deleted") < output.index("Release nim-operator/nim-operator deleting")


@pytest.mark.operators
def test_the_documented_workloads_through_a_bad_image(operated_site):
    workloads(operated_site)


@pytest.mark.real
def test_workloads_on_the_real_crds(new_site, real_charts):
    workloads(new_site("site", "--charts", real_charts))


FIXED = {"image": "nvcr.io/nim/a:1", "gpus": 1, "env": {}, "replicas": 1}
SCALED = {"replicas": None, "autoscale": {"maxReplicas": 3}}
CHANGES = [
    {"gpus": 0},
    SCALED,
    {"image": "nvcr.io/nim/a:2", "env": {"LEVEL": "DEBUG"}},
    {"replicas": 2, "autoscale": None},
]
# Each service starts at another change, and those in a pipeline start autoscaled or not as those outside it do.
PLACES = {f"own-{n}": "nim.services" for n in range(4)} | {f"piped-{n}": "nim.pipelines.p.services" for n in (1, 2)}


def after(name, steps):
    first = int(name[-1])
    service = FIXED | (SCALED if first > 1 else {})
    for step in range(steps):
        service = service | CHANGES[(first + step) % len(CHANGES)]
    return {key: value for key, value in service.items() if value is not None}


def declare(site, steps):
    site.configure({"nim.services": None, "nim.pipelines": None})
    site.configure({f"{place}.{name}": after(name, steps) | {"spec": OWN_VOLUME} for name, place in PLACES.items()})


def assert_running(site, steps):
    assert running(site) == {name: after(name, steps) for name in PLACES}


def let_the_operator_add_its_finalizers(site):
    """So it was for each resource of an earlier release, and of kubectl."""
    site.run("kubectl", "patch", "nimpipeline/p", *(f"nimservice/own-{n}" for n in range(4)), "-n", SPACE,
             "--type=merge", '--patch={"metadata": {"finalizers": null}}')  # fmt: skip
    site.run("kubectl", "rollout", "restart", "deployment", "-n", "nim-operator")

    def rewritten():
        found = [*site.cluster.items(kinds.NIM_SERVICE), *site.cluster.items(kinds.NIM_PIPELINE)]
        return all(each["metadata"].get("finalizers") for each in found)

    client.wait(rewritten, seconds=60, failure=lambda: "the operator added no finalizers")
    spec = site.cluster.get(kinds.NIM_SERVICE, "own-0", SPACE)["spec"]
    assert (spec["resources"]["limits"], spec["scale"]["hpa"]["maxReplicas"]) == ({"nvidia.com/gpu": "1"}, 0)


@pytest.mark.slow
@pytest.mark.operators
def test_changes_in_any_order_across_operator_upgrades(operated_site):
    site = operated_site
    site.gpuctl("sandbox", "add-nodes", "nvidia", "--count", 1)
    site.keep_only("gpuOperator")
    site.configure({"nimOperator.version": "2.0.2", "nim.parallel": 5, "verify": {"afterUpdate": True, "timeout": 60}})
    declare(site, 0)
    site.up()
    assert_running(site, 0)
    let_the_operator_add_its_finalizers(site)

    for steps, version in enumerate(["3.0.2", "3.1.2", "3.1.2", "3.1.2"], start=1):
        site.configure({"nimOperator.version": version})
        declare(site, steps)
        site.pulumi("up", "--yes")
        assert_running(site, steps)
    for steps in (3, 2, 1, 0):
        site.gpuctl(*ROLL_BACK, "--to", steps + 1)
        assert_running(site, steps)

    # A field that only the new operator has, in the same update as that operator.
    site.configure({"nimOperator.version": "3.0.2"})
    site.up()
    site.configure({"nim.services": None, "nim.pipelines": None, "nimOperator.version": "3.1.2"})
    a_mig_slice_and_a_cache_that_fails(site)
    services_that_the_preview_would_refuse(site)


def a_mig_slice_and_a_cache_that_fails(site):
    nodes.register(site.cluster, "mig-1", {}, {"nvidia.com/mig-2g.20gb": "3"})
    sliced = EMPTY_DIR | {"resources": {"limits": {"nvidia.com/mig-2g.20gb": 1}}}
    site.configure({"nim.services.sliced": {"image": "nvcr.io/nim/a:1", "spec": sliced}})
    site.configure({"nim.services.sliced.spec.priorityClassName": "system-cluster-critical"})
    site.configure({"nim.services.cached": {"image": "nvcr.io/nim/b:1", "cache": "b"}})
    site.configure({"nim.caches.b": {"image": "nvcr.io/nim/b:1", "size": "1Gi"}})
    site.inject(failing_jobs=[f"{SPACE}/b-job"])
    output = site.pulumi("up", "--yes", fails=True)
    assert "NIMCache b: all 6 tries of its download failed" in output
    assert re.search(r"simulated pod b-job-\w+ failed", output)

    site.inject(flaky_jobs=[f"{SPACE}/b-job"])
    site.up()
    # Kubernetes collects what the removed pipeline owned, in the background.
    client.wait(lambda: tags(site) == {"sliced": "1", "cached": "1"}, seconds=30, failure=lambda: str(tags(site)))
    spec = site.cluster.get(kinds.NIM_SERVICE, "sliced", SPACE)["spec"]
    assert spec["resources"]["limits"] == {"nvidia.com/mig-2g.20gb": 1}
    site.gpuctl("verify", "--only", "nimOperator")


def services_that_the_preview_would_refuse(site):
    """So here they are kubectl's doing."""
    changes = {"sliced": {"storage": {"emptyDir": None, "pvc": {}}}, "cached": {"nodeSelector": {"a": "true"}}}
    for name, spec in changes.items():
        site.run("kubectl", "patch", "nimservice", name, "-n", SPACE, "--type=merge", "-p", json.dumps({"spec": spec}))
    client.wait(
        lambda: {trees.get(each, "status.state") for each in site.cluster.items(kinds.NIM_SERVICE)} == {"Failed"},
        seconds=30,
        failure=lambda: "the operator took a service that the preview refuses",
    )
    assert site.gpuctl("verify", "--only", "nim", status=1).count("it has failed: ") == 2
