"""One run of the program."""

import pulumi

from components import target as targets
from gpu_platform import errors, workspace
from gpu_platform.plans import whole

from . import composition, config


async def run() -> pulumi.Inputs:
    try:
        space = workspace.Workspace(*config.read())
        plan = whole.plan(space.settings, space.project)
        # All that can refuse comes before the first resource, so a refusal writes nothing.
        space.decide(plan.releases)
        made = composition.compose(targets.Target(space))
    except errors.PlatformError as error:
        raise pulumi.RunError(str(error)) from None
    return {"releases": {name: state for part in made for name, state in part.deployed.items()}}
