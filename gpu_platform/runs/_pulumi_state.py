"""A look at Pulumi's state, for the rare run whose outputs and cluster disagree. The engine shows a program none."""

import dataclasses
import json
import os
import pathlib

from ..data import trees
from ..problems import errors
from ..tools import programs

RELEASE = "kubernetes:helm.sh/v3:Release"
FACTS = "pulumi-python:dynamic/gpu-platform:Facts"
_STACK = "pulumi:pulumi:Stack"
# Pulumi's mark for a value that it never came to know.
_UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


@dataclasses.dataclass(frozen=True)
class State:
    releases: frozenset[str]
    # By config key, what its step last wrote in the ledger.
    facts: dict[str, trees.Tree]
    has_unknown_memo: bool = False


def read(stack: str, project: pathlib.Path) -> State | None:
    """None if it cannot be read."""
    try:
        environment = os.environ | {"PULUMI_SKIP_UPDATE_CHECK": "true"}
        arguments = ["stack", "export", f"--stack={stack}", "--non-interactive"]
        return of(json.loads(programs.run("pulumi", arguments, env=environment, cwd=project, timeout=60)))
    except (errors.PlatformError, ValueError):
        return None


def of(exported: trees.Tree) -> State:
    resources = trees.get(exported, "deployment.resources", [])
    return State(
        releases=frozenset(each["urn"].rpartition("::")[2] for each in resources if each["type"] == RELEASE),
        facts={each["inputs"]["key"]: each["inputs"].get("facts") or {} for each in resources if each["type"] == FACTS},
        has_unknown_memo=any(
            each["type"] == _STACK and trees.get(each, "outputs.memo") == _UNKNOWN for each in resources
        ),
    )


def with_unknown_memo(outputs: trees.Tree, stack: str, project: pathlib.Path) -> trees.Tree:
    """Outside a preview, Pulumi leaves an unknown output out. Only the state tells that from one that is absent."""
    if "memo" in outputs:
        return outputs
    state = read(stack, project)
    # The stock program exports the two together.
    is_unknown = state.has_unknown_memo if state else "clusterUid" in outputs
    return outputs | {"memo": _UNKNOWN} if is_unknown else outputs
