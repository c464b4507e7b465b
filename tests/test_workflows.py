"""What `gpuctl init --ci github` writes, in a fresh clone. The clouds' programs and GitHub's API are stand-ins."""

import os
import pathlib
import re
import subprocess
import sys

import pytest

from gpu_platform.cluster import kinds
from gpu_platform.data import documents
from gpu_platform.tools import programs
from gpuctl.sandbox import layout
from tests.support import github_api, sites, workflows

pytestmark = pytest.mark.tools
CERTS = "cert-manager/cert-manager"
CLOUDS = {
    "aws": {"AWS_ROLE_ARN": "arn:aws:iam::1:role/ci", "AWS_REGION": "us-east-1"},
    "gcloud": {"GCP_WORKLOAD_IDENTITY_PROVIDER": "projects/1", "GCP_PROJECT": "acme", "GCP_LOCATION": "us-east1"},
    "az": {"AZURE_CLIENT_ID": "c", "AZURE_TENANT_ID": "t", "AZURE_SUBSCRIPTION_ID": "s", "AZURE_RESOURCE_GROUP": "g"},
}
# Each writes a context as the real one names it: by its last argument, or as gke_PROJECT_LOCATION_NAME.
STAND_IN = """#!/bin/bash
echo "$(basename "$0") $*" >> "$HOME/calls"
case $(basename "$0") in
  kubelogin) exit;;
  gcloud) context=gke_$6_$8_$4;;
  *) context=${!#};;
esac
mkdir -p "$HOME/.kube" && cp "$SANDBOX_KUBECONFIG" "$HOME/.kube/config"
kubectl config rename-context gpu-platform-sandbox "$context"
"""


def test_the_workflows_pass_actionlint_at_the_top_of_the_repository(gpuctl, tmp_path):
    (tmp_path / ".git").mkdir()
    assert gpuctl("init", tmp_path / "infra/gpu", "--ci", "github")[0] == 0
    done = subprocess.run([programs.find("actionlint"), "-verbose"], cwd=tmp_path, capture_output=True, text=True, timeout=60)  # fmt: skip
    assert "Found 0 errors in 5 files" in done.stderr, done.stdout

    workflow = documents.read_mapping(own := tmp_path / ".github/workflows/stack.yml")
    job = workflow["jobs"]["run"]
    (login,) = (step["with"] for step in job["steps"] if "aws-actions" in step.get("uses", ""))
    assert (workflow["env"]["PROJECT"], login["role-duration-seconds"]) == ("infra/gpu", job["timeout-minutes"] * 60)
    own.write_text("# mine\n")
    assert "stack.yml differs from ours" in gpuctl("init", tmp_path / "infra/gpu", "--ci", "github")[2]
    assert own.read_text() == "# mine\n"


@pytest.fixture
def api():
    with github_api.serving() as server:
        yield server


