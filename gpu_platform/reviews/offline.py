"""The guards that need no cluster, on config files."""

import dataclasses
import pathlib

from ..guards import situation, verdict
from ..plans import whole
from ..problems import errors, findings
from ..settings import parsing


def check(
    config: pathlib.Path, project: pathlib.Path, earlier: pathlib.Path | None = None, kubernetes: str | None = None
) -> list[findings.Finding]:
    try:
        raw = parsing.read_raw(config)
        settings = parsing._parse_written(raw)
    except errors.RefusedError as refusal:
        return list(refusal.findings)
    plan, found = whole.attempt(settings, project)
    start = None
    # Against half a plan, the other half would look removed.
    if earlier and not found:
        try:
            start = whole.plan(parsing.read_file(earlier), project)
        except errors.RefusedError as refusal:
            reason = refusal.findings[0]
            found.append(_unchecked("--from", f"{earlier} is invalid ({reason.key}: {reason.found})", "correct it"))
    if not kubernetes:
        found.append(_unchecked("--kubernetes", "the cluster's version is not given", "pass --kubernetes 1.34"))
    found += parsing.check_encryption(raw)

    now = dataclasses.replace(situation.between(start, plan, kubernetes), idle=plan.idle_keys())
    for finding in verdict.judge(now):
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
        allowed="a check without it",
        next_step=next_step,
    )
