"""docs/library.md as written, from the installed wheel, with the real engine, provider and two API servers."""

import json
import os
import pathlib
import re
import shutil
import zipfile

import pytest

from gpu_platform.data import documents
from gpuctl.sandbox import layout
from tests.support import leaks, packaging, sites

pytestmark = [pytest.mark.tools, pytest.mark.timeout(900)]
PAGE = (sites.CHECKOUT / "docs/library.md").read_text()
TWO_PLATFORMS, FROM_CONFIG, SINGLE = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
UPGRADE_AND_ROLL_BACK, _ = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
CERTS, SECRET = "cert-manager/cert-manager", "marker-0f-a-secret-output"


class Project(sites.Site):
    """A user's own, which has nothing of ours but the wheel."""

    def __init__(self, root, env, east, west):
        self.root, self.sandbox, self.transcript = root, east.sandbox, ""
        path = os.pathsep.join([str(env / "bin"), east.environment["PATH"]])
        self.env = {"PATH": path, "KUBECONFIG": str(root / "none"), "PULUMI_SKIP_CONFIRMATIONS": "true"}
        root.mkdir()
        runtime = {"name": "python", "options": {"virtualenv": str(env)}}
        (root / "Pulumi.yaml").write_text(json.dumps({"name": "fleet", "runtime": runtime}))
        shutil.copy(pathlib.Path(__file__).with_name("clusters.py"), root)
        self.files = {"east": east.sandbox.kubeconfig, "west": west.sandbox.kubeconfig}

    def new_stack(self, name):
        self.file = self.root / f"Pulumi.{name}.yaml"
        self.pulumi("stack", "init", name)
        self.pulumi("config", "set-all", *(f"--plaintext={key}={file}" for key, file in self.files.items()))

    def write(self, program):
        """The page's charts come from the vendors, and ours from the sandbox."""
        charts = f'"charts": {{"folder": {str(self.sandbox.charts)!r}}}, '
        first_key = r'"(certManager|gpuOperator)":'
        (self.root / "__main__.py").write_text(re.sub(first_key, lambda key: charts + key[0], program, count=1))

    def steps(self):
        """What a preview would do, and what it says."""
        report = json.loads(self.pulumi("preview", "--json", stdout_only=True))
        said = "\n".join(each["message"] for each in report.get("diagnostics", []))
        return {step["op"] for step in report["steps"]}, said


def the_library(new_site, tmp_path, *arguments):
    env = packaging.install(tmp_path, packaging.as_wheel)
    names = zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))).namelist()
    packages = {name.split("/")[0] for name in names if ".dist-info/" not in name}
    assert packages == {"gpu_platform", "gpu_platform_components", "gpuctl"}
    assert {f"{package}/py.typed" for package in packages} <= set(names)

    east, west = (new_site(name, *arguments) for name in ("east", "west"))
    project = Project(tmp_path / "fleet", env, east, west)
    two_platforms(project, east, west)
    single_components(project, east)
    from_config(project, west)


@pytest.mark.slow
def test_on_stand_ins(new_site, tmp_path):
    the_library(new_site, tmp_path)


@pytest.mark.real
def test_on_real_charts(new_site, tmp_path, real_charts):
    the_library(new_site, tmp_path, "--charts", real_charts)


def two_platforms(project, east, west):
    project.new_stack("both")
    project.write(TWO_PLATFORMS)
    operations, said = project.steps()
    assert operations <= {"create", "read"}
    assert "kubeconfig: the cluster is not known yet, so these checks did not run: object diffs" in said

    project.up()
    for name, site in {"east": east, "west": west}.items():
        assert site.records()[CERTS].values["podLabels"] == {"cluster": name}
        assert site.revisions() == dict.fromkeys(project.outputs()[f"gpu-platform:{name}"]["releases"], 1)
        assert "self-signed" in site.run("kubectl", "get", "clusterissuers")
    assert project.steps()[0] <= {"same", "read"}

    project.write(TWO_PLATFORMS.replace("v1.19.6", "v1.21.1"))
    assert "v1.19.6 to v1.21.1 skips v1.20" in project.up(fails=True)
    project.pulumi("config", "set", "size", "2")
    assert "[upgrade-path]" in project.pulumi("preview", fails=True), "with the kubeconfig unknown"
    assert {*east.revisions().values(), *west.revisions().values()} == {1}

    more = f'"replicaCount": cluster.replicas, "podAnnotations": pulumi.Output.secret({{"a": "{SECRET}"}}), "podLabels"'
    project.write(TWO_PLATFORMS.replace("v1.19.6", "v1.20.2").replace('"podLabels"', more))
    operations, said = project.steps()
    assert ("is not known yet" in said, operations - {"same", "read", "update"}) == (True, set())
    output = project.up()
    for name, site in {"east": east, "west": west}.items():
        assert re.search(rf"\({name}:{CERTS}\):\s+upgrade cert-manager v1.19.6 -> v1.20.2", output)
        assert site.upgraded_since(dict.fromkeys(site.revisions(), 1)) == {CERTS}
        assert site.records()[CERTS].values.items() >= {"replicaCount": 2, "podAnnotations": {"a": SECRET}}.items()
    tokens = [documents.load(file.read_bytes())["users"][0]["user"]["token"] for file in project.files.values()]
    assert not leaks.stored(project, [SECRET, *tokens])

    output = project.pulumi("destroy", "--yes", "--skip-preview")
    assert output.index(f"Release east:{CERTS} deleted") < output.index("Resource east deleting")
    assert not east.records()


