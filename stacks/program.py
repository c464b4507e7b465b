"""One run of the program: read, plan, guard, compose."""

import gc
import importlib.util

import pulumi

from components import target as targets
from gpu_platform.diffs import reports
from gpu_platform.nvcf import runbooks
from gpu_platform.problems import errors
from gpu_platform.reviews import review
from gpu_platform.rollouts import reports as rollout_reports
from gpu_platform.runs import workspace

from . import _bookkeeping, _verifying, composition, config, references


async def run() -> pulumi.Inputs:
    gc.set_threshold(200_000)  # parsing charts makes millions of objects and no cycles
    try:
        return await _run()
    except (errors.PlatformError, OSError) as error:
        raise pulumi.RunError(str(error)) from None


async def _run() -> pulumi.Inputs:
    settings, secrets = config.read()
    owner = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
    space = workspace.Workspace(settings, secrets, stack_name=pulumi.get_stack(), owner=owner)
    space._is_applying = not pulumi.runtime.is_dry_run()
    space._has_current_program = True
    if settings.deployments and not importlib.util.find_spec("pulumi_pulumiservice"):
        raise errors.invalid(
            "deployments",
            found="is set, and pulumi-pulumiservice is not installed",
            allowed="this key with the `deployments` extra",
            next_step=".venv/bin/pip install -r requirements.txt; in a checkout, run `make tools`",
        )
    remote = None
    if settings.nvca and settings.nvca.control_plane:
        remote = await references.control_plane(settings.nvca.control_plane)
        space.learn_control_plane(remote)

    # All that can refuse comes before the first resource, so a refusal writes nothing.
    gpu_stacks = await references.gpu_stacks(runbooks.stacks_to_read(settings.nvcf))
    reviewed = review.review(space, await references.own_outputs(), remote, gpu_stacks)
    for finding in reviewed.findings:
        if finding.severity == "warning":
            pulumi.log.warn(str(finding))
    for fleet in reviewed.fleets:
        if text := rollout_reports.text(fleet, settings.consent.nodes):
            pulumi.log.info(text)
    if reviewed.errors:
        raise errors.RefusedError(reviewed.errors)

    books = _bookkeeping.Books(space, reviewed)
    verifier = _verifying.Verifier(space, reviewed)
    target = targets.Target(space)
    outputs = composition.compose(target, reviewed.plan, remote, books)
    outputs["memo"] = verifier.after(outputs["memo"], books.unfinished)
    if settings.deployments:
        from . import deployments

        deployments.declare(settings.deployments)
    for diff in reviewed.diffs:
        release = target.releases.get(diff.release)
        pulumi.log.info(reports.text(diff) if release else f"{diff.release}: {reports.text(diff)}", release)
    return outputs