@pytest.mark.slow
def test_a_teammate_and_the_workflows_in_a_fresh_clone(site, tmp_path, api):
    site.root = tmp_path / "repository"
    site.root.mkdir()
    site.run("git", "init", "--quiet")
    site.gpuctl("init", "the platform", "--ci", "github")
    site.root /= "the platform"
    site.file = site.root / "Pulumi.staging.yaml"
    site.pulumi("stack", "init", "staging")
    site.configure({"cluster.context": "staging", "charts.folder": str(site.sandbox.charts), "certManager.version": "v1.20.2"})  # fmt: skip
    site.commit()
    site.run("git", "clone", "--quiet", site.root.parent, clone := tmp_path / "clone")

    (home := tmp_path / "home").mkdir()
    (stand_ins := tmp_path / "bin").mkdir()
    for name in ("aws", "gcloud", "az", "kubelogin"):
        (stand_ins / name).write_text(STAND_IN)
        (stand_ins / name).chmod(0o700)
    (stand_ins / "gh").symlink_to(programs.find("gh"))
    (stand_ins / "python3").symlink_to(pathlib.Path(sys.executable).resolve())
    machine = {name: value for name, value in os.environ.items() if name not in ("KUBECONFIG", "VIRTUAL_ENV", "PYTHONPATH")}  # fmt: skip
    machine |= {"HOME": home, "PATH": f"{stand_ins}:/usr/bin:/bin", "SANDBOX_KUBECONFIG": site.sandbox.kubeconfig}
    # The plugins, which a runner would download.
    machine |= {"PULUMI_HOME": site.sandbox.pulumi_home}
    machine |= api.variables
    backend = {"PULUMI_BACKEND_URL": site.environment["PULUMI_BACKEND_URL"]}
    secrets = {"PULUMI_CONFIG_PASSPHRASE": layout.PASSPHRASE}
    repository = {"full_name": "acme/platform"}
    github = {
        "repository": "acme/platform",
        "token": "t",
        "event": {"pull_request": {"number": 7, "head": {"repo": repository}}},
    }

    def run(name, variables, passes=True, **more):
        runner = workflows.Runner(clone, machine, vars=backend | variables, secrets=secrets | more, github=github)
        assert runner.run(name) == {"stacks": True, "staging": passes}, runner.log
        (home / ".kube/config").unlink(missing_ok=True)
        return runner

    assert {"actions/cache", "aws-actions/configure-aws-credentials"} <= run("diff.yml", CLOUDS["aws"]).actions.keys()
    (comment,) = api.comments
    assert "**Installs:** `cert-manager v1.20.2`" in comment["body"]
    # Someone quotes the comment, and the merge brings a change that was never reviewed.
    api.comments.append({"id": 99, "user": {"login": "someone"}, "body": comment["body"]})
    file = clone / "the platform/Pulumi.staging.yaml"
    file.write_text(file.read_text().replace("v1.20.2", "v1.20.3"))
    kubeconfig = site.sandbox.kubeconfig.read_text().replace(layout.CONTEXT, "staging")
    refused = run("deploy.yml", {}, False, KUBECONFIG_CONTENT=kubeconfig).log
    assert (f"{CERTS} changes in another way than was approved" in refused, site.records()) == (True, {})
    run("diff.yml", CLOUDS["az"])
    assert ["v1.20.3" in each["body"] for each in api.comments] == [True, False]
    run("deploy.yml", CLOUDS["gcloud"])
    assert site.records()[CERTS].version == "v1.20.3"
    assert (home / "calls").read_text().splitlines() == [
        "aws eks update-kubeconfig --name staging --region us-east-1 --alias staging",
        "az aks get-credentials --resource-group g --name staging --context staging",
        "kubelogin convert-kubeconfig --login workloadidentity --client-id c --tenant-id t",
        "gcloud container clusters get-credentials staging --project acme --location us-east1",
    ]
    site.cluster.delete(kinds.DEPLOYMENT, "cert-manager", "cert-manager")
    assert "Deployment cert-manager was deleted" in run("drift.yml", {}, False, KUBECONFIG_CONTENT=kubeconfig).log

    (home / ".kube/config").write_text(kubeconfig)
    (command,) = re.findall(r"```sh\n(.*?)```", (clone / "the platform/README.md").read_text(), re.DOTALL)
    assert command in (sites.CHECKOUT / "docs/team.md").read_text()
    shell = {name: str(value) for name, value in (machine | backend | secrets).items()}
    script = f"{command}command -v gpuctl; gpuctl doctor --stack staging; git status --short"
    done = subprocess.run(["bash", "-ec", script], cwd=clone / "the platform", env=shell, capture_output=True, text=True, timeout=120)  # fmt: skip
    assert done.stdout.startswith(f"{clone}/the platform/.venv/bin/gpuctl\n"), done.stdout + done.stderr
    assert done.stdout.endswith("Problems: 0.\n M Pulumi.staging.yaml\n"), done.stdout
