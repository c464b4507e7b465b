"""The stack's own Pulumi Deployments settings. This module needs the `deployments` extra."""

import pathlib

import pulumi
import pulumi_pulumiservice as service

from gpu_platform.settings import delivery

_REQUIREMENTS = ("requirements.txt", "requirements-deployments.txt", "requirements-cgpu.txt")


def declare(args: delivery.Deployments) -> service.DeploymentSettings:
    organization, project, stack = pulumi.get_organization(), pulumi.get_project(), pulumi.get_stack()
    # Of the stack files, only this stack's own starts a deployment.
    watched = [f"Pulumi.{stack}.yaml", "Pulumi.yaml", "__main__.py", "requirements*.txt"]
    watched += [f"{folder}/**" for folder in ("components", "gpu_platform", "stacks")]
    prefix = f"{args.directory.strip('/')}/" if args.directory else ""
    # The program installs Helm and Helmfile by itself, on first use. pip checks hashes where a file has them.
    files = " ".join(f"-r {name}" for name in _REQUIREMENTS if pathlib.Path(name).exists())
    setup = ["python3 -m venv .venv", f".venv/bin/pip install --quiet {files}"]
    settings = service.DeploymentSettings(
        "deployments",
        organization=organization,
        project=project,
        stack=stack,
        agent_pool_id=args.agent_pool_id,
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
            paths=[prefix + path for path in watched],
        ),
        operation_context=service.DeploymentSettingsOperationContextArgs(
            pre_run_commands=[*setup, *args.pre_run_commands],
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


def _oidc(args: delivery.Oidc) -> service.OperationContextOIDCArgs:
    return service.OperationContextOIDCArgs(
        aws=service.AWSOIDCConfigurationArgs(**args.aws.model_dump()) if args.aws else None,
        gcp=service.GCPOIDCConfigurationArgs(**args.gcp.model_dump()) if args.gcp else None,
        azure=service.AzureOIDCConfigurationArgs(**args.azure.model_dump()) if args.azure else None,
    )
