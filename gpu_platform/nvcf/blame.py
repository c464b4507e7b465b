"""From a failure of NVIDIA's templates to the setting that caused it."""

import re
from collections.abc import Callable

from ..data import idle, late, trees
from ..problems import errors

_MOST_TRIALS = 30


def refusal(
    key: str, failure: errors.ToolError, environment: trees.Tree, evaluate: Callable[[trees.Tree], object]
) -> errors.RefusedError:
    reason = _reason(failure)
    named = re.match(r"[a-z]\w*(\.\w+)+(?= )", reason)
    setting = named[0] if named else trees.spell(_culprit(reason, environment, evaluate))
    value = trees.get(environment, setting)
    advice = "Correct the setting, then run `gpuctl releases`."
    if isinstance(value, str) and re.fullmatch(r"[\d.]+|true|false", value):
        advice = f"The value is the text {value!r}, so try it without quotes."
    return errors.invalid(
        f"{key}.environment.{setting}".rstrip("."),
        found=f"NVIDIA's bundle rejects this: {late.describe(reason)}",
        allowed="what the bundle's environments/base.yaml describes",
        next_step=advice,
    )


def _reason(failure: errors.ToolError) -> str:
    text = str(failure)
    if match := re.search(r"error calling (?:fail|required): (.*)", text):
        return match[1]
    # Helmfile goes on to print the file that it rendered, values and all.
    line = next((line for line in text.splitlines() if re.match(r"in \S+: ", line)), text.splitlines()[-1])
    return re.sub(r"^(in \S+: )+", "", line)[:400]


def _culprit(reason: str, environment: trees.Tree, evaluate: Callable[[trees.Tree], object]) -> trees.Path:
    """The template named no setting, so find the deepest one without which this failure goes away."""
    path: trees.Path = ()
    candidates = list(environment)
    for _ in range(_MOST_TRIALS):
        if not candidates:
            break
        name = candidates.pop()
        try:
            evaluate(idle.without(environment, [(*path, name)]))
        except errors.ToolError as other:
            if re.sub(r"\d", "", _reason(other)) == re.sub(r"\d", "", reason) or "is required" in str(other):
                continue
        path = (*path, name)
        inside = trees.get(environment, path)
        candidates = list(reversed(inside)) if isinstance(inside, dict) else []
    return path
