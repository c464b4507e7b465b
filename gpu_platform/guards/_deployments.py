"""A runner of Pulumi Deployments logs in to the cloud once, as it starts."""

import math
from collections.abc import Iterator

from ..data import trees
from ..problems.findings import Finding
from ..settings import delivery
from .situation import Situation

_USUAL = "1h"
# For what a deployment does before and after its longest wait.
_MARGIN = 900


def short_login(situation: Situation) -> Iterator[Finding]:
    """Warn of a cloud login that would expire in the middle of a deployment's longest wait."""
    oidc = situation.settings.deployments and situation.settings.deployments.oidc
    if not oidc:
        return
    settings = situation.settings.model_dump(by_alias=True, warnings=False)
    waits = {
        trees.spell(path): seconds
        for path, seconds in trees.leaves(settings)
        if path[-1] in ("timeout", "healthTimeout") and isinstance(seconds, int) and _is_ours(path)
    }
    longest = max(waits, key=waits.__getitem__)
    needed = waits[longest] + _MARGIN
    logins = {
        "aws.duration": (oidc.aws and (oidc.aws.duration or _USUAL), "the role's maximum session duration"),
        "gcp.tokenLifetime": (oidc.gcp and (oidc.gcp.token_lifetime or _USUAL), "the service account's limit"),
    }
    for key, (lasts, limit) in logins.items():
        if lasts and delivery._seconds(lasts) < needed:
            yield Finding(
                id="short-login",
                severity="warning",
                key=f"deployments.oidc.{key}",
                found=f"a deployment's login lasts {lasts}, and {longest} lets it wait for {waits[longest]} seconds",
                next_step=f"Raise {limit}, then set deployments.oidc.{key} "
                f"to {min(2 * math.ceil(needed / 3600), 12)}h.",
            )


def _is_ours(path: trees.Path) -> bool:
    """Tell whether a timeout is one of our settings. A chart's values and an object's spec have timeouts too."""
    return not {"values", "environment", "manifests", "spec", "caches", "services", "pipelines"} & set(path)


GUARDS = (short_login,)
