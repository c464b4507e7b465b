"""Guards, diffs and a ledger for a component that is used without `GpuPlatform`."""

import copy

import pulumi

from gpu_platform.data import late
from gpu_platform.plans import whole
from gpu_platform.problems import errors

from . import _failures, _inputs, _outputs, _run
from . import target as targets


def review(target: targets.Target, key: str, args: object, name: str) -> None:
    """Judge it beside the components that the target has already. It answers for its own releases alone."""
    with _failures.plain_errors(is_in_config=False):
        # Four components share NVCF's releases.
        name = target._name(key if key == "nvcf" else name)
        previous = target._exported.get(_outputs.name_of(name))
        settings = target._inputs.settings(_inputs.fields_of(target.settings) | {key: args})
        target.workspace = space = copy.copy(target.workspace)
        target.settings = space.settings = settings
        space.known |= {late.Token("secret", secret): text for secret, text in target._inputs.secrets.items()}
        space.stack, space._owner = pulumi.get_stack(), targets._owner(name)
        run = _run.Run(target, previous if isinstance(previous, dict) else {}, only=key)
        _require_order(target, key, run.plan_of_all)
        run.begin()
    target._reviewed[key] = args, target._reviewed[key][1]
    made = target._made[key] = []
    described = targets._once_composed(lambda: run.end(_outputs.of(target, {key: made}, run.reviewed.plan, run.books)))
    pulumi.export(_outputs.name_of(name), described)


def _require_order(target: targets.Target, key: str, plan: whole.Plan) -> None:
    """A component cannot take back a release that it planned for want of this one."""
    for earlier in target._made.keys() & plan.parts.keys() - {key}:
        planned = {release.id for release in plan.parts[earlier].releases}
        if surplus := sorted({release.id for release in target._reviewed[earlier][1].releases} - planned):
            raise errors.invalid(
                key,
                found=f"it is made after {earlier}, which has planned its own {', '.join(surplus)} instead",
                next_step=f"In your program, make it before {earlier}.",
            )
