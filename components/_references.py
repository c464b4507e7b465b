"""The outputs of this stack's last update, and of a control plane's stack. Awaited, so that guards see them."""

import os

import pulumi
from pulumi.output import Unknown
from pulumi.runtime import rpc

from gpu_platform.data import trees
from gpu_platform.problems import errors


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
            next_step=f"run `pulumi up --stack {stack}` first",
        )
    return dict(found)


async def gpu_stacks(names: list[str], prefix: str = "") -> dict[str, trees.Tree]:
    return {name: await _of_another("nvcf.gpuStacks", f"{prefix}gpu-stack/{name}", name) for name in names}


async def _of_another(key: str, name: str, stack: str) -> trees.Tree:
    try:
        return await _outputs(name, stack)
    except Exception as error:
        # The engine reports every reason through a plain Exception.
        advice = "see `pulumi stack ls`, and that your login may read that stack"
        if os.environ.get("PULUMI_CI_SYSTEM") == "Pulumi Deployments":
            advice = (
                "a deployment from a push or a pull request may read only its own stack. Give this stack's "
                "deployments a Pulumi Cloud role that reads the other, or set deployments.variables.PULUMI_ACCESS_TOKEN"
            )
        raise errors.invalid(
            key,
            found=f"the stack {stack} cannot be read: {str(error).strip().rstrip('.')}",
            allowed="a stack that this login may read, as NAME or ORGANIZATION/PROJECT/NAME",
            next_step=advice,
        ) from None


async def _outputs(name: str, stack: str) -> trees.Tree:
    match stack.split("/"):
        case [alone]:
            stack = f"{pulumi.get_organization()}/{pulumi.get_project()}/{alone}"
        case [organization, alone]:
            stack = f"{organization}/{pulumi.get_project()}/{alone}"
    # One output that a failed update left unknown must not hide the others, nor pass for absent.
    found = await pulumi.StackReference(name, stack).outputs.future(with_unknowns=True)
    return dict(trees.map_leaves(found or {}, lambda _, leaf: rpc.UNKNOWN if isinstance(leaf, Unknown) else leaf))
