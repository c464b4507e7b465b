"""The review of a component that is used alone. It is judged beside the others, and answers for itself."""

import dataclasses

from ..data import trees
from ..plans import whole
from ..settings import stack
from . import review


def narrowed(reviewed: review.Review, key: str) -> review.Review:
    """Without what concerns the other components of the plan."""
    plan, held, grounds = reviewed.plan, reviewed._held, reviewed._grounds
    others = [row.key for row, _ in plan.settings._components() if row.key != key]
    theirs = {release.id for name, part in plan.parts.items() if name != key for release in part.releases}
    return dataclasses.replace(
        reviewed,
        plan=whole.Plan(_without(plan.settings, others), {key: plan.parts[key]} if key in plan.parts else {}),
        findings=[
            finding
            for finding in reviewed.findings
            # A waiver may be for a component that is yet to be made.
            if finding.id != "unused-waiver" and not any(trees._is_within(finding.key, other) for other in others)
        ],
        diffs=[diff for diff in reviewed.diffs if diff.release not in theirs],
        fleets=[fleet for fleet in reviewed.fleets if fleet.key == key],
        _grounds=grounds if key == "manifests" else grounds and dataclasses.replace(grounds, manifests=()),
        _held=held and dataclasses.replace(held, own={n: each for n, each in held.own.items() if n not in theirs}),
        _new_crds={crd: release for crd, release in reviewed._new_crds.items() if release not in theirs},
    )


def _without(settings: stack.Stack, keys: list[str]) -> stack.Stack:
    tops = {key.partition(".")[0] for key in keys}
    fields = {name: field for name, field in type(settings).model_fields.items() if field.alias in tops}
    return settings.model_copy(update={n: field.get_default(call_default_factory=True) for n, field in fields.items()})
