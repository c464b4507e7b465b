"""The Renovate config of `gpuctl init --renovate`.

The tests that run Renovate itself are opt-in: set RENOVATE_BIN to the folder that holds `renovate`.
"""

import json
import os
import pathlib
import shutil
import subprocess

import pytest

from gpu_platform.plans import whole
from gpu_platform.reviews import offline
from gpu_platform.settings import parsing
from tests.support import sites

EXAMPLES = sites.CHECKOUT / "examples"
BIN = os.environ.get("RENOVATE_BIN")
with_renovate = pytest.mark.skipif(not BIN, reason="RENOVATE_BIN is not set; see docs/upgrade.md#renovate")
SOURCES = """
config:
  gpu-platform:certManager: {version: v1.20.2, external: true}
  gpuOperator:
    version: v26.3.3  # the operator
    repository: https://charts.example.com/nvidia/
    driver: {version: "580.126.20"}
    values: {toolkit: {version: v1.18.0}}
  gpu-platform:nimOperator: {version: "3.0.2"}
  gpu-platform:addons:
    lws: {version: "0.7.0"}
    sets: {chart: lws, version: "0.7.0", namespace: sets}
    agent: {version: "1.2.0", repository: "oci://registry.example.com/charts"}
    local: {version: "1.0.0", folder: charts}
  other:gateway: {version: v1.5.4}
"""


@pytest.fixture
def repository(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True, timeout=30)
    return tmp_path


def project(folder, text="name: mine\nruntime: python\n"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "Pulumi.yaml").write_text(text)
    return folder


def test_it_is_written_at_the_root_for_the_projects_own_folders(gpuctl, repository):
    folder = project(repository / "gpu (new)", "name: mine\nruntime: python\nstackConfigDir: ../envs\n")
    assert gpuctl("init", folder, "--renovate")[0] == 0
    config = json.loads((repository / "renovate.json").read_text())
    assert config["customManagers"][0]["managerFilePatterns"] == [
        r"/^gpu \(new\)/Pulumi\.yaml$/",
        r"/^envs/Pulumi\.[^/]+\.yaml$/",
    ]
    assert [path.name for path in folder.iterdir()] == ["Pulumi.yaml"]

    (repository / "renovate.json").write_text(edited := json.dumps(config | {"labels": ["gpu"]}))
    status, _, err = gpuctl("init", folder, "--renovate")
    assert (status, "differs from ours" in err, (repository / "renovate.json").read_text()) == (0, True, edited)


def test_beside_a_config_of_the_users_it_is_a_preset(gpuctl, repository):
    (repository / ".renovaterc.json").write_text("{}")
    status, _, err = gpuctl("init", project(repository), "--renovate")
    assert (status, "local>OWNER/REPOSITORY:renovate-gpu-platform" in err) == (0, True)
    assert "enabledManagers" not in json.loads((repository / "renovate-gpu-platform.json").read_text())
    assert not (repository / "renovate.json").exists()


def test_stack_files_outside_the_repository_are_refused(gpuctl, repository):
    folder = project(repository, "name: mine\nruntime: python\nstackConfigDir: ../elsewhere\n")
    status, _, err = gpuctl("init", folder, "--renovate")
    assert (status, "is outside the repository" in err, list(repository.glob("renovate*"))) == (1, True, [])


def renovate(repository, program, *arguments):
    env = {"PATH": os.environ["PATH"], "HOME": str(repository / ".git"), "LOG_FORMAT": "json"}
    env["RENOVATE_BASE_DIR"] = str(repository / ".git/renovate")
    command = [pathlib.Path(BIN, program), *arguments]
    done = subprocess.run(command, cwd=repository, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def extracted(repository):
    """By file and config key, what Renovate finds."""
    subprocess.run(["git", "add", "--all"], cwd=repository, check=True, timeout=30)
    log = renovate(repository, "renovate", "--platform=local", "--dry-run=extract")
    assert not [entry for entry in log if entry["level"] >= 40 and "RE2" not in entry["msg"]]
    (files,) = (entry["packageFiles"] for entry in log if "packageFiles" in entry)
    assert list(files) == ["jsonata"]
    return {each["packageFile"]: {dep["depName"]: dep for dep in each["deps"]} for each in files["jsonata"]}


def address(dep):
    if dep["datasource"] == "docker":
        return f"oci://{dep['packageName']}", dep["currentValue"]
    return f"{dep['registryUrls'][0].rstrip('/')}/{dep['packageName']}", dep["currentValue"]


def planned(file, folder):
    """By config key, where the program itself would fetch each chart."""
    config = parsing.own_keys(offline._merged(file, folder))
    plan = whole.plan(parsing.parse({key: config[key] for key in config.keys() - {"nvcf", "nvca"}}), folder)
    charts = {release.key: release.chart for release in plan.releases if release.chart.repository}
    return {key: (f"{chart.repository.rstrip('/')}/{chart.name}", chart.version) for key, chart in charts.items()}


@with_renovate
def test_renovate_accepts_it_and_looks_where_the_program_fetches(gpuctl, repository):
    assert gpuctl("init", repository, "--renovate")[0] == 0
    for file in (EXAMPLES / "stacks").iterdir():
        shutil.copy(file, repository)
    (repository / "Pulumi.sources.yaml").write_text(SOURCES)
    mirrored = SOURCES.replace("    local: {", "    # {") + "  gpu-platform:mirror: mirror.example.com/gpu\n"
    (repository / "Pulumi.mirrored.yaml").write_text(mirrored)
    (repository / "Pulumi.own.yaml").write_text(f"{mirrored}  charts: {{repository: 'https://own.example.com'}}\n")
    (repository / "Pulumi.empty.yaml").write_text("encryptionsalt: none\n")
    renovate(repository, "renovate-config-validator", "--strict")

    found = extracted(repository)
    # The sandbox's stack has its charts in a folder.
    names = ("mirrored", "own", "prod-control", "prod-gpu-east", "sources", "staging")
    assert sorted(found) == [f"Pulumi.{name}.yaml" for name in names]
    for file, deps in found.items():
        assert {key: address(dep) for key, dep in deps.items()} == planned(repository / file, repository), file
    promoted = {file for file, deps in found.items() if all("promoted" in dep["depType"] for dep in deps.values())}
    assert promoted == {"Pulumi.prod-control.yaml", "Pulumi.prod-gpu-east.yaml"}


@with_renovate
def test_renovate_sees_shared_config_and_the_stack_folder(gpuctl, repository):
    folder = shutil.copytree(EXAMPLES / "fleet", repository / "platform")
    with (folder / "Pulumi.yaml").open("a") as file:
        file.write("  mirror: mirror.example.com\n  gateway.version: v1.5.4\n")
        file.write("  gpu-platform:addons: {value: {kueue: {version: 0.19.2}}}\n")
    assert gpuctl("init", folder, "--renovate")[0] == 0

    found = extracted(repository)
    shared = found.pop("platform/Pulumi.yaml")
    assert (sorted(shared), len(found)) == (["addons.kueue", "gateway"], 3)
    for file, deps in found.items():
        assert {key: address(dep) for key, dep in (deps | shared).items()} == planned(repository / file, folder), file
