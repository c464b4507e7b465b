"""A look at Pulumi's state, for the rare run whose outputs and cluster disagree. The engine shows a program none."""

import dataclasses
import json
import os
import pathlib

from .._ledger import exports
from ..data import trees
from ..problems import errors
from ..tools import programs

RELEASE = "kubernetes:helm.sh/v3:Release"
FACTS = "pulumi-python:dynamic/gpu-platform:Facts"
_POOLS = "pulumi-python:dynamic/gpu-platform:Pools"
MANIFEST = "pulumi-python:dynamic/gpu-platform:Manifest"
PROVIDER = "pulumi:providers:kubernetes"
# The plugins that the program runs on, whichever SDK is installed. Later ones adopt and render differently.
KUBERNETES_PLUGIN, RANDOM_PLUGIN = "4.25.0", "4.21.4"
_STACK = "pulumi:pulumi:Stack"


@dataclasses.dataclass(frozen=True)
class State:
    releases: frozenset[str]
    # By config key, what its step last wrote in the ledger.
    facts: dict[str, trees.Tree]
    has_unknown_memo: bool = False
    # The identities of those that have a step.
    manifests: frozenset[str] = frozenset()
    # The inputs of each object that our provider writes. Secrets in them are encrypted.
    objects: tuple[trees.Tree, ...] = ()


def read(owner: str, project: pathlib.Path, prefix: str = "") -> State | None:
    """None if it cannot be read. An owner is a stack, or `STACK:NAME` for one of several platforms in it."""
    stack, _, platform = owner.partition(":")
    try:
        environment = os.environ | {"PULUMI_SKIP_UPDATE_CHECK": "true"}
        arguments = ["stack", "export", f"--stack={stack}", "--non-interactive"]
        exported = json.loads(programs.run("pulumi", arguments, env=environment, cwd=project, timeout=60))
        return of(exported, prefix, platform)
    except (errors.PlatformError, ValueError):
        return None


def is_hidden(stack: str) -> bool:
    """Whether the backend says that there is no such stack, as it does of one that this login may not read."""
    arguments = ["stack", "--show-name", f"--stack={stack}", "--non-interactive"]
    try:
        programs.run("pulumi", arguments, env=os.environ | {"PULUMI_SKIP_UPDATE_CHECK": "true"}, timeout=60)
    except errors.PlatformError as error:
        return "no stack named" in str(error)
    return False


def is_release(entry: trees.Tree, prefix: str = "") -> bool:
    """A program of the user's own may have Helm releases too, and only the provider tells ours from those."""
    return bool(entry["type"] == RELEASE and _is_ours(entry, prefix))


def _is_ours(entry: trees.Tree, prefix: str) -> bool:
    return f"{PROVIDER}::{prefix}cluster::" in entry.get("provider", "")


def of(exported: trees.Tree, prefix: str = "", platform: str = "") -> State:
    resources = trees.get(exported, "deployment.resources", [])
    names = (each["urn"].rpartition("::")[2] for each in resources if is_release(each, prefix))
    steps = (each["inputs"] for each in resources if each["type"] == FACTS)
    return State(
        releases=frozenset(name.removeprefix(prefix) for name in names),
        facts={step["key"]: step.get("facts") or {} for step in steps if step["stack"].partition(":")[2] == platform},
        manifests=frozenset(step["identity"] for step in manifest_steps(exported, platform)),
        objects=tuple(
            each["inputs"] for each in resources if _is_ours(each, prefix) and trees.get(each, "inputs.metadata.name")
        ),
        has_unknown_memo=any(
            each["type"] == _STACK and trees.get(each, "outputs.memo") == exports.Unknown.MARK for each in resources
        ),
    )


def manifest_steps(exported: trees.Tree, platform: str = "") -> list[trees.Tree]:
    """Return the inputs of each step that writes a manifest."""
    steps = (each["inputs"] for each in trees.get(exported, "deployment.resources", []) if each["type"] == MANIFEST)
    return [step for step in steps if step["stack"].partition(":")[2] == platform]


def pool_targets(exported: trees.Tree) -> list[str]:
    """Return what the last update of each GPU Operator meant its nodes to have, as JSON."""
    return [
        each["inputs"]["targets"] for each in trees.get(exported, "deployment.resources", []) if each["type"] == _POOLS
    ]


def with_unknown_memo(outputs: trees.Tree, stack: str, project: pathlib.Path) -> trees.Tree:
    """Outside a preview, Pulumi leaves an unknown output out. Only the state tells that from one that is absent."""
    if "memo" in outputs:
        return outputs
    state = None if ":" in stack else read(stack, project)
    # The two are exported together.
    is_unknown = state.has_unknown_memo if state else "clusterUid" in outputs
    return outputs | {"memo": exports.Unknown.MARK} if is_unknown else outputs
