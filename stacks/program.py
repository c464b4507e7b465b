"""One run of the program."""

import pulumi

from components import target as targets
from gpu_platform import errors, workspace
from gpu_platform.plans import compute_plane, whole

from . import composition, config, references


async def run() -> pulumi.Inputs:
    try:
        space = workspace.Workspace(*config.read())
        plan = whole.plan(space.settings, space.project)
        remote = None
        if (nvca := space.settings.nvca) and nvca.control_plane:
            remote = await references.control_plane(nvca.control_plane)
            space.known[compute_plane.CONTROL_ADDRESS] = remote["address"]
            space.known[compute_plane.CONTROL_DOMAIN] = remote["domain"]
        # All that can refuse comes before the first resource, so a refusal writes nothing.
        for part in plan.parts.values():
            if not part.complete:
                raise errors.RefusedError(part.notes)
        space.decide(plan.releases)
        return composition.compose(targets.Target(space), plan, remote)
    except errors.PlatformError as error:
        raise pulumi.RunError(str(error)) from None
