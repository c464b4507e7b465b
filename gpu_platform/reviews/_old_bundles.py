"""What today's config gives with the NVCF version that is deployed, which tells NVIDIA's changes from the user's."""

import contextlib
import pathlib

from .._ledger import model as ledger
from ..data import trees
from ..plans import compute_plane, control_plane, memo, whole
from ..problems import errors


def values(plan: whole.Plan, facts: ledger.Facts, project: pathlib.Path) -> dict[str, trees.Tree]:
    """By release. It lacks those of a plane whose version stays, or whose deployed bundle cannot be had."""
    settings, parts = plan.settings, []
    with contextlib.suppress(errors.PlatformError):
        if nvcf := settings.nvcf:
            plain = nvcf.model_copy(update={"step": None, "previous": None, "hold": None})
            if nvcf.previous:
                older = {name: value for name, value in nvcf.previous if name in ("version", "bundle", "bundle_sha256")}
                older["bundle"] = older["bundle"] or nvcf.bundle
                parts.append(control_plane.plan(plain.model_copy(update=older), settings, project))
            elif older := _deployed("nvcf", nvcf.bundle, plan, facts):
                parts.append(control_plane.plan(plain.model_copy(update=older), settings, project))
        if settings.nvca and (older := _deployed("nvca", settings.nvca.bundle, plan, facts)):
            parts.append(compute_plane.plan(settings.nvca.model_copy(update=older), settings, project))
    return {release.id: release.values for part in parts if part.complete for release in part.releases}


def _deployed(key: str, bundle: object, plan: whole.Plan, facts: ledger.Facts) -> trees.Tree:
    """The settings that would give a plane its deployed version. A bundle's URL leads to one version alone."""
    version = facts.plane(key).version
    if not version or version == memo.declared_version(plan, key) or "://" in str(bundle):
        return {}
    return {"version": version, "bundle_sha256": None}
