"""The stack's own Pulumi Deployments settings. This module needs the `deployments` extra."""

import os
import pathlib
from collections.abc import Mapping

import pulumi
import pulumi_pulumiservice as service

from gpu_platform.data import late
from gpu_platform.settings import _projects, delivery

from . import _config

_REQUIREMENTS = ("requirements.txt", "requirements-deployments.txt", "requirements-cgpu.txt")


def declare(args: delivery.Deployments) -> service.DeploymentSettings:
    organization, project, stack = pulumi.get_organization(), pulumi.get_project(), pulumi.get_stack()
    # The program installs Helm and Helmfile by itself, on first use. pip checks hashes where a file has them.
    files = " ".join(f"-r {name}" for name in _REQUIREMENTS if pathlib.Path(name).exists())
    setup = ["python3 -m venv .venv", f".venv/bin/pip install --quiet {files}"]
    settings = service.DeploymentSettings(
        "deployments",
        organization=organization,
        project=project,
        stack=stack,
        agent_pool_id=args.agent_pool_id,
        executor_context=service.DeploymentSettingsExecutorContextArgs(executor_image=args.image)
        if args.image
        else None,
        source_context=service.DeploymentSettingsSourceContextArgs(
            git=service.DeploymentSettingsGitSourceArgs(branch=args.branch, repo_dir=args.directory)
        ),
        vcs=service.DeploymentSettingsVcsArgs(
            provider="github",
            repository=args.repository,
            preview_pull_requests=True,
            deploy_commits=args.deploy_on_merge,
            # A review stack would collide with this one on the cluster.
            pull_request_template=False,
            paths=_watched(args.directory or "", stack),
        ),
        operation_context=service.DeploymentSettingsOperationContextArgs(
            pre_run_commands=[*setup, *args.pre_run_commands],
            environment_variables=_variables(args.variables) if args.variables else None,
            options=service.OperationContextOptionsArgs(skip_install_dependencies=True),
            oidc=_oidc(args.oidc) if args.oidc else None,
        ),
    )
    if args.drift_cron:
        service.DriftSchedule(
            "drift",
            organization=organization,
            project=project,
            stack=stack,
            schedule_cron=args.drift_cron,
            auto_remediate=False,
            opts=pulumi.ResourceOptions(depends_on=[settings]),
        )
    return settings


def _watched(directory: str, stack: str) -> list[str]:
    """Of the stack files, only this stack's own starts a deployment."""
    project = _projects.above(pathlib.Path.cwd())
    own = os.path.relpath(project.stack_file(stack), project.file.parent) if project else f"Pulumi.{stack}.yaml"
    paths = [own, project.file.name if project else "Pulumi.yaml", "__main__.py", "requirements*.txt"]
    paths += [f"{folder}/**" for folder in ("components", "gpu_platform", "stacks")]
    if project and project.stack_folder == project.file.parent / "stacks":
        paths[-1] = "stacks/*.py"
    return [os.path.normpath(pathlib.PurePosixPath(directory.strip("/"), path)) for path in paths]


def _variables(given: Mapping[str, str]) -> dict[str, pulumi.Input[str]]:
    secrets = {late.Token("secret", name): text for name, text in _config.read()[1].items()}
    return {
        name: pulumi.Output.secret(late.fill(text, secrets)) if late.holds_secret(text) else text
        for name, text in given.items()
    }


def _oidc(args: delivery.Oidc) -> service.OperationContextOIDCArgs:
    return service.OperationContextOIDCArgs(
        aws=service.AWSOIDCConfigurationArgs(**args.aws.model_dump()) if args.aws else None,
        gcp=service.GCPOIDCConfigurationArgs(**args.gcp.model_dump()) if args.gcp else None,
        azure=service.AzureOIDCConfigurationArgs(**args.azure.model_dump()) if args.azure else None,
    )
