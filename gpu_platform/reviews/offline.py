"""The guards that need no cluster, on config files."""

import dataclasses
import functools
import pathlib
from collections.abc import Callable

from ..data import documents, trees
from ..guards import situation as situations
from ..guards import verdict
from ..plans import whole
from ..problems import errors, findings
from ..settings import _projects, _sharing, parsing

# From a stack file to its merged config, by full key.
_Read = Callable[[pathlib.Path], trees.Tree]


class _UnopenedError(errors.PlatformError):
    """A stack file's ESC environments cannot be opened, so only a part of its config is known."""


def check(
    config: pathlib.Path, project: pathlib.Path, earlier: pathlib.Path | None = None, kubernetes: str | None = None
) -> list[findings.Finding]:
    return _check(config, project, earlier, kubernetes, functools.partial(_merged, project=project))


def _merged(file: pathlib.Path, project: pathlib.Path) -> trees.Tree:
    """With the defaults of the file's own project, which may be another checkout, or else with those of this one."""
    found = _projects.at(project)
    if not found or found.stack_folder.resolve() != file.parent.resolve():
        found = _projects.above(file.parent) or found
    document = documents.read_mapping(file, may_be_empty=bool(found and found.defaults))
    parsing.raw_of(document, file)
    config: trees.Tree = parsing.as_pulumi_sends(document.get("config") or {})
    return found.merged(config) if found else config


def _check(
    config: pathlib.Path, project: pathlib.Path, earlier: pathlib.Path | None, kubernetes: str | None, read: _Read
) -> list[findings.Finding]:
    try:
        return _judge(config, project, earlier, kubernetes, read)
    except _UnopenedError as error:
        # The environment may hold what the rest lacks.
        found = [dataclasses.replace(each, severity="warning") for each in check(config, project, None, kubernetes)]
        return [_unchecked("environment", str(error), "Run `pulumi login`, and name the stack with --stack."), *found]


def _judge(
    config: pathlib.Path, project: pathlib.Path, earlier: pathlib.Path | None, kubernetes: str | None, read: _Read
) -> list[findings.Finding]:
    try:
        raw = parsing.own_keys(merged := read(config))
        remarks = _sharing.findings(merged, _projects.at(project))
    except errors.RefusedError as refusal:
        return list(refusal.findings)
    try:
        settings = parsing._parse_written(raw)
    except errors.RefusedError as refusal:
        return [*remarks, *refusal.findings]
    plan, found = whole.attempt(settings, project)
    start = None
    # Against half a plan, the other half would look removed.
    if earlier and not found:
        try:
            start = whole.plan(parsing._parse_written(parsing.own_keys(read(earlier))), project)
        except errors.RefusedError as refusal:
            reason = refusal.findings[0]
            found.append(
                _unchecked("--from", f"{earlier} is invalid ({reason.key}: {reason.found})", "Correct that file.")
            )
    if not kubernetes:
        found.append(
            _unchecked("--kubernetes", "the cluster's version is not given", "Pass it, as in --kubernetes 1.34")
        )
    found += [*remarks, *parsing.check_encryption(raw)]

    situation = dataclasses.replace(situations.between(start, plan, kubernetes), idle=plan.idle_keys())
    for finding in verdict.judge(situation):
        # An update needs the bundle; a check can do much without it.
        found.append(
            dataclasses.replace(finding, severity="warning") if finding.id == "bundle-unavailable" else finding
        )
    return verdict.waive(found, settings.allow, report_unused=False)


def _unchecked(key: str, reason: str, next_step: str) -> findings.Finding:
    return findings.Finding(
        id="unchecked",
        severity="warning",
        key=key,
        found=f"{reason}, so the guards that need it did not run",
        next_step=next_step,
    )
