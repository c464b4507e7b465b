"""Wiring only: the real SDK's argument types, with mocks in place of Pulumi Cloud."""

import asyncio

import pulumi
import pytest

from gpu_platform.guards import situation
from gpu_platform.settings import parsing
from stacks import deployments
from tests.support import configs, sites, situations


class Recorder(pulumi.runtime.Mocks):
    def __init__(self):
        self.inputs = {}

    def new_resource(self, args):
        self.inputs[args.typ.rpartition(":")[2]] = args.inputs
        return args.name, args.inputs

    def call(self, args):
        return {}


def declare(settings):
    asyncio.set_event_loop(asyncio.new_event_loop())
    pulumi.runtime.set_mocks(mocks := Recorder(), project="gpu-platform", stack="staging", organization="example")
    pulumi.runtime.test(lambda: deployments.declare(settings.deployments).id)()
    return mocks


def test_the_staging_example_gives_previews_deploys_drift_and_oidc():
    mocks = declare(parsing.read_file(sites.CHECKOUT / "examples/stacks/Pulumi.staging.yaml"))
    declared, drift = mocks.inputs["DeploymentSettings"], mocks.inputs["DriftSchedule"]
    assert (declared["organization"], declared["stack"]) == ("example", "staging")
    assert (declared["vcs"]["previewPullRequests"], declared["vcs"]["deployCommits"]) == (True, True)
    assert "Pulumi.staging.yaml" in declared["vcs"]["paths"]
    assert declared["operationContext"]["oidc"]["aws"]["roleARN"].endswith("gpu-platform-staging")
    assert declared["operationContext"]["oidc"]["aws"]["duration"] == "6h"
    install, kubeconfig = declared["operationContext"]["preRunCommands"][1:]
    assert all((sites.CHECKOUT / word).is_file() for word in install.split() if word.endswith(".txt"))
    assert kubeconfig.startswith("aws eks")
    assert (drift["scheduleCron"], drift["autoRemediate"]) == ("0 */6 * * *", False)


def test_variables_an_image_and_the_stack_file_where_it_is(tmp_path, monkeypatch):
    (tmp_path / "Pulumi.yml").write_text("name: gpu-platform\nstackConfigDir: ../stacks\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("components._config.read", lambda: (None, {"token": "pul-marker"}))
    variables = {"HTTPS_PROXY": "http://proxy:3128", "PULUMI_ACCESS_TOKEN": {"secretRef": "token"}}
    given = {"repository": "acme/infra", "directory": "gpu/program", "variables": variables, "image": "acme/runner:1"}
    declared = declare(parsing.parse({"deployments": given})).inputs["DeploymentSettings"]
    assert declared["executorContext"] == {"executorImage": "acme/runner:1"}
    assert declared["vcs"]["paths"][:2] == ["gpu/stacks/Pulumi.staging.yml", "gpu/program/Pulumi.yml"]
    # The mocks mark the whole input that has a secret in it.
    assert pulumi.runtime.rpc.is_rpc_secret(declared["operationContext"])
    assert declared["operationContext"]["value"]["environmentVariables"] == variables | {
        "PULUMI_ACCESS_TOKEN": "pul-marker"
    }


AWS, NIM = {"roleArn": "arn"}, {"nim": {"timeout": 3600}}


@pytest.mark.parametrize(
    ("deployments", "more", "keys"),
    [
        ({"oidc": {"aws": AWS}}, {}, []),
        ({"oidc": {"aws": AWS}}, NIM, ["deployments.oidc.aws.duration"]),
        ({"oidc": {"aws": AWS | {"duration": "1h30m"}}}, NIM, []),
        ({"oidc": {"aws": AWS}}, {"certManager.values.timeout": 9000}, []),
        ({"oidc": {"gcp": {"projectId": "1", "workloadPoolId": "a", "providerId": "b", "serviceAccount": "c"}}}, NIM, ["deployments.oidc.gcp.tokenLifetime"]),
        ({"variables": {"PULUMI_ACCESS_TOKEN": "pul-typed"}}, {}, ["deployments.variables.PULUMI_ACCESS_TOKEN"]),
    ],
)  # fmt: skip
def test_a_login_shorter_than_a_wait_and_a_typed_token_are_found(deployments, more, keys):
    plan = configs.plan({"deployments": {"repository": "acme/infra", **deployments}, **more})
    now = situation.between(None, plan, "1.34")
    assert [each.key for guard in ("short-login", "inline-credential") for each in situations.found(guard, now)] == keys
