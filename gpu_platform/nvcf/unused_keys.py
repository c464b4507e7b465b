"""Keys of a user's environment that reach no release."""

import collections
import dataclasses
from collections.abc import Sequence

from ..data import documents, idle, trees
from ..files import cache
from ..problems import errors
from . import bundles, helmfile


def find(given: trees.Tree, bundle: bundles.Bundle, inputs: helmfile.Inputs, evaluated: trees.Tree) -> list[trees.Path]:
    if not given:
        return []
    key = cache.fingerprint(helmfile.identity(bundle, inputs), given)
    return list(map(tuple, cache.remembered(f"unused/{key}", lambda: _find(given, bundle, inputs, evaluated))))


def _find(
    given: trees.Tree, bundle: bundles.Bundle, inputs: helmfile.Inputs, evaluated: trees.Tree
) -> list[trees.Path]:
    files = bundle.files.items()
    named = idle.named_in("\n".join(data.decode(errors="replace") for name, data in files if name.endswith(".gotmpl")))
    defaults = trees.merge(
        *(documents.load(data) or {} for name, data in files if name.endswith("environments/base.yaml"))
    )
    releases = [entry.get("values", {}) for stage in evaluated["stages"] for entry in stage]
    arrived = {(path[-2:], str(trees.get(values, path))) for values in releases for path in idle.settings(values)}
    texts = {text for _, text in arrived}
    uses = collections.Counter(str(leaf) for _, leaf in trees.leaves(given))

    def is_suspect(path: trees.Path) -> bool:
        value = trees.get(given, path)
        # We read `global.helm` ourselves, and restating a default is no mistake.
        explained = path[:2] == ("global", "helm") or value == trees.get(defaults, path)
        # An address arrives under another name, and is distinct enough to be known by its text.
        explained |= "://" in str(value) and uses[str(value)] == 1 and str(value) in texts
        return not (explained or named(path) or (path[-2:], str(value)) in arrived)

    def same_without(paths: Sequence[trees.Path]) -> bool:
        try:
            other = helmfile.evaluate(
                bundle, dataclasses.replace(inputs, environment=idle.without(inputs.environment, paths))
            )
        except errors.ToolError:
            return False
        return bool(other["stages"] == evaluated["stages"])

    return idle.convict([path for path in idle.settings(given) if is_suspect(path)], same_without)
