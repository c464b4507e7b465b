"""Several stacks on one cluster, each with a release of its own, with the real engine, provider and API server."""

import pytest

from gpu_platform.cluster import client, kinds
from gpu_platform.settings import parsing
from gpu_platform.tools import programs
from tests.support import pulumi_cloud, servers, sites

pytestmark = pytest.mark.tools
CHART = "apiVersion: v2\nname: app\nversion: {}\n"
DEPLOYMENT = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec: {containers: [{name: app, image: "example.invalid/app:{{ .Chart.Version }}"}]}
"""
UNASKED = ("--yes", "--no-backup")
PROMOTE = ("promote", "--from", "dev", "--all", *UNASKED)


def edit(site, stack, settings):
    site.file = site.root / f"Pulumi.{stack}.yaml"
    site.configure(settings)
    site.file = site.root / "Pulumi.dev.yaml"


def with_app(site, *versions):
    (source := site.root.parent / "app/templates").mkdir(parents=True)
    (source / "deployment.yaml").write_text(DEPLOYMENT)
    for version in versions:
        (source.parent / "Chart.yaml").write_text(CHART.format(version))
        site.run("helm", "package", source.parent, "--destination", site.root / "charts")
    site.keep_only()
    site.configure({"addons.app": {"folder": "charts", "version": versions[0], "namespace": "dev"}})


def add_stack(site, name, settings):
    (site.root / f"Pulumi.{name}.yaml").write_bytes(site.file.read_bytes())
    edit(site, name, {"addons.app.namespace": name, **settings})
    site.pulumi("stack", "init", name, "--no-select")


def running(site):
    return {name.partition("/")[0]: record.version for name, record in site.records().items()}


def written(site, *stacks):
    return [parsing.read_raw(site.root / f"Pulumi.{name}.yaml")["addons"]["app"]["version"] for name in stacks]


@pytest.mark.slow
def test_waves_stop_soak_and_resume(site):
    with_app(site, "1.0.0", "2.0.0")
    add_stack(site, "canary", {"promotion.after": ["dev"]})
    for name in ("east", "west"):
        add_stack(site, name, {"promotion": {"after": ["canary"], "soak": "1h"}})
    site.env["GITHUB_ACTOR"] = "ada"
    site.up()
    site.up("--stack", "east")
    del site.env["GITHUB_ACTOR"]
    site.env["GPU_PLATFORM_USER"] = "Grace Hopper"

    ledger = site.ledger()
    site.up("--expect-no-changes")
    assert site.ledger() == ledger
    assert [each["ranBy"] for each in site.report("history")["updates"]] == ["Grace Hopper", "ada (GitHub Actions)"]

    site.configure({"addons.app.version": "2.0.0"})
    site.up()

    # A pull request holds one wave, and the next waits for its deployment.
    site.gpuctl(*PROMOTE, "--write-only")
    assert "nothing to write" in site.gpuctl(*PROMOTE, "--write-only")
    assert (written(site, "canary", "east", "west"), "canary" in running(site)) == (["2.0.0", "1.0.0", "1.0.0"], False)
    assert "promotion.soak: canary has not run unchanged" in site.gpuctl(*PROMOTE, status=1)
    assert running(site) == {"dev": "2.0.0", "canary": "2.0.0", "east": "1.0.0"}

    edit(site, "east", {"promotion.soak": "1s", "addons.app.timeout": 2})
    edit(site, "west", {"promotion.soak": "1s"})
    site.inject(slow_pods={"east/": 600})
    assert "The promotion stopped at east" in site.gpuctl(*PROMOTE, "--wait-for-soak", status=1)
    assert (running(site).get("west"), written(site, "east", "west")) == (None, ["2.0.0", "1.0.0"])
    site.inject()
    site.gpuctl("rollback", "--stack", "east", *UNASKED)
    assert "east was rolled back from 2.0.0" in site.gpuctl(*PROMOTE, status=1)

    history = site.report("history", "--stack", "east")["updates"]
    assert [(each["ranBy"], each["rollbackTo"]) for each in history] == [
        ("Grace Hopper", 1),
        ("Grace Hopper", None),
        ("ada (GitHub Actions)", None),
    ]
    (site.root / "Pulumi.broken.yaml").write_text("config: {certManager: {version: newest}}\n")
    site.pulumi("stack", "init", "broken", "--no-select")
    rows = {line.split()[0]: line for line in site.gpuctl("status", "--all", status=1).splitlines()}
    assert "cannot be read: certManager.version" in rows["broken"]
    assert "rolled back" in rows["east"]
    fleet = site.report("status", "--all", status=1)["fleet"]
    assert {name: each["behind"] for name, each in fleet.items() if each["behind"]} == {"east": {"addons.app": "2.0.0"}}
    assert (fleet["dev"]["lastUpdate"]["ranBy"], fleet["west"]["lastUpdate"]) == ("Grace Hopper", None)

    canary = site.revisions()["canary/app"]
    report = site.report(*PROMOTE, "--allow-rolled-back", "east")
    assert [[each["progress"] for each in wave] for wave in report["waves"]] == [["deployed"], ["deployed"] * 2]
    assert (set(running(site).values()), site.revisions()["canary/app"]) == ({"2.0.0"}, canary)


@pytest.mark.slow
def test_pulumi_cloud_names_who_requested_each_update(tmp_path):
    """A refresh needs no cluster."""
    site = sites.Site(tmp_path / "site")
    with servers.running(pulumi_cloud.Cloud()) as cloud:
        cloud.logins = {"pul-1": "ada", "pul-2": "grace"}
        site.env = cloud.variables | {"PULUMI_ACCESS_TOKEN": "pul-1"}
        site.env["PATH"] = f"{programs.find('pulumi').parent}:{site.environment['PATH']}"
        site.pulumi("stack", "init", "acme/prod")
        site.pulumi("refresh", "--yes", "--skip-preview")
        site.pulumi("logout")
        site.env["PULUMI_ACCESS_TOKEN"] = "pul-2"
        site.pulumi("refresh", "--yes", "--skip-preview")
        # The token that Pulumi has stored serves too.
        del site.env["PULUMI_ACCESS_TOKEN"]
        assert [each["ranBy"] for each in site.report("history")["updates"]] == ["grace", "ada"]
    assert "pul-" not in site.transcript


@pytest.mark.real
def test_what_runs_and_who_ran_it_on_the_real_charts(new_site, real_charts):
    site = new_site("site", "--charts", real_charts)
    site.keep_only("gpuOperator", "nimOperator")
    storage = {"pvc": {"create": True, "size": "1Gi", "volumeAccessMode": "ReadWriteOnce"}}
    service = {"image": "nvcr.io/nim/llm:1.8.0", "spec": {"storage": storage}}
    site.configure({"nim": {"apiKey": {"secretRef": "key"}, "services": {"llm": service}}})
    site.set_secret("key", "a-key")
    site.env["GPU_PLATFORM_USER"] = "ada"
    site.up()
    ledger, outputs = site.ledger(), site.outputs()
    site.env["GPU_PLATFORM_USER"] = "grace"
    site.up("--expect-no-changes")
    assert (site.ledger(), site.outputs()) == (ledger, outputs)
    assert [each["ranBy"] for each in site.report("history")["updates"]] == ["grace", "ada"]
    found = site.report("status", "--all")["fleet"]["dev"]
    assert (found["drivers"], found["nimImages"]) == ({"nvidia": {"580.126.20": 1}}, ["nvcr.io/nim/llm:1.8.0"])

    # A revert in git, deployed by plain Pulumi, is a rollback too.
    for version in ("v26.7.0", "v26.3.3"):
        site.configure({"gpuOperator.version": version})
        site.up()
    assert "rollback to 2" in site.gpuctl("history").splitlines()[1]
    assert "rolled back" in site.gpuctl("status", "--all")

    def logs():
        names = (each["metadata"]["name"] for each in site.cluster.items(kinds.CONFIG_MAP, "kube-system"))
        return [name for name in names if name.endswith("-runs")]

    (log,) = logs()
    site.cluster.delete(kinds.CONFIG_MAP, log.removesuffix("-runs"), "kube-system")
    client.wait(lambda: not logs(), seconds=30, failure=lambda: "the log has outlived its ledger")
    assert "unknown" in site.gpuctl("history")