def single_components(project, east):
    project.new_stack("single")
    project.write(SINGLE)
    project.up()
    assert east.records().keys() == {CERTS, "nim-operator/nim-operator"}

    # An await in between, a provider of the user's own, and options that reach every resource.
    provider = 'pulumi_kubernetes.Provider("own", kubeconfig=east.kubeconfig_json)'
    program = SINGLE.replace(
        "kubeconfig=east.kubeconfig_json", f"pulumi.ResourceOptions(protect=True, providers=[{provider}])"
    )
    program = program.replace('version="3.1.2"', 'version="3.1.2", values={"operator": {"replicas": east.replicas}}')
    project.write(f"import pulumi, pulumi_kubernetes\n{program}")
    assert "spec.replicas: 1 -> 2" in project.up()
    releases = [each for each in project.state()["deployment"]["resources"] if each["type"].endswith(":Release")]
    assert [each.get("protect") for each in releases] == [True, True]


@pytest.mark.slow
def test_single_components_are_guarded_and_wired_to_each_other(site):
    """Previews alone, with the dev stack's settings."""
    start = """
import pulumi
from gpu_platform_components import Target, _config, cert_manager, gateway, nvcf_dependencies
settings, _ = _config.read()
target = Target.of("a", {"cluster": settings.cluster, "charts": settings.charts})
gateway.Gateway("gateway", settings.gateway, target)
"""
    certificates = 'cert_manager.CertManager("certificates", settings.cert_manager, target)\n'
    nvcf = 'pulumi.log.warn(str(list(nvcf_dependencies.NvcfDependencies("data", settings.nvcf, target).releases)))\n'
    (main := site.root / "__main__.py").write_text(start + certificates + nvcf)
    assert "['nats-system/nats', 'vault-system/openbao-server', 'cassandra-system/cassandra']" in site.pulumi("preview")
    main.write_text(start + nvcf + certificates)
    assert f"is made after nvcf, which has planned its own {CERTS}" in site.pulumi("preview", fails=True)

    shutil.copy(sites.CHECKOUT / "examples/own_program/__main__.py", main)
    settings = {"context": layout.CONTEXT, "charts": site.sandbox.charts}
    site.pulumi("config", "set-all", *(f"--plaintext=example:{key}={value}" for key, value in settings.items()))
    assert re.search(r"ClusterIssuer +issuer +create", site.pulumi("preview"))


def from_config(project, west):
    # The real chart keeps its CRDs, and they are newer than those that the page starts with.
    west.run("kubectl", "delete", "crds", "--all")
    project.new_stack("prod")
    project.pulumi("config", "set", "east", west.sandbox.kubeconfig)
    project.pulumi("config", "set", "--path", "gpu-platform:charts.folder", project.sandbox.charts)
    (project.root / "__main__.py").write_text(FROM_CONFIG)
    project.run("bash", "-ec", UPGRADE_AND_ROLL_BACK)
    assert (west.records()[CERTS].version, west.revisions()[CERTS]) == ("v1.19.6", 3)
    assert len(project.report("history")["updates"]) == 3
    assert f"To remove from {layout.CONTEXT}: the platform of prod" in project.gpuctl("destroy", "--dry-run")

    project.pulumi("config", "set", "--path", "gpu-platform:certManager.version", "v1.21.1")
    assert "pulumi config set --path gpu-platform:certManager.version v1.20" in project.gpuctl("diff", status=1)
    project.gpuctl("destroy", "--yes", "--no-backup")
    assert not west.records()
    assert any(each["urn"].endswith("Resource::east") for each in project.state()["deployment"]["resources"])


def test_the_last_outputs_are_read_while_the_engine_saves_the_state(site):
    """The file backend empties the state's `.attrs` file at each save, and a read at that moment fails."""
    (attributes,) = site.root.rglob("stacks/*/dev.json.attrs")
    (site.root / "__main__.py").write_text(f"""
import asyncio, pathlib
from gpu_platform_components import GpuPlatform, _config
settings, _ = _config.read()
file = pathlib.Path({str(attributes)!r})
asyncio.get_running_loop().call_later(0.5, file.write_bytes, file.read_bytes())
file.write_bytes(b"")
GpuPlatform("a", {{"cluster": settings.cluster, "charts": settings.charts, "certManager": settings.cert_manager}})
""")
    assert "Installs: cert-manager" in site.pulumi("preview")
