"""Findings about how a stack's config and its login reach the program."""

import dataclasses
from collections.abc import Iterator

from ..guards import situation
from ..problems.findings import Finding
from ..runs import _ledger_updates, workspace
from . import observation


def findings(
    space: workspace.Workspace, now: situation.Situation, held: observation.Holdings | None
) -> Iterator[Finding]:
    last = held.memory.own.config if held else None
    is_idle = held and held.own and not now.evidence and last in (None, _ledger_updates.digest(space.settings))
    for finding in space._remarks:
        # What is in force already has done its harm, and an update that changes nothing adds none.
        is_harmless = is_idle and finding.token not in space.settings.allow
        yield dataclasses.replace(finding, severity="warning") if is_harmless else finding
    if held and space.access.inline:
        from ..cluster import _stored_logins

        if _stored_logins.will_expire(space.access):
            yield Finding(
                id="expiring-kubeconfig",
                severity="warning",
                key="cluster.kubeconfig",
                found="the kubeconfig holds a token that expires. Pulumi's state keeps that token, so `pulumi refresh` "
                "and `pulumi destroy` fail once it has expired",
                allowed="a kubeconfig with a credential plugin or a token file, or one that KUBECONFIG names",
                next_step="Use such a kubeconfig. Until then, run `pulumi up` before a refresh, "
                "and use `gpuctl destroy`.",
            )
