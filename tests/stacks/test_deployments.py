"""Wiring only: the real SDK's argument types, with mocks in place of Pulumi Cloud."""

import asyncio

import pulumi

from gpu_platform.settings import parsing
from stacks import deployments
from tests.support import sites


class Recorder(pulumi.runtime.Mocks):
    def __init__(self):
        self.inputs = {}

    def new_resource(self, args):
        self.inputs[args.typ.rpartition(":")[2]] = args.inputs
        return args.name, args.inputs

    def call(self, args):
        return {}


def test_the_staging_example_gives_previews_deploys_drift_and_oidc():
    settings = parsing.read_file(sites.CHECKOUT / "examples/stacks/Pulumi.staging.yaml")
    asyncio.set_event_loop(asyncio.new_event_loop())
    pulumi.runtime.set_mocks(mocks := Recorder(), project="gpu-platform", stack="staging", organization="example")
    pulumi.runtime.test(lambda: deployments.declare(settings.deployments).id)()

    declared, drift = mocks.inputs["DeploymentSettings"], mocks.inputs["DriftSchedule"]
    assert (declared["organization"], declared["stack"]) == ("example", "staging")
    assert (declared["vcs"]["previewPullRequests"], declared["vcs"]["deployCommits"]) == (True, True)
    assert "Pulumi.staging.yaml" in declared["vcs"]["paths"]
    assert declared["operationContext"]["oidc"]["aws"]["roleARN"].endswith("gpu-platform-staging")
    install, kubeconfig = declared["operationContext"]["preRunCommands"][1:]
    assert all((sites.CHECKOUT / word).is_file() for word in install.split() if word.endswith(".txt"))
    assert kubeconfig.startswith("aws eks")
    assert (drift["scheduleCron"], drift["autoRemediate"]) == ("0 */6 * * *", False)
