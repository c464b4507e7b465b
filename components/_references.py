"""The outputs of this stack's last update, and of a control plane's stack. Awaited, so that guards see them."""

import asyncio
import os

import pulumi
from pulumi.output import Unknown
from pulumi.runtime import rpc

from gpu_platform.data import trees
from gpu_platform.problems import errors

_READS = 8


async def own_outputs() -> trees.Tree:
    """Call it only while no resource is being registered."""
    return with_unknown_revisions(await _outputs("last-update", pulumi.get_stack()))


async def own_outputs_among_others() -> trees.Tree:
    """Return the last outputs in a program whose other resources may be changing.

    The file backend cannot be read while the engine saves the state. A StackReference would then end the update, so
    this calls the engine's function behind it, which may be tried again.
    """
    arguments = {"name": _in_full(pulumi.get_stack())}
    for attempt in range(_READS):
        try:
            found = await pulumi.runtime.invoke_async("pulumi:pulumi:readStackOutputs", arguments)
            return _with_marks((found or {}).get("outputs"))
        except Exception as error:
            # The SDK reports every reason through a plain Exception.
            reason = str(error).strip().rstrip(".")
            await asyncio.sleep(0.01 * 2**attempt)
    raise errors.PlatformError(f"The stack's last outputs cannot be read: {reason}. Run this again.")


def with_unknown_revisions(found: trees.Tree) -> trees.Tree:
    # Outside a preview, Pulumi leaves an unknown revision out.
    unknown = {name: {"revision": rpc.UNKNOWN} for name, state in found.get("releases", {}).items() if state == {}}
    return trees.merge(found, {"releases": unknown}) if unknown else found


async def control_plane(stack: str, prefix: str = "") -> trees.Tree:
    found = (await _of_another("nvca.controlPlane", f"{prefix}control-plane", stack)).get("controlPlane")
    if not found or not isinstance(found, dict):
        raise errors.invalid(
            "nvca.controlPlane",
            found=f"the stack {stack} has deployed no control plane, or failed in its last update",
            allowed="a stack with `nvcf`, as NAME or ORGANIZATION/PROJECT/NAME",
            next_step=f"Run `pulumi up --stack {stack}` first.",
        )
    return dict(found)


async def gpu_stacks(names: list[str], prefix: str = "") -> dict[str, trees.Tree]:
    return {name: await _of_another("nvcf.gpuStacks", f"{prefix}gpu-stack/{name}", name) for name in names}


async def _of_another(key: str, name: str, stack: str) -> trees.Tree:
    from gpu_platform.runs import _pulumi_state

    # The engine ends the program over a stack that it cannot read, and says only that the stack is unknown.
    if os.environ.get("PULUMI_CI_SYSTEM") == "Pulumi Deployments" and _pulumi_state.is_hidden(_in_full(stack)):
        raise errors.invalid(
            key,
            found=f"the stack {stack} does not exist, or this deployment may not read it",
            next_step="A deployment from a push or a pull request may read only its own stack. "
            "Give this stack's deployments a Pulumi Cloud role that reads the other, "
            "or set deployments.variables.PULUMI_ACCESS_TOKEN.",
        )
    try:
        return await _outputs(name, stack)
    except Exception as error:
        # The SDK reports every reason through a plain Exception.
        raise errors.invalid(
            key,
            found=f"the stack {stack} cannot be read: {str(error).strip().rstrip('.')}",
            allowed="a stack that this login may read, as NAME or ORGANIZATION/PROJECT/NAME",
            next_step="Check the name against `pulumi stack ls`.",
        ) from None


def _in_full(stack: str) -> str:
    match stack.split("/"):
        case [alone]:
            return f"{pulumi.get_organization()}/{pulumi.get_project()}/{alone}"
        case [organization, alone]:
            return f"{organization}/{pulumi.get_project()}/{alone}"
    return stack


async def _outputs(name: str, stack: str) -> trees.Tree:
    return _with_marks(await pulumi.StackReference(name, _in_full(stack)).outputs.future(with_unknowns=True))


def _with_marks(outputs: object) -> trees.Tree:
    # One output that a failed update left unknown must not hide the others, nor pass for absent.
    return dict(trees.map_leaves(outputs or {}, lambda _, leaf: rpc.UNKNOWN if isinstance(leaf, Unknown) else leaf))
