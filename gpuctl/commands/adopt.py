import pathlib
from typing import Annotated

import typer

from . import history, options


def adopt(
    stack: options.Stack = None,
    context: Annotated[
        str | None, typer.Option(help="The cluster's kubeconfig context. Needed unless the stack sets cluster.context.")
    ] = None,
    environment: Annotated[pathlib.Path | None, typer.Option(help="The control plane's environment file.")] = None,
    secrets: Annotated[pathlib.Path | None, typer.Option(help="The control plane's secrets file.")] = None,
    nvca_environment: Annotated[pathlib.Path | None, typer.Option(help="The compute plane's environment file.")] = None,
    registration: Annotated[pathlib.Path | None, typer.Option(help="The compute plane's register-values file.")] = None,
    bundle: Annotated[
        str | None, typer.Option(help="An unedited copy of NVIDIA's bundle. By default NVIDIA's archive is downloaded.")
    ] = None,
    nvcf_version: Annotated[
        str | None, typer.Option(help="The installed NVCF version. By default the charts' versions identify it.")
    ] = None,
    allow_restarts: Annotated[
        bool,
        typer.Option("--allow-restarts", help="Go ahead even if the first update would restart or remove something."),
    ] = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Take over the releases that Helm or Helmfile installed, without changing them."""
    from gpu_platform.adoption import proposal
    from gpu_platform.data import documents, trees
    from gpu_platform.diffs import reports
    from gpu_platform.problems import errors
    from gpu_platform.settings import parsing

    from .. import adoption as adoptions
    from .. import stack as stacks
    from .. import terminal
    from ..history import updates

    def read(file: pathlib.Path) -> trees.Tree:
        return dict(parsing.as_pulumi_sends(documents.read_mapping(file, may_be_empty=True)))

    given = proposal.Given(
        environments={key: read(file) for key, file in {"nvcf": environment, "nvca": nvca_environment}.items() if file},
        secrets=read(secrets) if secrets else {},
        registration=read(registration) if registration else None,
        bundle=bundle,
        version=nvcf_version,
    )
    pulumi_stack = stacks.Stack(stack)
    adoption = adoptions.plan(pulumi_stack, trees.nest({"context": context}), given)
    made, findings = adoption.proposal, adoption.reviewed.findings
    edits = list(updates.edits(pulumi_stack._config.raw(), made.config))
    terminal.say("\n  ".join(["To take over:", *made.records, *made.notes]))
    settings = history.describe([edit for edit in edits if ".environment." not in edit.key])
    terminal.say("\n  ".join([f"{pulumi_stack.file.name} gets your environment files, and:", *settings]))
    for diff in adoption.diffs:
        if diff.added or diff.changed or diff.removed or diff.hooks_changed:
            terminal.say(f"The first update would {reports.text(diff)}")
    for finding in findings:
        terminal.say(f"{finding.severity}: {finding}")
    if environment and bundle and environment.resolve().is_relative_to((pulumi_stack.root / bundle).resolve()):
        terminal.say(
            "warning: --bundle is your working copy of the bundle. "
            "The edits in it are not copied into the config, so the stack will depend on that folder."
        )
    unseen = made.records.keys() - {diff.release for diff in adoption.diffs}
    if unseen and adoption.reviewed.errors:
        raise errors.PlatformError("The errors above prevent a preview of the first update. Nothing was changed.")
    disturbed: list[str] = []
    for diff in adoption.diffs:
        disturbed += [*diff.restarts, *diff.stale, *diff.removed]
    if adoption.changes_driver:
        disturbed.append("the driver on every GPU node")
    if disturbed and not allow_restarts:
        raise errors.PlatformError(
            f"The first update would restart or remove {', '.join(disturbed)}. Nothing was changed. "
            "Check that you gave the files and the bundle that were used for this install, or pass --allow-restarts."
        )
    if not dry_run:
        terminal.confirm(f"Record {len(made.records)} releases in {pulumi_stack.name}?", yes=yes)
        adoptions.carry_out(pulumi_stack, adoption)
        next_step = f"commit {pulumi_stack.file.name}, and run `pulumi up`"
        if adoption.reviewed.errors:
            next_step = f"fix or waive the errors above, {next_step}"
        terminal.say(f"Done. Stop using Helmfile on this cluster. Next: {next_step}.")
    if json:
        report = {"releases": list(made.records), "notes": made.notes, "changes": history.as_json(edits)}
        terminal.print_json(report | {"findings": [finding.as_json() for finding in findings], "applied": not dry_run})
