"""The outputs of this stack's last update, and of a control plane's stack. Awaited, so that guards see them."""

import os

import pulumi
from pulumi.output import Unknown
from pulumi.runtime import rpc

from gpu_platform.data import trees
from gpu_platform.problems import errors
from gpu_platform.runs import _pulumi_state


async def own_outputs() -> trees.Tree:
    return with_unknown_revisions(await exported("last-update"))


async def exported(name: str) -> trees.Tree:
    return await _outputs(name, pulumi.get_stack())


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
    # One output that a failed update left unknown must not hide the others, nor pass for absent.
    found = await pulumi.StackReference(name, _in_full(stack)).outputs.future(with_unknowns=True)
    return dict(trees.map_leaves(found or {}, lambda _, leaf: rpc.UNKNOWN if isinstance(leaf, Unknown) else leaf))
